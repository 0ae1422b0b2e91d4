/* Which machine a job goes to when ranks leave a tie. */
#include "manager/match/loads.h"
#include "unit/manager/world.h"

static void outside_load_counts_as_cores_in_use(void **state)
{
    struct world *world = *state;
    struct test_machine *busy = add_partitionable(world, 8, "TotalLoadAvg = 4.2");
    struct test_machine *ours = add_partitionable(world, 8, "TotalLoadAvg = 6.0; TotalCondorLoadAvg = 5.5");
    struct test_machine *quiet = add_static(world, 8, "TotalLoadAvg = 0.1");
    add_class(world, "ann", 14, "");
    run_and_start(world);
    assert_int_equal(grants_of(world, NULL, busy), 2);
    assert_int_equal(grants_of(world, NULL, ours), 6);
    assert_int_equal(grants_of(world, NULL, quiet), 6);

    change_slot(busy, "slot1", ad_of("TotalLoadAvg = 0"));
    add_class(world, "ann", 4, "");
    run(world);
    assert_int_equal(grants_of(world, NULL, busy), 4);
}

static void samples_of_one_load_leave_spreading_even(void **state)
{
    struct world *world = *state;
    struct test_machine *small = add_partitionable(world, 40, ""), *large = add_partitionable(world, 80, "");
    const double samples[][2] = {{0.98, 1.03}, {8.4, 7.6}, {23, 25}, {60, 55.2}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        change_slot(small, "slot1", ad_of("TotalLoadAvg = %f", samples[i][0]));
        change_slot(large, "slot1", ad_of("TotalLoadAvg = %f", samples[i][1]));
        add_class(world, "ann", 6, "");
        run_and_start(world);
        assert_int_equal(grants_of(world, NULL, small), 2);
    }
}

static void packing_fills_machines_in_turn(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 3; i++)
        add_partitionable(world, 4, "");
    add_class(world, "ann", 1, "");
    run_and_start(world);
    matchmaker_set_policy(world->matchmaker, &(struct match_policy){.packs = true});
    add_class(world, "ann", 5, "");
    run(world);
    assert_int_equal(grants_of(world, NULL, world->machines.items[0]), 3);
    assert_int_equal(grants_of(world, NULL, world->machines.items[1]), 2);
}

static void a_change_of_load_moves_only_its_machine(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 1000; i++) {
        AUTO_FREE char *load = xasprintf("TotalLoadAvg = %f", i % 100 / 20.0);
        add_partitionable(world, 8, load);
    }
    struct test_class *class = add_class(world, "ann", 1, "");
    run_and_start(world);
    uint64_t before = matchmaker_work(world->matchmaker);
    change_slot(world->machines.items[500], "slot1", ad_of("TotalLoadAvg = 7.3"));
    set_idle(world, class, 1);
    assert_int_equal(run(world), 1);
    assert_in_range(matchmaker_work(world->matchmaker) - before, 1, 100);
}

struct watched {
    struct load load;
    double cores;
    int64_t known;
};

static void look_again(struct load *load)
{
    ((struct watched *)load)->known = load_counted(load);
}

static void bands_keep_order_and_report_every_change(void **state)
{
    (void)state;
    struct loads loads = {0};
    struct watched all[5] = {0};
    unsigned seed = 1;
    for (size_t step = 0; step < 5000; step++) {
        struct watched *one = &all[step % COUNT_OF(all)];
        one->cores = (double)(rand_r(&seed) / 16 % (step % 100 < 50 ? 6 : 32)) / 4;
        loads_put(&loads, &one->load, one->cores);
        look_again(&one->load);
        loads_settle(&loads, look_again);
        for (size_t i = 0; i < MIN(step, COUNT_OF(all)); i++) {
            assert_int_equal(all[i].known, load_counted(&all[i].load));
            assert_true(all[i].cores > one->cores || all[i].known <= one->known);
            assert_true(all[i].cores + 1 > one->cores || all[i].known < one->known);
        }
    }
    loads_release(&loads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(outside_load_counts_as_cores_in_use),
        WORLD_TEST(samples_of_one_load_leave_spreading_even),
        WORLD_TEST(packing_fills_machines_in_turn),
        WORLD_TEST(a_change_of_load_moves_only_its_machine),
        cmocka_unit_test(bands_keep_order_and_report_every_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

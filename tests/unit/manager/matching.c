/* Which slot goes to whom, and what becomes of a grant. */
#include "unit/manager/world.h"

static void both_sides_must_agree(void **state)
{
    struct world *world = *state;
    add_static(world, 1, "Start = TARGET.Project == \"b\"; Color = \"red\"");
    add_static(world, 1, "Color = \"blue\"");
    add_static(world, 1, "Color = \"red\"; State = \"Owner\"");
    struct test_machine *fitting = add_static(world, 1, "Start = Project == \"a\"; Color = \"red\"");
    add_class(world, "ann", 9, "Project = \"a\"; Requirements = Color == \"red\"");
    assert_int_equal(run(world), 1);
    assert_ptr_equal(world->grants.items[0].machine, fitting);
}

static void a_machine_that_serves_one_user_gets_no_others_jobs(void **state)
{
    struct world *world = *state;
    struct test_machine *pilot = add_machine_serving(world, "ann@here");
    change_slot(pilot, "slot1", ad_of("State = \"Unclaimed\"; Requirements = true; Cpus = 1"));
    struct test_class *other = add_class(world, "ann", 1, "User = \"ann@there\"");
    assert_int_equal(run(world), 0);
    assert_false(machine_could_run(pilot->machine, world->access, other->ad));
    struct test_class *own = add_class(world, "ann", 1, "User = \"ann@here\"");
    assert_int_equal(run(world), 1);
    assert_int_equal(grants_of(world, own, pilot), 1);
    assert_true(machine_could_run(pilot->machine, world->access, own->ad));
}

static void grants_use_up_every_kind_of_resource(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 16,
                      "MachineResources = \"Cpus Memory Swap Widgets\"; Widgets = 3;"
                      "ConsumptionWidgets = TARGET.RequestWidgets");
    struct test_class *widgets = add_class(world, "ann", 9, "RequestWidgets = 1");
    struct test_class *large = add_class(world, "ann", 9, "RequestMemory = 7000");
    struct test_class *absurd = add_class(world, "ann", 9, "RequestMemory = -1");
    struct test_class *wide = add_class(world, "ann", 9, "RequestCpus = 5");
    run(world);
    assert_int_equal(grants_of(world, widgets, NULL), 3);
    assert_int_equal(grants_of(world, large, NULL), 2);
    assert_int_equal(grants_of(world, absurd, NULL), 0);
    assert_int_equal(grants_of(world, wide, NULL), 2);
}

static void ranks_apply_in_order(void **state)
{
    struct world *world = *state;
    set_pool_ranks(world, "Pre", "MY.Post * TARGET.Sign");
    const char *worst_first[] = {"Job = 9; Post = 9",          "Pre = 1; Job = 9; Post = 9",
                                 "Pre = 2; Post = 9",          "Pre = 2; Job = 1; Post = 1",
                                 "Pre = 2; Job = 1; Post = 2", "Pre = 2; Job = TARGET.Bonus"};
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        add_static(world, 1, worst_first[i]);
    add_class(world, "bob", 0, "Rank = TARGET.Job; Sign = -1; Bonus = 0");
    add_class(world, "ann", 9, "Rank = TARGET.Job; Sign = 1; Bonus = 2");
    assert_int_equal(run(world), COUNT_OF(worst_first));
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        assert_ptr_equal(world->grants.items[i].machine,
                         world->machines.items[COUNT_OF(worst_first) - 1 - i]);
}

static void jobs_spread_by_share_of_cores(void **state)
{
    struct world *world = *state;
    struct test_machine *small = add_partitionable(world, 4, ""), *large = add_partitionable(world, 16, "");
    struct test_machine *divided = add_static(world, 8, "");
    add_class(world, "ann", 14, "");
    run(world);
    assert_int_equal(grants_of(world, NULL, small), 2);
    assert_int_equal(grants_of(world, NULL, large), 8);
    assert_int_equal(grants_of(world, NULL, divided), 4);
}

static void fewest_cores_go_first(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 4, "");
    struct test_class *ann = add_class(world, "ann", 99, "");
    assert_int_equal(run_and_start(world), 4);
    struct test_class *bob = add_class(world, "bob", 99, ""),
                      *cy = add_class(world, "cy", 99, "RequestCpus = 2");
    add_partitionable(world, 14, "");
    run(world);
    assert_int_equal(grants_of(world, ann, NULL), 2);
    assert_int_equal(grants_of(world, bob, NULL), 6);
    assert_int_equal(grants_of(world, cy, NULL), 3);
}

static void classes_go_by_priority_then_age(void **state)
{
    struct world *world = *state;
    struct test_class *old = add_class(world, "ann", 1, ""), *young = add_class(world, "ann", 1, "");
    struct test_class *urgent = add_class(world, "ann", 0, "");
    urgent->priority = 5;
    set_idle(world, urgent, 1);
    add_static(world, 3, "");
    assert_int_equal(run(world), 3);
    assert_ptr_equal(world->grants.items[0].class, urgent);
    assert_ptr_equal(world->grants.items[1].class, old);
    assert_ptr_equal(world->grants.items[2].class, young);
}

static void a_job_is_granted_once_in_either_order_of_news(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 8, "");
    add_class(world, "ann", 2, "");
    assert_int_equal(run(world), 2);
    struct test_grant first = world->grants.items[0], second = world->grants.items[1];
    settle(world, &first);
    assert_int_equal(run(world), 0);
    start_job(world, &second);
    assert_int_equal(run(world), 0);
    start_job(world, &first);
    settle(world, &second);
    assert_int_equal(run(world), 0);
    assert_true(world->next_at == INT64_MAX);
}

static void demand_outlives_a_machine_that_vanishes_or_says_nothing(void **state)
{
    struct world *world = *state;
    struct test_machine *gone = add_partitionable(world, 1, ""),
                        *silent = add_partitionable(world, 8, "Best = 1");
    struct test_machine *good = add_partitionable(world, 1, "");
    change_slot(gone, "slot1", ad_of("Best = 2"));
    add_class(world, "ann", 1, "Rank = Best");
    run(world);
    assert_int_equal(grants_of(world, NULL, gone), 1);
    machine_remove(TAKE(gone->machine));
    run(world);
    assert_int_equal(grants_of(world, NULL, silent), 1);
    run_after(world, 30 * 1000);
    assert_int_equal(grants_of(world, NULL, good), 1);
}

static void fail_for_an_hour(struct world *world, bool is_refused)
{
    size_t rounds = 0;
    for (int64_t end = world->now + 3600 * 1000; world->now < end; world->now = world->next_at) {
        rounds += run(world) > 0;
        VEC_FOREACH (grant, &world->grants) {
            machine_settled(grant->machine->machine, grant->id, !is_refused, world->now);
            if (!is_refused)
                machine_could_not_deliver(grant->machine->machine, grant->id, world->now);
        }
        assert_int_equal(run(world), 0);
    }
    assert_in_range(rounds, 20, 50);
    struct test_machine *good = add_partitionable(world, 8, "");
    world->now--;
    run(world);
    assert_int_equal(grants_of(world, NULL, good), 4);
}

static void a_refusing_slot_is_tried_ever_more_rarely(void **state)
{
    add_partitionable(*state, 8, "");
    add_class(*state, "ann", 4, "");
    fail_for_an_hour(*state, true);
}

static void an_unreachable_machine_is_tried_ever_more_rarely(void **state)
{
    add_static(*state, 8, "");
    add_class(*state, "ann", 4, "");
    fail_for_an_hour(*state, false);
}

static void only_its_own_daemons_can_end_a_grant(void **state)
{
    struct world *world = *state;
    add_static(world, 2, "");
    struct test_machine *stranger = add_machine(world);
    add_class(world, "ann", 1, "");
    assert_int_equal(run(world), 1);
    struct access_point *other = access_point_add(world->matchmaker, "other", "");
    access_point_saw_grant(other, world->grants.items[0].id);
    machine_settled(stranger->machine, world->grants.items[0].id, false, world->now);
    access_point_remove(other);
    assert_int_equal(run(world), 0);
}

static void significant_names_are_what_slots_reach(void **state)
{
    struct world *world = *state;
    set_pool_ranks(world, NULL, "TARGET.Urgency");
    add_partitionable(world, 1,
                      "Start = Policy; Policy = Project == 1; Idle = TARGET.Unread; Asked = TARGET.Late");
    add_class(world, "ann", 1, "Shape = 1; Requirements = Shape > 0");
    run(world);
    const struct attr_set *names = matchmaker_significant(world->matchmaker);
    AUTO_ATTR_SET struct attr_set wanted = {0};
    attr_set_add_list(&wanted,
                      "Requirements Rank ConcurrencyLimits Urgency Project RequestCpus RequestMemory");
    assert_int_equal(names->count, wanted.count);
    VEC_FOREACH (name, &wanted)
        assert_true(attr_set_contains(names, *name));

    add_class(world, "ann", 1, "Requirements = TARGET.Asked");
    run(world);
    assert_true(attr_set_contains(names, ATTR("Late")));
}

static void only_the_clock_sets_a_timer(void **state)
{
    struct world *world = *state;
    add_static(world, 1, "");
    add_class(world, "ann", 1, "Requirements = TARGET.Memory > 5000");
    run(world);
    run_after(world, 100);
    assert_true(world->next_at == INT64_MAX);

    add_class(world, "ann", 1, "Requirements = random(20) == 0");
    int rechecks = 0;
    while (!run_after(world, RECHECK_MS))
        assert_in_range(++rechecks, 1, 2000);
}

static uint64_t work_of_run(struct world *world)
{
    uint64_t before = matchmaker_work(world->matchmaker);
    run(world);
    return matchmaker_work(world->matchmaker) - before;
}

static void unmatched_classes_look_only_at_what_changed(void **state)
{
    struct world *world = *state;
    struct test_machine *machine = add_static(world, 300, "Color = 0");
    for (int i = 0; i < 100; i++)
        add_class(world, "ann", 1, "Requirements = TARGET.Color == 1");
    assert_true(work_of_run(world) >= 300 * 100);
    change_slot(machine, "slot7", ad_of("LoadAvg = 3; Color = 0"));
    assert_in_range(work_of_run(world), 0, 50);
    change_slot(machine, "slot7", ad_of("Color = 2"));
    assert_in_range(work_of_run(world), 100, 400);
    add_class(world, "ann", 20, "");
    assert_in_range(work_of_run(world), 20, 3000);
    change_slot(machine, "slot200", ad_of("Color = 1"));
    assert_int_equal(run(world), 1);
}

static void filling_a_pool_costs_a_constant_for_each_grant(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 1000; i++)
        add_partitionable(world, 10, i % 2 ? "" : "Start = false");
    for (int i = 0; i < 20; i++)
        add_class(world, (char[]){(char)('a' + i), 0}, 1000, i % 2 ? "" : "Rank = TARGET.Memory");
    uint64_t work = work_of_run(world);
    assert_int_equal(world->grants.count, 5000);
    assert_in_range(work, 5000, 5000 * 40);
}

static void only_a_window_of_grants_is_on_its_way(void **state)
{
    struct world *world = *state;
    matchmaker_set_policy(world->matchmaker, &(struct match_policy){.window = 66});
    add_partitionable(world, 100, "");
    add_class(world, "ann", 100, "");
    assert_int_equal(run(world), 3); /* the first counts as 64 */
    struct test_grant first = world->grants.items[0], second = world->grants.items[1];
    assert_int_equal(run_after(world, 400), 0);
    assert_int_equal(world->next_at, world->now + 1600);
    start_job(world, &second);
    assert_int_equal(run(world), 1);
    assert_int_equal(run_after(world, 1999), 0);
    assert_int_equal(run_after(world, 1), 66);
    start_job(world, &first);
    assert_int_equal(run(world), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(both_sides_must_agree),
        WORLD_TEST(a_machine_that_serves_one_user_gets_no_others_jobs),
        WORLD_TEST(grants_use_up_every_kind_of_resource),
        WORLD_TEST(ranks_apply_in_order),
        WORLD_TEST(jobs_spread_by_share_of_cores),
        WORLD_TEST(fewest_cores_go_first),
        WORLD_TEST(classes_go_by_priority_then_age),
        WORLD_TEST(a_job_is_granted_once_in_either_order_of_news),
        WORLD_TEST(demand_outlives_a_machine_that_vanishes_or_says_nothing),
        WORLD_TEST(a_refusing_slot_is_tried_ever_more_rarely),
        WORLD_TEST(an_unreachable_machine_is_tried_ever_more_rarely),
        WORLD_TEST(only_its_own_daemons_can_end_a_grant),
        WORLD_TEST(significant_names_are_what_slots_reach),
        WORLD_TEST(only_the_clock_sets_a_timer),
        WORLD_TEST(only_a_window_of_grants_is_on_its_way),
        WORLD_TEST(unmatched_classes_look_only_at_what_changed),
        WORLD_TEST(filling_a_pool_costs_a_constant_for_each_grant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

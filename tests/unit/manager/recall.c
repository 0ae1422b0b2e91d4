/* When claims are recalled, and which. */
#include "unit/manager/world.h"

static struct test_class *fill_with_ann(struct world *world)
{
    struct test_class *class = add_class(world, "ann", 1000, "");
    assert_true(run_and_start(world) > 0);
    return class;
}

static size_t recalls_after(struct world *world, int64_t ms)
{
    assert_int_equal(run_after(world, ms), 0);
    return world->recalls.count;
}

static void a_newcomer_recalls_up_to_an_equal_share(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 9, "");
    fill_with_ann(world);
    assert_int_equal(recalls_after(world, 100), 0);
    struct test_class *bob = add_class(world, "bob", 1, "");
    assert_int_equal(recalls_after(world, 0), 1);
    assert_int_equal(recalls_after(world, 100), 0);
    set_idle(world, bob, 1000);
    assert_int_equal(recalls_after(world, 100), 3);
}

static void a_recalled_slot_goes_to_the_newcomer(void **state)
{
    struct world *world = *state;
    add_static(world, 1, "");
    fill_with_ann(world);
    struct test_grant claim = world->grants.items[0];
    struct test_class *bob = add_class(world, "bob", 1, "");
    assert_int_equal(recalls_after(world, 0), 1);
    end_claim(&claim);
    run(world);
    assert_int_equal(grants_of(world, bob, NULL), 1);
}

static void only_claims_that_would_fit_are_recalled(void **state)
{
    struct world *world = *state;
    add_static(world, 8, "");
    add_partitionable(world, 4, "");
    fill_with_ann(world);
    add_class(world, "cy", 9, "Requirements = false");
    add_class(world, "dee", 9, "RequestCpus = 2; Requirements = TARGET.Cpus >= 2");
    add_class(world, "bob", 9, "Requirements = TARGET.SlotID == 6");
    assert_int_equal(recalls_after(world, 0), 1);
    assert_string_equal(world->recalls.items[0], "slot6");
}

static void slow_recalls_are_doubled(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 20, "");
    fill_with_ann(world);
    add_class(world, "bob", 1, "");
    const size_t wanted[] = {1, 2, 4, 8, 5, 0};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_int_equal(recalls_after(world, 1000), wanted[i]);
    assert_int_equal(recalls_after(world, 1000), 0);
    assert_true(world->next_at == INT64_MAX);
}

static void higher_priority_recalls_its_owners_other_claims(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 6, "");
    struct test_class *urgent = add_class(world, "ann", 0, "");
    urgent->priority = 1;
    set_idle(world, urgent, 2);
    fill_with_ann(world);
    add_class(world, "ann", 9, "");
    assert_int_equal(recalls_after(world, 100), 0);
    set_idle(world, urgent, 99);
    assert_int_equal(recalls_after(world, 100), 4);
    assert_false(strings_contain(&world->recalls, "slot1_1") || strings_contain(&world->recalls, "slot1_2"));
}

static void many_vain_reviews_are_spread_over_time(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 50; i++)
        add_partitionable(world, 40, "");
    add_class(world, "ann", 2000, "");
    assert_int_equal(run_and_start(world), 2000);
    for (int i = 0; i < 1500; i++)
        add_class(world, "cy", 1, "Requirements = false");
    uint64_t before = matchmaker_work(world->matchmaker);
    assert_int_equal(recalls_after(world, 0), 0);
    assert_in_range(matchmaker_work(world->matchmaker) - before, 2000000, 2200000);
    assert_in_range(world->next_at, world->now + 1, world->now + 10);
    assert_int_equal(recalls_after(world, 1), 0);
    add_class(world, "bob", 1, "");
    assert_int_equal(recalls_after(world, 20), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_newcomer_recalls_up_to_an_equal_share),
        WORLD_TEST(a_recalled_slot_goes_to_the_newcomer),
        WORLD_TEST(only_claims_that_would_fit_are_recalled),
        WORLD_TEST(slow_recalls_are_doubled),
        WORLD_TEST(many_vain_reviews_are_spread_over_time),
        WORLD_TEST(higher_priority_recalls_its_owners_other_claims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Priorities, group quotas and concurrency limits, one grant at a time. */
#include "unit/manager/world.h"

static void shares_are_inverse_to_factors(void **state)
{
    struct world *world = *state;
    configure(world, "ACCOUNTANT_LOCAL_DOMAIN = here\nREMOTE_PRIO_FACTOR = 4000");
    edit_account(world, ACCOUNT_SET_FACTOR, "bob@here", "2000");
    add_partitionable(world, 70, "");
    struct test_class *ann = add_class(world, "ann@here", 99, ""),
                      *bob = add_class(world, "bob@here", 99, "");
    struct test_class *far = add_class(world, "cy@far", 99, ""),
                      *nice = add_class(world, "nice-user.dee@here", 99, "");
    run(world);
    assert_int_equal(grants_of(world, ann, NULL), 40);
    assert_int_equal(grants_of(world, bob, NULL), 20);
    assert_int_equal(grants_of(world, far, NULL), 10);
    assert_int_equal(grants_of(world, nice, NULL), 0);
}

static void floors_come_first_and_ceilings_hold(void **state)
{
    struct world *world = *state;
    edit_account(world, ACCOUNT_SET_FLOOR, "ann@x", "7");
    edit_account(world, ACCOUNT_SET_FACTOR, "ann@x", "100");
    edit_account(world, ACCOUNT_SET_CEILING, "bob@x", "2");
    add_partitionable(world, 12, "");
    struct test_class *ann = add_class(world, "ann@x", 99, ""), *bob = add_class(world, "bob@x", 99, "");
    struct test_class *cy = add_class(world, "cy@x", 99, "");
    run(world);
    assert_int_equal(grants_of(world, ann, NULL), 7);
    assert_int_equal(grants_of(world, bob, NULL), 2);
    assert_int_equal(grants_of(world, cy, NULL), 3);
}

static void slots_count_by_their_weight(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 8, "SlotWeight = Memory / 100");
    struct test_class *light = add_class(world, "ann", 99, ""),
                      *heavy = add_class(world, "bob", 99, "RequestMemory = 300");
    run(world);
    assert_int_equal(grants_of(world, light, NULL), 6);
    assert_int_equal(grants_of(world, heavy, NULL), 2);
}

static struct classad *account_ad(struct world *world, const char *name)
{
    struct accounting_tour *tour = accounting_tour_new(world->matchmaker);
    struct classad *ad = NULL;
    while ((ad = accounting_tour_next(tour)) && !text_equal(classad_get_string(ad, ATTR("Name"), ""), name))
        classad_unref(ad);
    accounting_tour_free(tour);
    return ad;
}

static double figure(struct world *world, const char *name, const char *attr)
{
    AUTO_AD struct classad *ad = account_ad(world, name);
    assert_non_null(ad);
    return classad_get_real(ad, attr_of(attr), -99);
}

static void usage_decays_by_the_halflife(void **state)
{
    struct world *world = *state;
    configure(world, "PRIORITY_HALFLIFE = 100");
    add_partitionable(world, 8, "");
    add_class(world, "ann@x", 1, "RequestCpus = 8");
    run_and_start(world);
    struct test_grant claim = world->grants.items[0];
    run_after(world, 100 * 1000L);
    assert_float_equal(figure(world, "ann@x", "Priority"), 4250, 0.01);
    assert_float_equal(figure(world, "ann@x", "WeightedAccumulatedUsage"), 800, 0.01);
    assert_float_equal(figure(world, "ann@x", "AccumulatedUsage"), 100, 0.01);
    end_claim(&claim);
    run_after(world, 200 * 1000L);
    assert_float_equal(figure(world, "ann@x", "Priority"), 1062.5, 0.01);
    run_after(world, 200 * 1000L);
    assert_float_equal(figure(world, "ann@x", "Priority"), 500, 0.01);
    assert_float_equal(figure(world, "<none>", "WeightedAccumulatedUsage"), 800, 0.01);
}

static void a_lease_ends_by_itself(void **state)
{
    struct world *world = *state;
    struct error err;
    configure(world, "");
    add_partitionable(world, 8, "");
    edit_account(world, ACCOUNT_SET_CEILING, "ann@x", "5");
    const struct msg_account_edit lease = {ACCOUNT_SET_CEILING, "ann@x", "2", 60};
    assert_true(accounting_edit(world->matchmaker, &lease, &err));
    assert_false(accounting_edit(world->matchmaker, &lease, &err));
    add_class(world, "ann@x", 99, "");
    assert_int_equal(run_and_start(world), 2);
    assert_int_equal(run_after(world, 59 * 1000L), 0);
    assert_true(world->next_at <= world->now + 1000);
    assert_int_equal(run_after(world, 1000), 3);
}

static void quotas_are_divided_down_the_tree(void **state)
{
    struct world *world = *state;
    const char *tree = "GROUP_NAMES = b, a.x, A, a.y, c\nGROUP_QUOTA_a = 30\nGROUP_QUOTA_a.x = 10\n"
                       "GROUP_QUOTA_DYNAMIC_a.y = 0.25\nGROUP_QUOTA_b = 10\nGROUP_QUOTA_DYNAMIC_c = 0.5\n";
    AUTO_FREE char *strict = xasprintf("%sNEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false", tree);
    configure(world, strict);
    add_partitionable(world, 20, "");
    run(world);
    assert_float_equal(figure(world, "A", "SubtreeQuota"), 15, 1e-6);
    assert_float_equal(figure(world, "a.y", "SubtreeQuota"), 1.25, 1e-6);
    assert_float_equal(figure(world, "A", "EffectiveQuota"), 3.75, 1e-6);
    configure(world, tree);
    run(world);
    assert_float_equal(figure(world, "A", "SubtreeQuota"), 30, 1e-6);
    assert_float_equal(figure(world, "c", "SubtreeQuota"), 0, 1e-6);
    add_static(world, 40, "");
    run(world);
    assert_float_equal(figure(world, "c", "SubtreeQuota"), 10, 1e-6);
    assert_float_equal(figure(world, "<none>", "EffectiveQuota"), 10, 1e-6);
}

static void the_sort_expression_orders_groups_under_quota(void **state)
{
    struct world *world = *state;
    configure(world, "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 8\nGROUP_QUOTA_b = 8\n"
                     "GROUP_SORT_EXPR = AccountingGroup == \"b\" ? 1 : 2");
    add_partitionable(world, 10, "");
    add_class(world, "a.ann", 99, "");
    struct test_class *first = add_class(world, "b.bob", 99, "");
    assert_int_equal(run(world), 10);
    assert_int_equal(grants_of(world, first, NULL), 8);
}

static void regrouped_jobs_take_what_no_group_is_owed(void **state)
{
    struct world *world = *state;
    configure(world,
              "GROUP_NAMES = a, a.x, a.y\nGROUP_QUOTA_a = 6\nGROUP_QUOTA_a.x = 2\nGROUP_QUOTA_a.y = 4\n"
              "GROUP_AUTOREGROUP_a.x = true");
    add_partitionable(world, 20, "");
    struct test_class *x = add_class(world, "a.x.ann", 99, ""), *y = add_class(world, "a.y.bob", 99, "");
    struct test_class *plain = add_class(world, "cy", 99, "");
    run(world);
    assert_int_equal(grants_of(world, y, NULL), 4);
    assert_int_equal(grants_of(world, x, NULL), 8);
    assert_int_equal(grants_of(world, plain, NULL), 8);
}

static void a_slot_too_heavy_for_the_quota_is_passed_over(void **state)
{
    struct world *world = *state;
    configure(world, "GROUP_NAMES = a\nGROUP_QUOTA_a = 3");
    add_static(world, 2, "SlotWeight = 8");
    struct test_machine *light = add_static(world, 5, "");
    add_class(world, "a.ann", 99, "Rank = SlotWeight ?: 0");
    assert_int_equal(run(world), 3);
    assert_int_equal(grants_of(world, NULL, light), 3);
}

static void members_recall_one_anothers_claims_beside_idle_slots(void **state)
{
    struct world *world = *state;
    configure(world, "GROUP_NAMES = a\nGROUP_QUOTA_a = 4");
    add_partitionable(world, 30, "");
    add_class(world, "cy", 9, "");
    run_and_start(world);
    add_class(world, "a.ann", 99, "");
    assert_int_equal(run_and_start(world), 4);
    add_class(world, "a.bob", 99, "");
    assert_int_equal(run_after(world, 100), 0);
    assert_int_equal(world->recalls.count, 2);
    VEC_FOREACH (name, &world->recalls)
        assert_int_equal(strlen(*name), strlen("slot1_10"));
}

static void limits_add_up_by_name_and_amount(void **state)
{
    struct world *world = *state;
    configure(world, "A_LIMIT = 1\nset.own_LIMIT = 2\nCONCURRENCY_LIMIT_DEFAULT_SET = 3\nB_LIMIT = 2 * 3");
    add_partitionable(world, 99, "");
    const struct {
        const char *limits;
        size_t grants;
    } cases[] = {{"a:0.1", 10}, {"set.own", 2}, {"Set.other", 3}, {"b, B:2", 2}, {"free", 20}, {"free,b", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *more = xasprintf("ConcurrencyLimits = \"%s\"", cases[i].limits);
        add_class(world, "ann", 20, more);
        assert_int_equal(run_and_start(world), cases[i].grants);
    }
}

static void a_limit_may_depend_on_the_slot(void **state)
{
    struct world *world = *state;
    configure(world, "NET_1_LIMIT = 1\nNET_2_LIMIT = 3");
    struct test_machine *first = add_partitionable(world, 8, "Net = 1");
    add_partitionable(world, 8, "Net = 2");
    add_class(world, "ann", 99, "ConcurrencyLimits = strcat(\"net_\", TARGET.Net); Rank = -Net");
    assert_int_equal(run_and_start(world), 4);
    assert_int_equal(grants_of(world, NULL, first), 1);
    end_claim(&world->grants.items[3]);
    assert_int_equal(run_and_start(world), 1);
    assert_string_equal(world->grants.items[0].limits, "net_2");
}

static void a_lowered_limit_ends_the_reuse_of_claims(void **state)
{
    struct world *world = *state;
    configure(world, "A_LIMIT = 3");
    add_partitionable(world, 8, "");
    add_class(world, "ann", 99, "ConcurrencyLimits = \"a\"");
    add_class(world, "ann", 2, "");
    assert_int_equal(run_and_start(world), 5);
    configure(world, "A_LIMIT = 2");
    run(world);
    assert_int_equal(world->recalls.count, 3);
    assert_int_equal(world->evictions.count, 0);
}

static void an_absent_machine_keeps_its_part_of_a_limit(void **state)
{
    struct world *world = *state;
    configure(world, "A_LIMIT = 2\nNEGOTIATOR_ABSENT_CLAIM_TIME = 10");
    struct test_machine *lost = add_partitionable(world, 8, "");
    machine_has_reported(lost->machine, "lost");
    add_class(world, "ann", 99, "ConcurrencyLimits = \"a\"");
    assert_int_equal(run_and_start(world), 2);
    machine_remove(TAKE(lost->machine));
    add_partitionable(world, 8, "");
    assert_int_equal(run_after(world, 9999), 0);
    assert_int_equal(run_after(world, 1), 2);
}

static void a_new_manager_waits_for_the_machines_before_it_grants_under_a_limit(void **state)
{
    struct world *world = *state;
    configure(world, "A_LIMIT = 2");
    matchmaker_expect_machine(world->matchmaker, "late");
    add_partitionable(world, 8, "");
    add_class(world, "ann", 99, "ConcurrencyLimits = \"a\"");
    add_class(world, "ann", 1, "");
    assert_int_equal(run_and_start(world), 1);
    struct test_machine *late =
        add_static(world, 1, "State = \"Claimed\"; Submitter = \"bob\"; ClaimLimits = \"a\"");
    assert_int_equal(run(world), 0);
    machine_has_reported(late->machine, "late");
    assert_int_equal(run(world), 1);
}

static void expressions_read_the_submitters_group_and_usage(void **state)
{
    struct world *world = *state;
    configure(world, "GROUP_NAMES = a\nGROUP_QUOTA_a = 99");
    add_partitionable(world, 8, "Start = TARGET.SubmitterGroup == \"a\"");
    add_class(world, "bob", 99, "");
    struct test_class *modest =
        add_class(world, "a.ann", 99, "Requirements = SubmitterUserResourcesInUse < 3");
    assert_int_equal(run(world), 3);
    assert_int_equal(grants_of(world, modest, NULL), 3);
}

static void fill_and_allow_preemption(struct world *world, const char *settings)
{
    allow_reservations(world, 0);
    configure(world, settings);
    edit_account(world, ACCOUNT_SET_FACTOR, "ann@x", "1001");
    add_partitionable(world, 8, "");
    add_class(world, "ann@x", 99, "");
    assert_int_equal(run_and_start(world), 8);
}

static void priority_evicts_up_to_the_fair_share(void **state)
{
    struct world *world = *state;
    fill_and_allow_preemption(world,
                              "PREEMPTION_REQUIREMENTS = RemoteUserPrio > SubmitterUserPrio && Urgent");
    add_class(world, "cy@x", 99, "Urgent = false");
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 0);
    add_class(world, "bob@x", 99, "Urgent = true; RequestCpus = 2");
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 4);
    run_after(world, 1000);
    assert_int_equal(world->evictions.count, 0);
}

static void eviction_stays_within_the_waiters_ceiling(void **state)
{
    struct world *world = *state;
    fill_and_allow_preemption(world, "PREEMPTION_REQUIREMENTS = true");
    edit_account(world, ACCOUNT_SET_CEILING, "bob@x", "2");
    add_class(world, "bob@x", 99, "");
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 2);
}

static void the_preemption_rank_chooses_the_victim(void **state)
{
    struct world *world = *state;
    allow_reservations(world, 0);
    configure(world, "PREEMPTION_REQUIREMENTS = true\nPREEMPTION_RANK = SlotID == 3");
    edit_account(world, ACCOUNT_SET_FACTOR, "bob@x", "1");
    add_static(world, 5, "");
    add_class(world, "ann@x", 99, "");
    run_and_start(world);
    add_class(world, "bob@x", 1, "");
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 1);
    assert_string_equal(world->evictions.items[0], "slot3");
}

static void priority_evicts_no_job_that_the_machine_prefers(void **state)
{
    struct world *world = *state;
    allow_reservations(world, 0);
    configure(world, "PREEMPTION_REQUIREMENTS = true");
    edit_account(world, ACCOUNT_SET_FACTOR, "bob@x", "1");
    add_static(world, 2, "Rank = TARGET.Worth");
    add_class(world, "ann@x", 99, "Worth = 1");
    run_and_start(world);
    add_class(world, "bob@x", 1, "Worth = 0");
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(shares_are_inverse_to_factors),
        WORLD_TEST(floors_come_first_and_ceilings_hold),
        WORLD_TEST(slots_count_by_their_weight),
        WORLD_TEST(usage_decays_by_the_halflife),
        WORLD_TEST(a_lease_ends_by_itself),
        WORLD_TEST(quotas_are_divided_down_the_tree),
        WORLD_TEST(the_sort_expression_orders_groups_under_quota),
        WORLD_TEST(regrouped_jobs_take_what_no_group_is_owed),
        WORLD_TEST(a_slot_too_heavy_for_the_quota_is_passed_over),
        WORLD_TEST(members_recall_one_anothers_claims_beside_idle_slots),
        WORLD_TEST(limits_add_up_by_name_and_amount),
        WORLD_TEST(a_limit_may_depend_on_the_slot),
        WORLD_TEST(a_lowered_limit_ends_the_reuse_of_claims),
        WORLD_TEST(an_absent_machine_keeps_its_part_of_a_limit),
        WORLD_TEST(a_new_manager_waits_for_the_machines_before_it_grants_under_a_limit),
        WORLD_TEST(expressions_read_the_submitters_group_and_usage),
        WORLD_TEST(priority_evicts_up_to_the_fair_share),
        WORLD_TEST(eviction_stays_within_the_waiters_ceiling),
        WORLD_TEST(the_preemption_rank_chooses_the_victim),
        WORLD_TEST(priority_evicts_no_job_that_the_machine_prefers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

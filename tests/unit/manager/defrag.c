/* Which slots a cycle of defragmentation drains. */
#include "manager/defrag_plan.h"
#include "unit/manager/world.h"

static const char *const pool[] = {
    "Name = \"whole\"; Cpus = 8",
    "Name = \"cheap\"; Cpus = 1; Badput = 5",
    "Name = \"dear\"; Cpus = 2; Badput = 50",
    "Name = \"unranked\"; Cpus = 3",
    "Name = \"static\"; Cpus = 1; Badput = 0; PartitionableSlot = false",
    "Name = \"offline\"; Cpus = 1; Badput = 0; Offline = true",
    "Name = \"ours\"; Cpus = 4; Draining = true; DrainReason = \"Defrag host\"; DrainingRequestId = \"7\"",
    "Name = \"theirs\"; Cpus = 8; Draining = true; DrainReason = \"repairs\"",
};

static const struct msg_defrag defaults = {.max_draining = -1,
                                           .max_whole = -1,
                                           .requirements = "",
                                           .rank = "-Badput",
                                           .whole = "Cpus == 8",
                                           .cancel = "Cpus == 8",
                                           .start = "false"};

static void note_order(const struct msg_slot_order *order, void *orders)
{
    if (order->action == SLOT_ACTION_DRAIN) {
        assert_int_equal(order->afterwards, DRAIN_THEN_RESUME);
        assert_string_equal(order->reason, "Defrag host");
        buffer_printf(orders, "%s ", order->target);
    } else {
        buffer_printf(orders, "cancel:%s:%s ", order->target, order->request_id);
    }
}

static void expect_orders(const struct msg_defrag *settings, int64_t allowance, const char *wanted)
{
    struct defrag_policy policy;
    struct error err;
    assert_true(defrag_policy_read(&policy, settings, "host", &err));
    struct defrag_plan *plan = defrag_plan_new(&policy);
    for (size_t i = 0; i < COUNT_OF(pool); i++) {
        AUTO_AD struct classad *slot = ad_of("PartitionableSlot = true; %s", pool[i]);
        defrag_plan_add(plan, slot);
    }
    AUTO_BUFFER struct buffer orders = {0};
    defrag_plan_finish(plan, allowance, note_order, &orders);
    assert_string_equal(buffer_text(&orders), wanted);
    defrag_plan_free(plan);
    defrag_policy_release(&policy);
}

static void fragmented_slots_are_drained_by_rank(void **state)
{
    (void)state;
    struct msg_defrag settings = defaults;
    expect_orders(&settings, 9, "cheap dear unranked ");
    expect_orders(&settings, 1, "cheap ");
    expect_orders(&settings, 0, "");
    settings.requirements = "Badput > 5";
    expect_orders(&settings, 9, "dear ");
}

static void limits_count_whole_slots_and_our_own_drains(void **state)
{
    (void)state;
    struct msg_defrag settings = defaults;
    settings.max_draining = 3;
    expect_orders(&settings, 9, "cheap dear ");
    settings.max_whole = 2;
    expect_orders(&settings, 9, "cheap ");
    settings.max_whole = 0;
    expect_orders(&settings, 9, "");
}

static void only_our_own_drains_are_cancelled(void **state)
{
    (void)state;
    struct msg_defrag settings = defaults;
    settings.cancel = "Cpus >= 4";
    settings.max_draining = 1;
    expect_orders(&settings, 9, "cancel:ours:7 cheap ");
}

static void cycles_add_up_to_the_daily_rate(void **state)
{
    (void)state;
    const uint64_t rates[] = {0, 1, 12, 1000, 86400};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        int64_t sum = 0;
        for (int64_t time = 1800000123; time < 1800000123 + 86400; time += 600)
            sum += defrag_allowance(rates[i], time, time + 600);
        assert_int_equal(sum, rates[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragmented_slots_are_drained_by_rank),
        cmocka_unit_test(limits_count_whole_slots_and_our_own_drains),
        cmocka_unit_test(only_our_own_drains_are_cancelled),
        cmocka_unit_test(cycles_add_up_to_the_daily_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit/unit.h"

#include "access/job_ad.h"
#include "access/policy/policy.h"

enum {
    NOW = 1000
};

/* "job" is "Name = value" pieces between semicolons. The reason is left in "reason". */
static struct verdict decide(const char *site, const char *job, enum job_status status, struct buffer *reason)
{
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("SCHEDD", site, &err);
    AUTO_AD struct classad *ad = classad_new(NULL);
    AUTO_STRINGS struct strings settings = {0};
    strings_split(&settings, job, ";");
    VEC_FOREACH (setting, &settings)
        assert_true(classad_set_parsed(ad, attr_intern(*setting, strcspn(*setting, " ")),
                                       strchr(*setting, '=') + 1, &err));
    struct policy *policy = policy_new(config);
    struct verdict verdict = status ? policy_periodic(policy, ad, status, NOW) : policy_on_exit(policy, ad);
    if (reason && verdict.reason)
        buffer_add_text(reason, verdict.reason);
    policy_free(policy);
    return verdict;
}

static void holds_carry_their_source_and_reason(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer own = {0}, site = {0};
    struct verdict verdict =
        decide("", "PeriodicHold = Size > 5; Size = 6; PeriodicHoldSubCode = Size", JOB_IDLE, &own);
    assert_true(verdict.action == VERDICT_HOLD && verdict.hold_code == 3 && verdict.hold_subcode == 6);
    assert_string_equal(own.data, "The job attribute PeriodicHold expression 'Size > 5' evaluated to TRUE");

    verdict = decide("SYSTEM_PERIODIC_HOLD = Size > 5\nSYSTEM_PERIODIC_HOLD_REASON = strcat(\"size \", Size)",
                     "Size = 6", JOB_RUNNING, &site);
    assert_true(verdict.action == VERDICT_HOLD && verdict.hold_code == 26);
    assert_string_equal(site.data, "size 6");
    assert_int_equal(decide("", "PeriodicHold = Missing > 5", JOB_IDLE, NULL).action, VERDICT_NONE);
}

static void named_rules_go_in_order_before_the_nameless_one(void **state)
{
    (void)state;
    const char *site = "SYSTEM_PERIODIC_HOLD = Size > 1\nSYSTEM_PERIODIC_HOLD_NAMES = huge, Unset big\n"
                       "SYSTEM_PERIODIC_HOLD_Big = Size > 5\nSYSTEM_PERIODIC_HOLD_Big_SUBCODE = 5\n"
                       "SYSTEM_PERIODIC_HOLD_Huge = Size > 9\nSYSTEM_PERIODIC_HOLD_Huge_SUBCODE = 9\n"
                       "SYSTEM_PERIODIC_VACATE_NAMES = Rude\nSYSTEM_PERIODIC_VACATE_Rude = Rude";
    assert_int_equal(decide(site, "Size = 10", JOB_IDLE, NULL).hold_subcode, 9);
    assert_int_equal(decide(site, "Size = 6", JOB_IDLE, NULL).hold_subcode, 5);
    assert_int_equal(decide(site, "Size = 2; Rude = true", JOB_RUNNING, NULL).action, VERDICT_HOLD);
    assert_int_equal(decide(site, "Rude = true", JOB_IDLE, NULL).action, VERDICT_NONE);
    struct verdict verdict = decide(site, "Rude = true", JOB_SUSPENDED, NULL);
    assert_true(verdict.action == VERDICT_VACATE && verdict.hold_code == 1001);
}

static void only_the_clock_brings_a_second_look(void **state)
{
    (void)state;
    assert_false(decide("", "PeriodicRemove = Size > 5", JOB_IDLE, NULL).reads_clock);
    assert_true(decide("", "PeriodicRemove = time() < 0", JOB_IDLE, NULL).reads_clock);
    const char *job = "AllowedJobDuration = 30; JobCurrentStartDate = 990";
    assert_int_equal(decide("", job, JOB_RUNNING, NULL).deadline, 1021);
    assert_int_equal(decide("", job, JOB_IDLE, NULL).deadline, 0);
    assert_int_equal(
        decide("", "AllowedJobDuration = 3; JobCurrentStartDate = 990", JOB_RUNNING, NULL).hold_code, 46);
}

static void release_backs_off_and_spares_a_users_hold(void **state)
{
    (void)state;
    const char *site = "SYSTEM_PERIODIC_RELEASE = true";
    assert_int_equal(decide(site, "EnteredCurrentStatus = 999; NumHolds = 1", JOB_HELD, NULL).action,
                     VERDICT_RELEASE);
    assert_int_equal(decide(site, "EnteredCurrentStatus = 999; NumHolds = 4", JOB_HELD, NULL).deadline, 1007);
    assert_int_equal(decide(site, "EnteredCurrentStatus = 999; NumHolds = 99", JOB_HELD, NULL).deadline,
                     1059);
    assert_int_equal(decide(site, "EnteredCurrentStatus = 1; HoldReasonCode = 1", JOB_HELD, NULL).action,
                     VERDICT_NONE);
}

static void a_job_that_keeps_coming_back_starts_once_a_second(void **state)
{
    (void)state;
    struct verdict verdict = decide("", "NumShadowStarts = 10; JobCurrentStartDate = 1000", JOB_IDLE, NULL);
    assert_true(verdict.rests && verdict.deadline == 1001);
    assert_false(decide("", "NumShadowStarts = 9; JobCurrentStartDate = 1000", JOB_IDLE, NULL).rests);
    assert_false(decide("", "NumShadowStarts = 10; JobCurrentStartDate = 999", JOB_IDLE, NULL).rests);
    assert_false(decide("", "NumShadowStarts = 10; JobCurrentStartDate = 5000", JOB_IDLE, NULL).rests);
}

static void an_exit_completes_unless_policy_objects(void **state)
{
    (void)state;
    assert_int_equal(decide("", "OnExitRemove = Missing", 0, NULL).action, VERDICT_NONE);
    assert_int_equal(decide("", "OnExitRemove = false", 0, NULL).action, VERDICT_REQUEUE);
    assert_int_equal(decide("", "OnExitRemove = false; OnExitHold = true", 0, NULL).action, VERDICT_HOLD);
    assert_true(decide("", "PeriodicRemove = true", JOB_COMPLETED, NULL).leaves);
    assert_false(decide("", "LeaveJobInQueue = true", JOB_COMPLETED, NULL).leaves);
}

static void sizes_round_as_in_htcondor(void **state)
{
    (void)state;
    const int64_t pairs[][2] = {{1, 1}, {15, 15}, {3356, 3500}, {4972, 5000}, {5012, 7500}, {21000, 22500}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(job_ad_round_size(pairs[i][0]), pairs[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_carry_their_source_and_reason),
        cmocka_unit_test(named_rules_go_in_order_before_the_nameless_one),
        cmocka_unit_test(only_the_clock_brings_a_second_look),
        cmocka_unit_test(release_backs_off_and_spares_a_users_hold),
        cmocka_unit_test(a_job_that_keeps_coming_back_starts_once_a_second),
        cmocka_unit_test(an_exit_completes_unless_policy_objects),
        cmocka_unit_test(sizes_round_as_in_htcondor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

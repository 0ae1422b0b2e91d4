#include "access/tally.h"

#include "base/job.h"
#include "classad/eval.h"
#include "classad/print.h"
#include "unit/unit.h"

static void assert_counts(const struct classad *job, const char *wanted)
{
    AUTO_BUFFER struct buffer text = {0};
    classad_print_attr(job, ATTR("NumHoldsByReason"), CLASSAD_OLD, &text);
    assert_string_equal(buffer_text(&text), wanted);
}

static void jobs_count_their_holds_apart_and_by_name(void **state)
{
    (void)state;
    AUTO_AD struct classad *first_counts = classad_new(NULL);
    AUTO_AD struct classad *one = classad_new(NULL);
    AUTO_AD struct classad *other = classad_new(NULL);
    AUTO_AD struct classad *third = classad_new(NULL);
    const struct access access = {.first_counts = first_counts};
    classad_set_int(one, ATTR("HoldReasonCode"), HOLD_INVALID_DOCKER_IMAGE);
    classad_set_int(other, ATTR("HoldReasonCode"), HOLD_INVALID_DOCKER_IMAGE);
    classad_set_int(third, ATTR("HoldReasonCode"), HOLD_SINGULARITY_FAILED);
    tally_hold(&access, one);
    tally_hold(&access, one);
    tally_hold(&access, other);
    tally_hold(&access, third);
    assert_counts(one, "[ InvalidDockerImage = 2 ]");
    assert_counts(other, "[ InvalidDockerImage = 1 ]");
    assert_counts(third, "[ SingularityTestFailed = 1 ]");
    assert_int_equal(classad_get_int(one, ATTR("NumHolds"), 0), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(jobs_count_their_holds_apart_and_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

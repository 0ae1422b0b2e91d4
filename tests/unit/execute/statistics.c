#include "unit/unit.h"

#include "classad/eval.h"
#include "execute/machine/statistics.h"

enum {
    MINUTE_MS = 60000
};

static void recent_figures_forget_after_twenty_minutes(void **state)
{
    (void)state;
    AUTO_AD struct classad *ad = classad_new(NULL);
    struct statistics *statistics = statistics_new(ad, 0);
    assert_false(classad_has(ad, ATTR("RecentJobBusyTimeAvg")));
    assert_int_equal(classad_get_int(ad, ATTR("RecentJobStarts"), -1), 0);

    statistics_add(statistics, STATISTIC_BUSY_TIME, 2);
    assert_true(statistics_advance(statistics, 10 * MINUTE_MS));
    statistics_add(statistics, STATISTIC_BUSY_TIME, 10);
    assert_true(statistics_advance(statistics, 19 * MINUTE_MS));
    assert_int_equal(classad_get_int(ad, ATTR("RecentJobBusyTimeAvg"), -1), 6);
    assert_true(statistics_advance(statistics, 20 * MINUTE_MS));
    assert_int_equal(classad_get_int(ad, ATTR("RecentJobBusyTimeMin"), -1), 10);
    assert_false(statistics_advance(statistics, 21 * MINUTE_MS));

    assert_true(statistics_advance(statistics, 10000 * MINUTE_MS));
    assert_false(classad_has(ad, ATTR("RecentJobBusyTimeAvg")));
    assert_int_equal(classad_get_int(ad, ATTR("JobBusyTimeCount"), -1), 2);
    assert_int_equal(classad_get_int(ad, ATTR("JobBusyTimeMin"), -1), 2);
    statistics_free(statistics);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(recent_figures_forget_after_twenty_minutes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

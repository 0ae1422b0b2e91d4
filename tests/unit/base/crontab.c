/* Schedules: their next times, and what they refuse. */
#include "unit/unit.h"

#include <time.h>

#include "base/crontab.h"
#include "base/memory.h"

enum {
    NEW_YEAR = 1798761600, /* Friday 2027-01-01, in UTC */
    HOUR = 3600,
    DAY = 24 * HOUR
};

static struct crontab crontab_of(const char *const fields[CRONTAB_FIELD_COUNT])
{
    struct crontab crontab = {0};
    struct error err;
    for (enum crontab_field field = 0; field < CRONTAB_FIELD_COUNT; field++)
        assert_true(!fields[field] || crontab_set(&crontab, field, fields[field], &err));
    return crontab;
}

static void use_zone(const char *zone)
{
    assert_int_equal(setenv("TZ", zone, 1), 0);
    tzset();
}

static void next_times(void **state)
{
    (void)state;
    static const struct {
        const char *fields[CRONTAB_FIELD_COUNT];
        int64_t after, next;
    } cases[] = {
        {{"*"}, 0, 60},
        {{"*"}, 59, 60},
        {{"10-30/5, 50"}, 1800, 3000},
        {{"0", "*/7"}, 22L * HOUR, DAY},
        {{"0", "0", "*", "*", "7"}, 0, 2L * DAY},
        {{"0", "0", "3", "*", "1"}, 0, 2L * DAY},
        {{"0", "0", "9", "*", "1"}, 0, 3L * DAY},
        {{"0", "0", "29", "2"}, 0, (365L + 59) * DAY},
        {{"0", "0", "30", "2"}, 0, -NEW_YEAR},
    };
    use_zone("UTC0");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct crontab crontab = crontab_of(cases[i].fields);
        assert_int_equal(crontab_next(&crontab, NEW_YEAR + cases[i].after) - NEW_YEAR, cases[i].next);
    }
}

static void faulty_fields(void **state)
{
    (void)state;
    static const char *const texts[] = {"", ",", "24", "-1", "5-3", "1-", "*/0", "*/", "1,x", "1 2", "1-2-3"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(crontab_set(&(struct crontab){0}, CRONTAB_HOUR, texts[i], &err));
}

static void no_monday_is_skipped_when_the_clocks_change(void **state)
{
    (void)state;
    use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    struct crontab crontab = crontab_of((const char *[]){"0", "0", NULL, NULL, "1"});
    time_t expected = NEW_YEAR;
    for (time_t after = NEW_YEAR; after < NEW_YEAR + 365L * DAY; after += HOUR) {
        struct tm date;
        while (expected <= after || localtime_r(&expected, &date)->tm_wday != 1 || date.tm_hour)
            expected += HOUR;
        assert_int_equal(crontab_next(&crontab, after), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(next_times),
        cmocka_unit_test(faulty_fields),
        cmocka_unit_test(no_monday_is_skipped_when_the_clocks_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "web/series.h"

#include "unit/unit.h"

enum {
    HOUR = 1, /* of series_ranges, in steps of 30 s */
    START = 1800 * 1000 * 1000
};

static double from_end(const json_t *object, const char *name, size_t back)
{
    const json_t *array = json_object_get(object, name);
    return json_number_value(json_array_get(array, json_array_size(array) - 1 - back));
}

static void a_level_is_the_mean_of_what_has_passed_and_is_forgotten_in_time(void **state)
{
    (void)state;
    struct series *series = series_new(START + 10);
    series_add(series, MEASURE_RUNNING, (struct stretch){START - 15, START + 100, 4});
    series_count(series, MEASURE_FAILED, START - 1, 1);
    series_count(series, MEASURE_FAILED, START - 3601, 1);
    json_auto_t *now = json_object(), *later = json_object();
    series_describe(series, HOUR, now);
    assert_true(from_end(now, "times", 0) == START);
    assert_true(from_end(now, "running", 0) == 4 && from_end(now, "running", 1) == 2);
    assert_true(from_end(now, "failed", 0) == 0 && from_end(now, "failed", 1) == 1);

    series_advance(series, START + 3610);
    series_describe(series, HOUR, later);
    assert_true(from_end(later, "running", 0) == 0 && from_end(later, "failed", 1) == 0);
    series_free(series);
}

static void users_past_the_eighth_are_added_up(void **state)
{
    (void)state;
    struct series *series = series_new(START + 10);
    for (int i = 0; i < 1200; i++) {
        AUTO_FREE char *name = xasprintf("user%d", i);
        series_add_running_of(series, name, (struct stretch){START, START + 10, i == 500 ? 9 : 1});
    }
    json_auto_t *answer = json_object();
    series_describe(series, HOUR, answer);
    const json_t *users = json_object_get(answer, "users");
    assert_int_equal(json_array_size(users), 9);
    assert_string_equal(json_string_value(json_object_get(json_array_get(users, 0), "name")), "user500");
    assert_true(from_end(json_array_get(users, 8), "running", 0) == 1192);
    series_free(series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_is_the_mean_of_what_has_passed_and_is_forgotten_in_time),
        cmocka_unit_test(users_past_the_eighth_are_added_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* How long a master waits before it restarts a daemon. */
#include "master/daemons.h"
#include "unit/unit.h"

static void grows_from_nothing_to_the_ceiling(void **state)
{
    (void)state;
    static const int64_t seconds[][2] = {{1, 0}, {3, 0}, {4, 1}, {5, 2}, {9, 32}, {10, 60}, {100000, 60}};
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("MASTER", "", &err);
    assert_non_null(config);
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        assert_int_equal(restart_delay_ms(config, (int)seconds[i][0]), 1000 * seconds[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(grows_from_nothing_to_the_ceiling)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

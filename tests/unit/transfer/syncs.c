#include "transfer/syncs.h"

#include <pthread.h>

#include "unit/unit.h"

enum {
    MOST = 100,
    FAILING = 40
};

static bool count_call(void *calls, size_t number, struct error *err)
{
    ((int *)calls)[number]++;
    return number != FAILING || error_set(err, ERROR_SYSTEM, "the disk broke");
}

static void each_is_synced_once_despite_a_failure(void **state)
{
    (void)state;
    for (size_t count = 0; count < MOST; count += count / 4 + 1) {
        int calls[MOST] = {0};
        struct error err = {0};
        assert_int_equal(syncs_overlap(count, count_call, calls, &err), count <= FAILING);
        assert_string_equal(err.text, count <= FAILING ? "" : "the disk broke");
        for (size_t i = 0; i < MOST; i++)
            assert_int_equal(calls[i], i < count);
    }
}

static bool meet_another(void *barrier, size_t number, struct error *err)
{
    (void)err;
    if (number < 2)
        pthread_barrier_wait(barrier);
    return true;
}

static void a_slow_sync_holds_up_no_other(void **state)
{
    (void)state;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    assert_true(syncs_overlap(3, meet_another, &barrier, &(struct error){0}));
    pthread_barrier_destroy(&barrier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_synced_once_despite_a_failure),
        cmocka_unit_test(a_slow_sync_holds_up_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

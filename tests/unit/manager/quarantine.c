#include "unit/unit.h"

#include "manager/quarantine.h"

enum {
    MACHINES = 12,
    TERM_MS = 60000
};

static const char *const names[MACHINES] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};

struct pool {
    struct quarantine *quarantine;
    bool is_present[MACHINES], is_closed[MACHINES];
};

static void order(void *context, const char *machine, const char *reason)
{
    struct pool *pool = context;
    assert_true(pool->is_present[*machine - 'a']);
    pool->is_closed[*machine - 'a'] = reason != NULL;
}

static void come_or_go(struct pool *pool, int machine)
{
    pool->is_present[machine] = !pool->is_present[machine];
    pool->is_closed[machine] = false;
    (pool->is_present[machine] ? quarantine_join : quarantine_leave)(pool->quarantine, names[machine]);
}

static void open_pool(struct pool *pool, int machines)
{
    *pool = (struct pool){.quarantine = quarantine_new(order, pool)};
    quarantine_set_rules(pool->quarantine, (struct quarantine_rules){5, TERM_MS, 0.25});
    for (int i = 0; i < machines; i++)
        come_or_go(pool, i);
}

static bool accuse(struct pool *pool, int machine, uint64_t failures, int64_t now)
{
    quarantine_hear(pool->quarantine, &(struct msg_suspicion){names[machine], failures, false, "why"}, now);
    quarantine_run(pool->quarantine, now);
    return pool->is_closed[machine];
}

static void failures_add_up_until_a_success(void **state)
{
    (void)state;
    struct pool pool;
    open_pool(&pool, 2);
    assert_false(accuse(&pool, 0, 4, 0));
    assert_false(accuse(&pool, 0, 0, 0));
    assert_false(accuse(&pool, 0, 3, 0));
    assert_true(accuse(&pool, 0, 2, 0));
    assert_false(accuse(&pool, 1, 5, 0));
    quarantine_free(pool.quarantine);
}

static void terms_double_and_are_forgotten(void **state)
{
    (void)state;
    struct pool pool;
    open_pool(&pool, 2);
    int64_t now = 0;
    for (int64_t term = TERM_MS; term <= INT64_C(4) * TERM_MS; term *= 2) {
        assert_true(accuse(&pool, 0, 5, now));
        assert_int_equal(quarantine_run(pool.quarantine, now + term - 1), now + term);
        now += term;
        quarantine_run(pool.quarantine, now);
        assert_false(pool.is_closed[0]);
    }
    now = quarantine_run(pool.quarantine, now);
    assert_int_equal(quarantine_run(pool.quarantine, now), INT64_MAX);
    assert_true(accuse(&pool, 0, 5, now));
    assert_int_equal(quarantine_run(pool.quarantine, now), now + TERM_MS);
    quarantine_free(pool.quarantine);
}

static void the_cap_holds_as_machines_come_and_go(void **state)
{
    (void)state;
    unsigned short random[3] = {1, 2, 3};
    struct pool pool;
    open_pool(&pool, 1);
    int most_closed = 0;
    for (int64_t now = 0; now < 50000000; now += nrand48(random) % 5000) {
        int machine = (int)(nrand48(random) % MACHINES), present = 0, closed = 0;
        if (pool.is_present[machine] && nrand48(random) % 2)
            accuse(&pool, machine, 5, now);
        else
            come_or_go(&pool, machine);
        quarantine_run(pool.quarantine, now);
        for (int i = 0; i < MACHINES; i++) {
            present += pool.is_present[i];
            closed += pool.is_closed[i];
        }
        assert_in_range(closed, 0, present < 2 ? 0 : MAX(present / 4, 1));
        most_closed = MAX(most_closed, closed);
    }
    assert_int_equal(most_closed, MACHINES / 4);
    quarantine_free(pool.quarantine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failures_add_up_until_a_success),
        cmocka_unit_test(terms_double_and_are_forgotten),
        cmocka_unit_test(the_cap_holds_as_machines_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Seeded histories under quotas, ceilings and limits that change: no grant passes one, and none is missed. */
#include "unit/manager/world.h"

enum {
    SEEDS = 40,
    STEPS = 120,
    MACHINES = 3,
    CORES = 10,
};

static const char *const users[] = {"a.x.ann@h", "a.x.bob@h", "a.cy@h", "dee@h"};

struct history {
    struct world *world;
    unsigned seed;
    unsigned parent_quota, child_quota, limit, ceiling;
    VEC(struct test_grant) claims;
};

static unsigned draw(struct history *history, size_t choices)
{
    return (unsigned)rand_r(&history->seed) / 16 % (unsigned)choices;
}

static void change_rules(struct history *history)
{
    history->parent_quota = 1 + draw(history, 20);
    history->child_quota = draw(history, 12);
    history->limit = draw(history, 8);
    history->ceiling = draw(history, 8);
    AUTO_FREE char *text =
        xasprintf("GROUP_NAMES = a, a.x\nGROUP_QUOTA_a = %u\nGROUP_QUOTA_a.x = %u\nDB_LIMIT = %u\n"
                  "PRIORITY_HALFLIFE = 10\nPREEMPTION_REQUIREMENTS = %u",
                  history->parent_quota, history->child_quota, history->limit, draw(history, 2));
    AUTO_FREE char *ceiling = xasprintf("%u", history->ceiling);
    configure(history->world, text);
    edit_account(history->world, ACCOUNT_SET_CEILING, users[1], ceiling);
}

static int64_t amount_of(const struct test_class *class, const char *attr)
{
    return classad_get_int(class->ad, attr_of(attr), 0);
}

/* Whether the jobs of submitters whose names begin so, and this one, take no more than "most". */
static bool stays_within(const struct history *history, const struct test_class *class, const char *prefix,
                         const char *attr, int64_t most)
{
    int64_t sum = amount_of(class, attr);
    if (!sum || !text_after(class->submitter, prefix))
        return true;
    VEC_FOREACH (claim, &history->claims)
        sum += text_after(claim->class->submitter, prefix) ? amount_of(claim->class, attr) : 0;
    return sum <= most;
}

/* With "spare" to spare under each. */
static bool is_allowed(const struct history *history, const struct test_class *class, int64_t spare)
{
    return stays_within(history, class, "a.", "RequestCpus", history->parent_quota - spare) &&
           stays_within(history, class, "a.x.", "RequestCpus", history->child_quota - spare) &&
           stays_within(history, class, users[1], "RequestCpus", history->ceiling - spare) &&
           stays_within(history, class, "", "Db", history->limit - spare);
}

static void change_something(struct history *history)
{
    struct world *world = history->world;
    unsigned choice = draw(history, 30);
    if (choice < 1) {
        change_rules(history);
    } else if (choice < 4 || !world->classes.count) {
        unsigned db = draw(history, 3);
        AUTO_FREE char *more = xasprintf("RequestCpus = %u; Db = %u; ConcurrencyLimits = \"%s:%u\"",
                                         1 + draw(history, 2), db, db ? "db" : "free", db);
        add_class(world, users[draw(history, COUNT_OF(users))], draw(history, 6), more);
    } else if (choice < 16) {
        set_idle(world, world->classes.items[draw(history, world->classes.count)], draw(history, 5));
    } else if (history->claims.count) {
        size_t index = draw(history, history->claims.count);
        end_claim(&history->claims.items[index]);
        VEC_SWAP_REMOVE(&history->claims, index);
    }
}

/* Up to one job's worth may be kept for another submitter. */
static void assert_nothing_is_missed(const struct history *history)
{
    const struct world *world = history->world;
    int64_t free_cores = 0;
    VEC_FOREACH (machine, &world->machines)
        free_cores += classad_get_int(strmap_get(&(*machine)->ads, "slot1"), ATTR("Cpus"), 0);
    VEC_FOREACH (class, &world->classes)
        assert_false((*class)->idle && free_cores > CORES && is_allowed(history, *class, 2));
}

static void no_grant_passes_a_limit_and_none_is_missed(void **state)
{
    size_t grants = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world_set_up(state);
        struct history history = {.world = *state, .seed = seed};
        struct world *world = history.world;
        world->budget = draw(&history, 2) ? 1 + draw(&history, 9) : 4096;
        allow_reservations(world, 1000);
        change_rules(&history);
        for (int i = 0; i < MACHINES; i++)
            add_partitionable(world, CORES, "");
        for (int step = 0; step < STEPS; step++) {
            change_something(&history);
            grants += run_after(world, draw(&history, 400));
            VEC_FOREACH (grant, &world->grants) {
                assert_true(is_allowed(&history, grant->class, 0));
                settle(world, grant);
                start_job(world, grant);
                VEC_PUSH(&history.claims, *grant);
            }
            assert_nothing_is_missed(&history);
        }
        VEC_RELEASE(&history.claims);
        world_tear_down(state);
    }
    assert_true(grants > SEEDS * STEPS / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_grant_passes_a_limit_and_none_is_missed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

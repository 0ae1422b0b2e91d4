/* Seeded histories, in which every grant is checked against a matchmaker that remembers nothing. */
#include "unit/manager/world.h"

enum {
    SEEDS = 60,
    STEPS = 150,
    USERS = 3,
};

struct history {
    struct world *world;
    struct evaluator *evaluator;
    unsigned seed;
    VEC(struct test_grant) claims;
};

static unsigned draw(struct history *history, size_t choices)
{
    return (unsigned)rand_r(&history->seed) / 16 % (unsigned)choices;
}

#define ONE_OF(history, ...) \
    ((const char *[]){__VA_ARGS__})[draw(history, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static int64_t cores_in_use(const struct history *history, const struct test_machine *machine,
                            const char *submitter)
{
    int64_t cores = 0;
    VEC_FOREACH (claim, &history->claims)
        if (claim->machine == machine || text_equal(claim->class->submitter, submitter))
            cores += is_partitionable(claim) ? request_of(claim, "RequestCpus") : 1;
    return cores;
}

static bool fits(struct history *history, const struct test_class *class, const struct classad *slot)
{
    if (!eval_match(history->evaluator, class->ad, slot))
        return false;
    if (!classad_has(slot, ATTR("PartitionableSlot")))
        return !classad_has(slot, ATTR("Submitter"));
    return classad_get_int(slot, ATTR("Cpus"), 0) >= classad_get_int(class->ad, ATTR("RequestCpus"), 0) &&
           classad_get_int(slot, ATTR("Memory"), 0) >= classad_get_int(class->ad, ATTR("RequestMemory"), 0);
}

/* Ranks are whole numbers, so the share of cores in use only breaks their ties. */
static double score(struct history *history, const struct test_class *class,
                    const struct test_machine *machine, const struct classad *slot)
{
    double rank = value_to_real(eval_attr(history->evaluator, ATTR("Rank"), class->ad, slot), 0);
    return rank - (double)cores_in_use(history, machine, "") / classad_get_real(slot, ATTR("TotalCpus"), 1);
}

static const double NO_SLOT = -1e9;

static double best_score(struct history *history, const struct test_class *class)
{
    double best = NO_SLOT;
    VEC_FOREACH (machine, &history->world->machines) {
        const struct classad *slot;
        for (size_t at = 0; (*machine)->machine && (slot = strmap_next(&(*machine)->ads, &at, NULL));)
            if (class->idle && fits(history, class, slot))
                best = MAX(best, score(history, class, *machine, slot));
    }
    return best;
}

static void check_grant(struct history *history, const struct test_grant *grant)
{
    const struct test_class *class = grant->class;
    const struct classad *slot = strmap_get(&grant->machine->ads, grant->slot);
    assert_true(class->idle > 0 && fits(history, class, slot));
    assert_true(score(history, class, grant->machine, slot) == best_score(history, class));
    VEC_FOREACH (other, &history->world->classes) {
        bool comes_first = text_equal((*other)->submitter, class->submitter)
                               ? (*other)->id < class->id
                               : cores_in_use(history, NULL, (*other)->submitter) <
                                     cores_in_use(history, NULL, class->submitter);
        assert_false(comes_first && best_score(history, *other) != NO_SLOT);
    }
}

static void add_any_machine(struct history *history)
{
    AUTO_FREE char *more = xasprintf("Color = %u; Start = %s", draw(history, 3),
                                     ONE_OF(history, "true", "true", "TARGET.Shape != Color"));
    (draw(history, 2) ? add_partitionable : add_static)(history->world, 1 + (int)draw(history, 6), more);
}

static void add_any_class(struct history *history)
{
    AUTO_FREE char *more =
        xasprintf("Shape = %u; RequestCpus = %u; RequestMemory = %s; Requirements = %s; Rank = %s",
                  draw(history, 3), 1 + draw(history, 2), ONE_OF(history, "100", "1500"),
                  ONE_OF(history, "true", "Color == Shape", "Color != 1", "TARGET.Cpus >= 3", "Rare =?= 1"),
                  ONE_OF(history, "0", "0", "Memory", "-Cpus", "Color == Shape"));
    add_class(history->world, (char[]){(char)('a' + draw(history, USERS)), 0}, draw(history, 6), more);
}

static void remove_machine(struct history *history, struct test_machine *machine)
{
    for (size_t i = history->claims.count; i--;)
        if (history->claims.items[i].machine == machine)
            VEC_SWAP_REMOVE(&history->claims, i);
    machine_remove(TAKE(machine->machine));
}

static void change_something(struct history *history)
{
    struct world *world = history->world;
    struct test_machine *machine = world->machines.items[draw(history, world->machines.count)];
    unsigned choice = draw(history, 40);
    if (choice < 2) {
        add_any_machine(history);
    } else if (choice < 4) {
        add_any_class(history);
    } else if (choice < 5 && machine->machine) {
        remove_machine(history, machine);
    } else if (choice < 12 && machine->machine) {
        change_slot(machine, "slot1", ad_of("%s = %u", ONE_OF(history, "Color", "Rare"), draw(history, 3)));
    } else if (choice < 20) {
        set_idle(world, world->classes.items[draw(history, world->classes.count)], draw(history, 4));
    } else if (history->claims.count) {
        size_t index = draw(history, history->claims.count);
        end_claim(&history->claims.items[index]);
        VEC_SWAP_REMOVE(&history->claims, index);
    }
}

static size_t play(struct history *history)
{
    struct world *world = history->world;
    size_t grants = 0;
    world->budget = draw(history, 2) ? 1 + draw(history, 9) : 4096;
    add_any_machine(history);
    add_any_class(history);
    for (int step = 0; step < STEPS; step++) {
        for (unsigned changes = 1 + draw(history, 4); changes; changes--)
            change_something(history);
        grants += run_after(world, draw(history, 400));
        VEC_FOREACH (grant, &world->grants) {
            check_grant(history, grant);
            settle(world, grant);
            start_job(world, grant);
            VEC_PUSH(&history->claims, *grant);
        }
        VEC_FOREACH (class, &world->classes)
            assert_true(best_score(history, *class) == NO_SLOT);
    }
    return grants;
}

static void every_grant_is_the_best_and_none_is_missed(void **state)
{
    size_t grants = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        world_set_up(state);
        struct history history = {.world = *state, .evaluator = evaluator_new(), .seed = seed};
        grants += play(&history);
        VEC_RELEASE(&history.claims);
        evaluator_free(history.evaluator);
        world_tear_down(state);
    }
    assert_true(grants > SEEDS * STEPS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_grant_is_the_best_and_none_is_missed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

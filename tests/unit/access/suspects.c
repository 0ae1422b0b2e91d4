/* Seeded pools in simulated time: one family of jobs, on machines of which some are black holes. */
#include "unit/unit.h"

#include "access/placing/suspects.h"
#include "base/vec.h"

enum {
    MOST_MACHINES = 8,
    MOST_SLOTS = 16,
    FAMILY = 7,
    TICK_MS = 50,
    PROBE_MS = 60000,
    SEEDS = 100
};

struct slot {
    struct trial trial;
    int64_t ends_at; /* 0 while it is free */
    bool fails;
};

struct machine {
    char name[2];
    bool is_hole, is_unavailable; /* the latter matches the jobs, but is busy with others */
    bool is_refused;              /* and waits for word that it may resume, as the manager does */
    struct slot slots[MOST_SLOTS];
    int failures, successes, convictions;
};

struct world {
    struct suspects *suspects;
    unsigned short random[3];
    int64_t now, job_ms;
    int machine_count, slot_count, waiting, running;
    double failure_rate; /* on sound machines */
    bool is_pinned;
    struct machine machines[MOST_MACHINES];
    VEC(uint64_t) answers; /* a question, then its answer */
};

static int below(struct world *world, int limit)
{
    return (int)(nrand48(world->random) % limit);
}

static void ask(void *context, uint64_t question, struct classad *job, const char *except)
{
    (void)job;
    struct world *world = context;
    VEC_PUSH(&world->answers, question);
    VEC_PUSH(&world->answers, !world->is_pinned && (int)(strlen(except) + 1) / 2 < world->machine_count);
}

static void report(void *context, const struct msg_suspicion *suspicion)
{
    ((struct world *)context)->machines[*suspicion->machine - 'a'].convictions += suspicion->is_conclusive;
}

static void resume(void *context, const char *machine)
{
    ((struct world *)context)->machines[*machine - 'a'].is_refused = false;
}

static struct world *world_new(int seed, int machines, int jobs)
{
    static const struct suspect_hooks hooks = {ask, report, resume};
    struct world *world = NEW(struct world);
    *world = (struct world){
        .random = {1, (unsigned short)seed, 3}, .now = 1, .machine_count = machines, .waiting = jobs};
    world->slot_count = 1 + below(world, 5);
    world->job_ms = 200 + below(world, 3000);
    for (int i = 0; i < machines; i++)
        world->machines[i].name[0] = (char)('a' + i);
    world->suspects = suspects_new(&hooks, world);
    suspects_set_rules(world->suspects, (struct suspect_rules){5, 10000, PROBE_MS});
    return world;
}

static void world_free(struct world *world)
{
    for (int i = 0; i < world->machine_count; i++)
        for (int j = 0; j < world->slot_count; j++)
            trial_end(world->suspects, &world->machines[i].slots[j].trial);
    suspects_free(world->suspects);
    VEC_RELEASE(&world->answers);
    free(world);
}

static void attend(struct world *world, struct machine *machine, struct slot *slot)
{
    if (slot->ends_at && slot->ends_at <= world->now) {
        if (slot->fails)
            trial_fail(world->suspects, &slot->trial, NULL, "failed", world->now);
        else
            trial_succeed(world->suspects, &slot->trial);
        trial_end(world->suspects, &slot->trial);
        machine->failures += slot->fails;
        machine->successes += !slot->fails;
        slot->ends_at = 0;
        world->running--;
    }
    if (slot->ends_at || !world->waiting || machine->is_unavailable || machine->is_refused)
        return;
    machine->is_refused = !suspects_admit(world->suspects, FAMILY, machine->name);
    if (machine->is_refused)
        return;
    world->waiting--;
    world->running++;
    slot->fails = machine->is_hole || erand48(world->random) < world->failure_rate;
    slot->ends_at = world->now + (slot->fails ? 1 + below(world, 100) : world->job_ms + below(world, 200));
    trial_begin(world->suspects, &slot->trial, FAMILY, machine->name);
    trial_execute(world->suspects, &slot->trial, world->now);
}

/* Until then, or until the jobs are done. */
static void run(struct world *world, int64_t until)
{
    for (; world->now < until && (world->waiting || world->running); world->now += TICK_MS) {
        for (size_t i = 0; i < world->answers.count; i += 2)
            suspects_answer(world->suspects, world->answers.items[i], world->answers.items[i + 1]);
        world->answers.count = 0;
        if (suspects_next_at(world->suspects) <= world->now)
            suspects_run(world->suspects, world->now);
        int first = below(world, world->machine_count);
        for (int i = 0; i < world->machine_count * world->slot_count; i++) {
            struct machine *machine = &world->machines[(first + i) % world->machine_count];
            attend(world, machine, &machine->slots[i / world->machine_count]);
        }
    }
}

static int convictions(const struct world *world)
{
    int sum = 0;
    for (int i = 0; i < world->machine_count; i++)
        sum += world->machines[i].convictions;
    return sum;
}

static void a_hole_takes_five_jobs_and_only_holes_are_convicted(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        int machines = 2 + seed % (MOST_MACHINES - 1);
        struct world *world = world_new(seed, machines, 100000);
        int holes = 1 + below(world, machines - 1);
        if (seed % 4 == 0)
            world->job_ms = 30000; /* a sibling succeeds by lasting, long before it ends */
        for (int i = 0; i < holes; i++)
            world->machines[i].is_hole = true;
        run(world, PROBE_MS);
        for (int i = 0; i < machines; i++) {
            assert_int_equal(world->machines[i].failures, i < holes ? 5 : 0);
            assert_int_equal(world->machines[i].convictions, i < holes);
        }
        world_free(world);
    }
}

static void a_wide_hole_takes_only_its_first_wave(void **state)
{
    (void)state;
    struct world *world = world_new(1, 2, 100000);
    world->slot_count = MOST_SLOTS;
    world->machines[0].is_hole = true;
    run(world, PROBE_MS);
    assert_int_equal(world->machines[0].failures, MOST_SLOTS);
    assert_int_equal(world->machines[0].convictions, 1);
    world_free(world);
}

static void probes_are_single_jobs_and_back_off_until_the_repair(void **state)
{
    (void)state;
    struct world *world = world_new(2, 2, 100000);
    struct machine *hole = &world->machines[0];
    hole->is_hole = true;
    for (int probes = 0; probes < 3; probes++) {
        run(world, (int64_t)PROBE_MS * ((2 << probes) - 1));
        assert_int_equal(hole->failures, 5 + probes);
        assert_int_equal(hole->convictions, 1 + probes);
    }
    hole->is_hole = false;
    run(world, INT64_C(8) * PROBE_MS);
    assert_true(hole->successes > 10);
    assert_false(suspects_exist(world->suspects));
    world_free(world);
}

static void jobs_that_fail_everywhere_convict_nobody_and_are_hardly_slowed(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        struct world *world = world_new(seed, 1 + seed % MOST_MACHINES, 200);
        world->failure_rate = 1;
        run(world, 200 * 100 / (world->machine_count * world->slot_count) + 1000);
        assert_int_equal(world->waiting + convictions(world), 0);
        world_free(world);
    }
}

static void a_family_does_not_wait_long_for_machines_that_stay_busy(void **state)
{
    (void)state;
    struct world *world = world_new(3, 2, 100);
    world->failure_rate = 1;
    world->machines[1].is_unavailable = true;
    run(world, 9000);
    assert_int_equal(world->machines[0].failures, 5);
    run(world, 65000);
    assert_int_equal(world->waiting + convictions(world), 0);
    world_free(world);
}

static void pinned_jobs_convict_nobody(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        struct world *world = world_new(seed, 2, 300);
        world->is_pinned = world->machines[0].is_hole = true;
        run(world, PROBE_MS);
        assert_int_equal(world->waiting + convictions(world), 0);
        world_free(world);
    }
}

/* Five failures in a row befall a machine dozens of times in each of these runs. */
static void chance_failures_seldom_convict(void **state)
{
    (void)state;
    int unlucky_runs = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        struct world *world = world_new(seed, 4, 3000);
        world->failure_rate = 0.3;
        world->job_ms = 300;
        run(world, INT64_MAX);
        unlucky_runs += convictions(world) > 0;
        world_free(world);
    }
    assert_in_range(unlucky_runs, 0, SEEDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hole_takes_five_jobs_and_only_holes_are_convicted),
        cmocka_unit_test(a_wide_hole_takes_only_its_first_wave),
        cmocka_unit_test(probes_are_single_jobs_and_back_off_until_the_repair),
        cmocka_unit_test(jobs_that_fail_everywhere_convict_nobody_and_are_hardly_slowed),
        cmocka_unit_test(a_family_does_not_wait_long_for_machines_that_stay_busy),
        cmocka_unit_test(pinned_jobs_convict_nobody),
        cmocka_unit_test(chance_failures_seldom_convict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

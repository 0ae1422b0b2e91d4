/* Gathering room for wide jobs, and evicting for those that a machine prefers. */
#include "unit/manager/world.h"

enum {
    HOUR_MS = 3600 * 1000
};

static const char *const by_worth = "Rank = TARGET.Worth";

/* Starts the jobs of a new class, and returns the first of their claims. */
static struct test_grant start(struct world *world, const char *submitter, uint64_t idle, const char *more)
{
    allow_reservations(world, HOUR_MS);
    add_class(world, submitter, idle, more);
    assert_true(run_and_start(world) > 0);
    return world->grants.items[0];
}

/* Ends a claim that is like this one, on the same slot. */
static void end_sibling(struct test_grant claim, const char *name)
{
    (void)snprintf(claim.claim, sizeof claim.claim, "%s", name);
    end_claim(&claim);
}

static void room_is_kept_until_the_wide_job_fits(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 6, "");
    struct test_grant narrow = start(world, "ann", 999, "");
    struct test_class *wide = add_class(world, "bob", 1, "RequestCpus = 3");
    run(world);
    assert_int_equal(world->recalls.count, 6);
    assert_int_equal(world->evictions.count, 0);
    end_sibling(narrow, "slot1_1");
    end_sibling(narrow, "slot1_2");
    assert_int_equal(run_after(world, 100), 0);
    end_sibling(narrow, "slot1_3");
    end_sibling(narrow, "slot1_4");
    assert_int_equal(run_after(world, 100), 2);
    assert_int_equal(grants_of(world, wide, NULL), 1);
}

static void only_what_the_job_needs_is_kept(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 8, "");
    start(world, "ann", 3, "RequestMemory = 2000");
    struct test_class *large = add_class(world, "bob", 1, "RequestMemory = 5000");
    run(world);
    add_class(world, "cy", 1, "RequestMemory = 100");
    struct test_class *weightless = add_class(world, "cy", 9, "RequestMemory = 0");
    assert_int_equal(run_after(world, 100), 4);
    assert_int_equal(grants_of(world, weightless, NULL), 4);
    set_idle(world, large, 0);
    assert_int_equal(run(world), 1);
}

static void nothing_is_kept_for_a_job_that_cannot_run_or_is_not_due(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 4, "Start = TARGET.Unwelcome =!= true");
    struct test_grant narrow = start(world, "ann", 999, "");
    add_static(world, 6, "Start = TARGET.RequestCpus == 1");
    set_idle(world, narrow.class, 0);
    start(world, "rich", 6, "");
    set_idle(world, narrow.class, 999);
    add_class(world, "rich", 1, "RequestCpus = 4");
    add_class(world, "bob", 1, "RequestCpus = 5");
    add_class(world, "bob", 1, "RequestCpus = 4; RequestMemory = 4001");
    add_class(world, "bob", 1, "RequestCpus = 4; Requirements = false");
    add_class(world, "bob", 1, "RequestCpus = 4; Unwelcome = true");
    for (int i = 0; i < 30; i++) {
        run_after(world, 1000);
        VEC_FOREACH (machine, &world->recalled_at)
            assert_ptr_not_equal(*machine, narrow.machine);
    }
    end_claim(&narrow);
    assert_int_equal(run(world), 1);
}

static int seconds_until_a_grant(struct world *world)
{
    int seconds = 1;
    while (!run_after(world, 1000))
        assert_in_range(++seconds, 1, 100);
    return seconds;
}

static void gathering_in_vain_lapses_and_tries_again_for_longer(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 4, "");
    start(world, "ann", 3, "");
    add_class(world, "bob", 1, "RequestCpus = 4");
    run(world);
    struct test_class *narrow = add_class(world, "ann", 0, "");
    for (int wait = 5; wait <= 40; wait *= 2) {
        set_idle(world, narrow, 1);
        assert_int_equal(seconds_until_a_grant(world), wait);
        struct test_grant grant = world->grants.items[0];
        settle(world, &grant);
        start_job(world, &grant);
        end_claim(&grant);
        run_after(world, wait * 1000);
    }
    allow_reservations(world, 7000);
    set_idle(world, narrow, 1);
    assert_int_equal(seconds_until_a_grant(world), 7);
}

static void a_wide_job_overtakes_its_owners_older_jobs_only_after_a_wait(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 4, "");
    struct test_grant narrow = start(world, "ann", 999, "");
    struct test_class *wide = add_class(world, "ann", 1, "RequestCpus = 2");
    add_class(world, "ann", 1, "RequestMemory = 200");
    run(world);
    run_after(world, 9000);
    assert_int_equal(world->recalls.count, 0);
    run_after(world, 1000);
    assert_int_equal(world->recalls.count, 4);
    end_sibling(narrow, "slot1_1");
    end_sibling(narrow, "slot1_2");
    assert_int_equal(run(world), 1);
    assert_int_equal(grants_of(world, wide, NULL), 1);
}

static void a_static_slot_is_kept_for_the_job_that_evicts(void **state)
{
    struct world *world = *state;
    add_static(world, 1, by_worth);
    struct test_grant guest = start(world, "ann", 9, "Worth = 1");
    add_class(world, "bob", 9, "Worth = 1");
    run(world);
    assert_int_equal(world->evictions.count, 0);
    struct test_class *host = add_class(world, "cy", 9, "Worth = 2");
    run(world);
    assert_int_equal(world->evictions.count, 1);
    for (int i = 0; i < 60; i++) {
        run_after(world, 1000);
        assert_int_equal(world->recalls.count, 0);
    }
    end_claim(&guest);
    run_and_start(world);
    assert_int_equal(grants_of(world, host, NULL), 1);
    run_after(world, 5000);
    assert_int_equal(world->recalls.count, 0);
}

static void a_claim_may_be_recalled_and_evicted_in_one_run(void **state)
{
    struct world *world = *state;
    add_static(world, 1, by_worth);
    start(world, "ann", 1, "Worth = 1");
    add_class(world, "bob", 1, "Worth = 2");
    run(world);
    assert_int_equal(world->recalls.count, 2);
    assert_int_equal(world->evictions.count, 1);
}

static void the_fewest_and_lowest_ranked_are_evicted(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 6, by_worth);
    start(world, "ann", 2, "Worth = 2");
    struct test_grant least = start(world, "ann", 2, "Worth = 1");
    start(world, "ann", 1, "Worth = 9");
    add_class(world, "bob", 1, "Worth = 5; RequestCpus = 6");
    struct test_class *host = add_class(world, "cy", 1, "Worth = 5; RequestCpus = 3");
    run(world);
    assert_int_equal(world->evictions.count, 2);
    assert_true(strings_contain(&world->evictions, "slot1_3") &&
                strings_contain(&world->evictions, "slot1_4"));
    set_idle(world, least.class, 2);
    end_sibling(least, "slot1_3");
    assert_int_equal(run_after(world, 100), 0);
    end_sibling(least, "slot1_4");
    assert_int_equal(run_after(world, 100), 1);
    assert_int_equal(grants_of(world, host, NULL), 1);
}

static void evictions_that_nobody_waits_for_are_called_off(void **state)
{
    struct world *world = *state;
    add_partitionable(world, 8, by_worth);
    start(world, "ann", 8, "Worth = 1");
    struct test_class *host = add_class(world, "ann", 5, "Worth = 2");
    run(world);
    assert_int_equal(world->evictions.count, 5);
    const uint64_t left[] = {3, 0};
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        uint64_t spared = host->idle - left[i];
        set_idle(world, host, left[i]);
        run(world);
        assert_int_equal(world->recalls.count, spared);
        assert_int_equal(world->evictions.count, 0);
    }
}

static void the_jobs_rank_chooses_where_it_evicts(void **state)
{
    struct world *world = *state;
    add_static(world, 5, by_worth);
    start(world, "ann", 5, "Worth = 1");
    matchmaker_set_policy(world->matchmaker, &(struct match_policy){.preempts = false});
    add_class(world, "bob", 1, "Worth = 2; Rank = TARGET.SlotID == 4");
    run(world);
    assert_int_equal(world->evictions.count, 0);
    allow_reservations(world, 0);
    run_after(world, 100);
    assert_int_equal(world->evictions.count, 1);
    assert_string_equal(world->evictions.items[0], "slot4");
}

/* A pool in which claims are reused until they are recalled, and jobs take up to "longest" seconds. */
struct stream {
    struct world *world;
    unsigned seed, longest;
    VEC(struct running {
        struct test_grant grant;
        int64_t ends_at;
        bool is_recalled;
    })
    claims;
};

static unsigned draw(struct stream *stream, unsigned choices)
{
    return (unsigned)rand_r(&stream->seed) / 16 % choices;
}

static void take_recalls(struct stream *stream)
{
    const struct world *world = stream->world;
    for (size_t i = 0; i < world->recalls.count; i++)
        VEC_FOREACH (claim, &stream->claims)
            if (claim->grant.machine == world->recalled_at.items[i] &&
                text_equal(claim->grant.claim, world->recalls.items[i]))
                claim->is_recalled = true;
}

static void pass_a_second(struct stream *stream)
{
    struct world *world = stream->world;
    world->now += 1000;
    for (size_t i = stream->claims.count; i--;) {
        struct running *claim = &stream->claims.items[i];
        if (claim->ends_at > world->now)
            continue;
        claim->ends_at = world->now + 1000 * (int64_t)draw(stream, stream->longest);
        if (claim->is_recalled || !claim->grant.class->idle) {
            end_claim(&claim->grant);
            VEC_SWAP_REMOVE(&stream->claims, i);
        }
    }
    run_and_start(world);
    VEC_FOREACH (grant, &world->grants) {
        const struct classad *slot = strmap_get(&grant->machine->ads, grant->slot);
        assert_true(classad_get_int(slot, ATTR("Cpus"), -1) >= 0 &&
                    classad_get_int(slot, ATTR("Memory"), -1) >= 0);
        VEC_PUSH(&stream->claims,
                 (struct running){*grant, world->now + 1000 * (int64_t)draw(stream, stream->longest), false});
    }
    take_recalls(stream);
    assert_int_equal(world->evictions.count, 0);
}

static void no_stream_of_narrow_jobs_starves_a_wide_one(void **state)
{
    for (unsigned seed = 1; seed <= 60; seed++) {
        world_set_up(state);
        struct stream stream = {.world = *state, .seed = seed};
        struct world *world = stream.world;
        stream.longest = 1U << draw(&stream, 9);
        world->budget = draw(&stream, 2) ? 1 + draw(&stream, 9) : 4096;
        allow_reservations(world, 24 * HOUR_MS);
        add_partitionable(world, 8, "");
        for (unsigned more = draw(&stream, 4); more; more--)
            add_partitionable(world, 2 + (int)draw(&stream, 12), "");
        for (unsigned users = 1 + draw(&stream, 3); users; users--)
            add_class(world, (char[]){(char)('a' + users), 0}, 1000000,
                      users == 2 ? "RequestMemory = 900" : "");
        pass_a_second(&stream);
        struct test_class *wide = add_class(world, draw(&stream, 2) ? "b" : "z", 1,
                                            draw(&stream, 2) ? "RequestCpus = 8" : "RequestMemory = 7950");
        for (unsigned seconds = 0; wide->idle; seconds++) {
            if (seconds > 60 + 12 * stream.longest)
                fail_msg("the wide job starves with seed %u", seed);
            pass_a_second(&stream);
        }
        VEC_RELEASE(&stream.claims);
        world_tear_down(state);
    }
}

/* An evicted job takes a few seconds to go; no other ever ends. */
static void take_evictions(struct stream *stream, int64_t best_worth)
{
    const struct world *world = stream->world;
    for (size_t i = 0; i < world->recalls.count; i++) {
        VEC_FOREACH (claim, &stream->claims) {
            if (claim->grant.machine != world->recalled_at.items[i] ||
                !text_equal(claim->grant.claim, world->recalls.items[i]) ||
                !strings_contain(&world->evictions, claim->grant.claim))
                continue;
            assert_true(request_of(&claim->grant, "Worth") < best_worth);
            claim->ends_at = world->now + 1000 * (int64_t)draw(stream, 5);
        }
    }
}

/* Returns how many jobs were evicted. */
static size_t pass_a_second_of_preemption(struct stream *stream)
{
    struct world *world = stream->world;
    size_t evicted = 0;
    world->now += 1000;
    for (size_t i = stream->claims.count; i--;) {
        const struct running *claim = &stream->claims.items[i];
        if (claim->ends_at > world->now)
            continue;
        evicted++;
        set_idle(world, claim->grant.class, claim->grant.class->idle + 1);
        end_claim(&claim->grant);
        VEC_SWAP_REMOVE(&stream->claims, i);
    }
    int64_t best_worth = -1;
    VEC_FOREACH (class, &world->classes)
        if ((*class)->idle)
            best_worth = MAX(best_worth, classad_get_int((*class)->ad, ATTR("Worth"), 0));
    run_and_start(world);
    VEC_FOREACH (grant, &world->grants)
        VEC_PUSH(&stream->claims, (struct running){*grant, INT64_MAX, false});
    take_evictions(stream, best_worth);
    return evicted;
}

static void assert_nobody_could_preempt(const struct stream *stream)
{
    VEC_FOREACH (class, &stream->world->classes) {
        int64_t cores = classad_get_int((*class)->ad, ATTR("RequestCpus"), 0);
        VEC_FOREACH (claim, &stream->claims)
            assert_false((*class)->idle && request_of(&claim->grant, "RequestCpus") >= cores &&
                         request_of(&claim->grant, "Worth") <
                             classad_get_int((*class)->ad, ATTR("Worth"), 0));
    }
}

static void preemption_comes_to_rest_with_the_preferred_jobs_running(void **state)
{
    size_t evicted = 0;
    for (unsigned seed = 1; seed <= 40; seed++) {
        world_set_up(state);
        struct stream stream = {.world = *state, .seed = seed};
        struct world *world = stream.world;
        world->budget = draw(&stream, 2) ? 1 + draw(&stream, 9) : 4096;
        allow_reservations(world, HOUR_MS);
        (seed % 3 ? add_partitionable : add_static)(world, 2 + (int)draw(&stream, 14), by_worth);
        for (unsigned second = 0; second < 200; second++) {
            if (second < 40 && !draw(&stream, 4)) {
                AUTO_FREE char *more =
                    xasprintf("Worth = %u; RequestCpus = %u", draw(&stream, 5), 1 + draw(&stream, 3));
                add_class(world, (char[]){(char)('a' + draw(&stream, 3)), 0}, 1 + draw(&stream, 6), more);
            }
            if (second < 40 && world->classes.count && !draw(&stream, 6))
                set_idle(world, world->classes.items[draw(&stream, (unsigned)world->classes.count)], 0);
            size_t now_evicted = pass_a_second_of_preemption(&stream);
            assert_true(second < 120 || !now_evicted);
            evicted += now_evicted;
        }
        assert_nobody_could_preempt(&stream);
        VEC_RELEASE(&stream.claims);
        world_tear_down(state);
    }
    assert_true(evicted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(room_is_kept_until_the_wide_job_fits),
        WORLD_TEST(only_what_the_job_needs_is_kept),
        WORLD_TEST(nothing_is_kept_for_a_job_that_cannot_run_or_is_not_due),
        WORLD_TEST(gathering_in_vain_lapses_and_tries_again_for_longer),
        WORLD_TEST(a_wide_job_overtakes_its_owners_older_jobs_only_after_a_wait),
        WORLD_TEST(a_static_slot_is_kept_for_the_job_that_evicts),
        WORLD_TEST(a_claim_may_be_recalled_and_evicted_in_one_run),
        WORLD_TEST(the_fewest_and_lowest_ranked_are_evicted),
        WORLD_TEST(evictions_that_nobody_waits_for_are_called_off),
        WORLD_TEST(the_jobs_rank_chooses_where_it_evicts),
        cmocka_unit_test(no_stream_of_narrow_jobs_starves_a_wide_one),
        cmocka_unit_test(preemption_comes_to_rest_with_the_preferred_jobs_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

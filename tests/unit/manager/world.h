/* world.h: machines and an access point that answer the matchmaker as the real daemons do, at a test's pace.
 */
#pragma once

#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "classad/eval.h"
#include "manager/match/accounting.h"
#include "unit/unit.h"

enum {
    RECHECK_MS = 5000
};

struct test_machine {
    struct machine *machine; /* NULL once removed */
    struct strmap ads;       /* by slot name */
    unsigned carved;
};

struct test_class {
    uint64_t id, idle;
    int64_t priority;
    char submitter[32];
    struct classad *ad;
};

struct test_grant {
    uint64_t id;
    struct test_machine *machine;
    struct test_class *class;
    char slot[32], claim[48], limits[48];
};

struct world {
    struct matchmaker *matchmaker;
    struct access_point *access;
    int64_t now, next_at, budget;
    VEC(struct test_machine *) machines;
    VEC(struct test_class *) classes;
    VEC(struct test_grant) grants;          /* of the last run */
    struct strings recalls, evictions;      /* likewise, the names of slots */
    VEC(struct test_machine *) recalled_at; /* of each of the recalls */
};

static inline struct classad *ad_of(const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    AUTO_STRINGS struct strings definitions = {0};
    strings_split(&definitions, buffer_text(&text), ";");
    struct classad *ad = classad_new(NULL);
    VEC_FOREACH (definition, &definitions) {
        char *value = strchr(*definition, '=');
        *value++ = '\0';
        struct error err;
        if (!classad_set_parsed(ad, attr_of(text_trim(*definition)), value, &err))
            fail_msg("%s", err.text);
    }
    return ad;
}

static inline int world_set_up(void **state)
{
    struct world *world = *state = NEW(struct world);
    world->matchmaker = matchmaker_new(&(struct match_policy){.recheck_ms = RECHECK_MS}, 1);
    world->access = access_point_add(world->matchmaker, "ap", "<127.0.0.1:1>");
    world->now = 1000;
    world->budget = 4096;
    return 0;
}

static inline int world_tear_down(void **state)
{
    struct world *world = *state;
    VEC_FOREACH (machine, &world->machines) {
        if ((*machine)->machine)
            machine_remove((*machine)->machine);
        struct classad *ad;
        for (size_t at = 0; (ad = strmap_next(&(*machine)->ads, &at, NULL));)
            classad_unref(ad);
        strmap_release(&(*machine)->ads);
        free(*machine);
    }
    access_point_remove(world->access);
    matchmaker_free(world->matchmaker);
    VEC_FOREACH (class, &world->classes) {
        classad_unref((*class)->ad);
        free(*class);
    }
    VEC_RELEASE(&world->machines);
    VEC_RELEASE(&world->classes);
    VEC_RELEASE(&world->grants);
    strings_release(&world->recalls);
    strings_release(&world->evictions);
    VEC_RELEASE(&world->recalled_at);
    free(world);
    return 0;
}

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, world_set_up, world_tear_down)

static inline void set_pool_ranks(struct world *world, const char *pre, const char *post)
{
    struct error err;
    AUTO_EXPR struct expr *before = pre ? expr_parse(pre, CLASSAD_OLD, &err) : NULL;
    AUTO_EXPR struct expr *after = post ? expr_parse(post, CLASSAD_OLD, &err) : NULL;
    matchmaker_set_policy(
        world->matchmaker,
        &(struct match_policy){.pre_job_rank = before, .post_job_rank = after, .recheck_ms = RECHECK_MS});
}

/* Until then nothing is reserved or evicted. */
static inline void allow_reservations(struct world *world, int64_t longest_ms)
{
    matchmaker_set_policy(
        world->matchmaker,
        &(struct match_policy){.recheck_ms = RECHECK_MS, .reservation_ms = longest_ms, .preempts = true});
}

/* Lines of configuration. Past usage counts only if they say so. */
static inline void configure(struct world *world, const char *settings)
{
    struct error err;
    AUTO_FREE char *text = xasprintf("PRIORITY_HALFLIFE = 0\n%s\n", settings);
    CLEANUP(config_free) struct config *config = config_parse("COLLECTOR", text, &err);
    AUTO_STRINGS struct strings warnings = {0};
    if (!config || !config_validate(config, &warnings, &err))
        fail_msg("%s", err.text);
    matchmaker_set_clock(world->matchmaker, world->now, world->now);
    matchmaker_set_rules(world->matchmaker, sharing_rules_read(config, &warnings));
    if (warnings.count)
        fail_msg("%s", warnings.items[0]);
}

static inline void edit_account(struct world *world, enum account_action action, const char *name,
                                const char *value)
{
    struct error err;
    if (!accounting_edit(world->matchmaker, &(struct msg_account_edit){action, name, value, 0}, &err))
        fail_msg("%s", err.text);
}

static inline struct test_machine *add_machine_serving(struct world *world, const char *user)
{
    struct test_machine *machine = NEW(struct test_machine);
    machine->machine = machine_add(world->matchmaker, machine, user);
    VEC_PUSH(&world->machines, machine);
    return machine;
}

static inline struct test_machine *add_machine(struct world *world)
{
    return add_machine_serving(world, NULL);
}

/* Takes the changes, or the whole ad of a new slot. */
static inline void change_slot(struct test_machine *machine, const char *name, struct classad *changes)
{
    struct classad *ad = strmap_get(&machine->ads, name);
    if (!ad)
        strmap_put(&machine->ads, name, ad = classad_new(NULL));
    classad_update(ad, changes);
    classad_unref(changes);
    machine_put_slot(machine->machine, name, "", ad);
}

/* A machine with one partitionable slot, "slot1", and 1000 MB to each core. */
static inline struct test_machine *add_partitionable(struct world *world, int cores, const char *more)
{
    struct test_machine *machine = add_machine(world);
    change_slot(machine, "slot1",
                ad_of("PartitionableSlot = true; State = \"Unclaimed\"; Requirements = Start; Start = true;"
                      "Cpus = %d; TotalCpus = %d; TotalSlotCpus = TotalCpus; Memory = %d;"
                      " MachineResources = \"Cpus Memory\";"
                      "ConsumptionCpus = TARGET.RequestCpus; ConsumptionMemory = TARGET.RequestMemory; %s",
                      cores, cores, cores * 1000, more));
    return machine;
}

static inline struct test_machine *add_static(struct world *world, int slots, const char *more)
{
    struct test_machine *machine = add_machine(world);
    for (int id = 1; id <= slots; id++) {
        AUTO_FREE char *name = xasprintf("slot%d", id);
        change_slot(machine, name,
                    ad_of("State = \"Unclaimed\"; Requirements = Start; Start = true; SlotID = %d; Cpus = 1;"
                          "TotalCpus = %d; Memory = 1000; %s",
                          id, slots, more));
    }
    return machine;
}

static inline void set_idle(struct world *world, struct test_class *class, uint64_t idle)
{
    class->idle = idle;
    struct msg_class_demand demand = {class->id, idle, class->priority, {(int32_t) class->id, 0}};
    assert_true(access_point_demand(world->access, &demand));
}

static inline struct test_class *add_class(struct world *world, const char *submitter, uint64_t idle,
                                           const char *more)
{
    struct test_class *class = NEW(struct test_class);
    VEC_PUSH(&world->classes, class);
    class->id = world->classes.count;
    (void)snprintf(class->submitter, sizeof class->submitter, "%s", submitter);
    class->ad = ad_of("RequestCpus = 1; RequestMemory = 100; Requirements = true; %s", more);
    access_point_define(world->access, &(struct msg_class_define){class->id, submitter, class->ad});
    set_idle(world, class, idle);
    return class;
}

/* Runs the matchmaker until it has no more to do. Returns the number of grants. */
static inline size_t run(struct world *world)
{
    world->grants.count = 0;
    strings_release(&world->recalls);
    strings_release(&world->evictions);
    world->recalls = world->evictions = (struct strings){0};
    world->recalled_at.count = 0;
    struct round round;
    do {
        round = matchmaker_run(world->matchmaker, world->now, world->budget);
        for (const struct decision *it = round.decisions; round.count--; it++) {
            if (it->message.type == MSG_RECALL) {
                /* Reads the borrowed text, which must outlive the run. */
                assert_int_equal(strspn(it->message.recall.job, "0123456789."),
                                 strlen(it->message.recall.job));
                strings_add(&world->recalls, it->message.recall.slot);
                VEC_PUSH(&world->recalled_at, it->owner);
                if (it->message.recall.cause != RECALL_AFTER_JOB)
                    strings_add(&world->evictions, it->message.recall.slot);
                continue;
            }
            const struct msg_grant *made = &it->message.grant;
            struct test_grant grant = {made->grant, it->owner, world->classes.items[made->class_id - 1]};
            (void)snprintf(grant.slot, sizeof grant.slot, "%s", made->slot);
            if (made->terms)
                (void)snprintf(grant.limits, sizeof grant.limits, "%s",
                               classad_get_string(made->terms, ATTR("ClaimLimits"), ""));
            VEC_PUSH(&world->grants, grant);
        }
    } while (round.is_unfinished);
    world->next_at = round.next_at;
    return world->grants.count;
}

static inline size_t run_after(struct world *world, int64_t ms)
{
    world->now += ms;
    return run(world);
}

static inline void add_to_slot(struct test_machine *machine, const char *name, int64_t cores, int64_t memory)
{
    struct classad *ad = strmap_get(&machine->ads, name);
    classad_set_int(ad, ATTR("Cpus"), classad_get_int(ad, ATTR("Cpus"), 0) + cores);
    classad_set_int(ad, ATTR("Memory"), classad_get_int(ad, ATTR("Memory"), 0) + memory);
    machine_put_slot(machine->machine, name, "", ad);
}

static inline bool is_partitionable(const struct test_grant *grant)
{
    return classad_has(strmap_get(&grant->machine->ads, grant->slot), ATTR("PartitionableSlot"));
}

static inline int64_t request_of(const struct test_grant *grant, const char *attr)
{
    return classad_get_int(grant->class->ad, attr_of(attr), 0);
}

/* The machine's part: it claims the slot, advertises it and settles. */
static inline void settle(struct world *world, struct test_grant *grant)
{
    struct test_machine *machine = grant->machine;
    AUTO_AD struct classad *claim = classad_new(NULL);
    classad_set_string(claim, ATTR("State"), "Claimed");
    classad_set_string(claim, ATTR("Submitter"), grant->class->submitter);
    classad_set_string(claim, ATTR("RemoteScheddName"), "ap");
    classad_set_string(claim, ATTR("ClaimLimits"), grant->limits);
    classad_set_int(claim, ATTR("ClaimClassId"), (int64_t)grant->class->id);
    struct classad *slot = strmap_get(&machine->ads, grant->slot);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    classad_set_string(claim, ATTR("JobId"), "1.0");
    classad_set_real(claim, ATTR("CurrentRank"),
                     value_to_real(eval_attr(evaluator, ATTR("Rank"), slot, grant->class->ad), 0));
    if (is_partitionable(grant)) {
        classad_set_parent(claim, slot);
        (void)snprintf(grant->claim, sizeof grant->claim, "%s_%u", grant->slot, ++machine->carved);
        classad_set_int(claim, ATTR("Cpus"), request_of(grant, "RequestCpus"));
        classad_set_int(claim, ATTR("Memory"), request_of(grant, "RequestMemory"));
        add_to_slot(machine, grant->slot, -request_of(grant, "RequestCpus"),
                    -request_of(grant, "RequestMemory"));
        machine_put_slot(machine->machine, grant->claim, grant->slot, claim);
    } else {
        memcpy(grant->claim, grant->slot, sizeof grant->slot);
        change_slot(machine, grant->slot, TAKE(claim));
    }
    machine_settled(machine->machine, grant->id, true, world->now);
}

/* The access point's part: it starts a job on the claim. */
static inline void start_job(struct world *world, const struct test_grant *grant)
{
    set_idle(world, grant->class, grant->class->idle - (grant->class->idle > 0));
    access_point_saw_grant(world->access, grant->id);
}

static inline void end_claim(const struct test_grant *grant)
{
    if (is_partitionable(grant)) {
        machine_drop_slot(grant->machine->machine, grant->claim);
        add_to_slot(grant->machine, grant->slot, request_of(grant, "RequestCpus"),
                    request_of(grant, "RequestMemory"));
    } else {
        classad_delete(strmap_get(&grant->machine->ads, grant->slot), ATTR("Submitter"));
        change_slot(grant->machine, grant->slot, ad_of("State = \"Unclaimed\""));
    }
}

static inline size_t run_and_start(struct world *world)
{
    run(world);
    VEC_FOREACH (grant, &world->grants) {
        settle(world, grant);
        start_job(world, grant);
    }
    return world->grants.count;
}

/* Of the last run. NULL stands for any. */
static inline size_t grants_of(const struct world *world, const struct test_class *class,
                               const struct test_machine *machine)
{
    size_t count = 0;
    VEC_FOREACH (grant, &world->grants)
        count += (!class || grant->class == class) && (!machine || grant->machine == machine);
    return count;
}

#include "manager/manager.h"

#include "base/clock.h"
#include "base/log.h"
#include "manager/bookkeeper.h"
#include "manager/caller.h"
#include "manager/enrolment.h"
#include "manager/relay.h"

enum {
    BUDGET_PER_RUN = 4096, /* about a millisecond */
    SHORTEST_TURN_MS = 5,
    LONGEST_TURN_MS = 40,
    GRANT_WINDOW = 64 * 1024, /* several for each machine, so that its messages travel together */
    LEISURE_MS_PER_MACHINE = 10,
    LONGEST_LEISURE_MS = 300 * 1000,
    LEISURE_STEPS = 64,
};

void manager_note_time(struct manager *manager)
{
    matchmaker_set_clock(manager->matchmaker, clock_steady_ms(), clock_wall_ms());
}

static void announce_significant(struct manager *manager)
{
    size_t count = matchmaker_significant(manager->matchmaker)->count;
    if (count == manager->significant_count)
        return;
    manager->significant_count = count;
    struct caller *access;
    for (size_t at = 0; (access = strmap_next(&manager->members[ROLE_ACCESS], &at, NULL));)
        caller_send_significant(access);
}

/* However large the pool, only so many machines a second report figures that drift, and not all at once. */
static uint64_t leisure_ms(size_t machines, uint64_t grant)
{
    uint64_t longest = MIN(machines * LEISURE_MS_PER_MACHINE, LONGEST_LEISURE_MS);
    return longest - longest / 2 * (grant % LEISURE_STEPS) / LEISURE_STEPS;
}

static void send_decision(const struct manager *manager, struct decision decision)
{
    if (decision.message.type == MSG_GRANT) {
        size_t machines = MAP_COUNT(&manager->members[ROLE_EXECUTE]);
        decision.message.grant.has_peers = machines > 1;
        decision.message.grant.leisure_ms = leisure_ms(machines, decision.message.grant.grant);
    }
    caller_send(decision.owner, &decision.message);
}

/* A long round takes turns with the rest of the loop, and gets about as much time as that has just taken. */
static void run_round(void *context)
{
    struct manager *manager = context;
    int64_t now = clock_steady_ms();
    int64_t waited_ms = manager->interrupted_at ? now - manager->interrupted_at : 0;
    int64_t deadline = now + MIN(MAX(waited_ms, SHORTEST_TURN_MS), LONGEST_TURN_MS);
    struct round round;
    do {
        round = matchmaker_run(manager->matchmaker, now, BUDGET_PER_RUN);
        for (size_t i = 0; i < round.count; i++)
            send_decision(manager, round.decisions[i]);
        now = clock_steady_ms();
    } while (round.is_unfinished && now < deadline);

    announce_significant(manager);
    bookkeeper_check(manager->bookkeeper);
    manager->interrupted_at = round.is_unfinished ? now : 0;
    if (round.next_at != INT64_MAX)
        alarm_within(manager->round, MAX(round.next_at - now, 0));
}

/* The policy is good even on failure. */
static bool read_policy(const struct config *config, struct match_policy *policy, struct error *err)
{
    const char *placement = config_string(config, KNOB_NEGOTIATOR_PLACEMENT);
    *policy = (struct match_policy){
        .pre_job_rank = config_expr(config, KNOB_NEGOTIATOR_PRE_JOB_RANK),
        .post_job_rank = config_expr(config, KNOB_NEGOTIATOR_POST_JOB_RANK),
        .recheck_ms = MIN(MAX(config_int(config, KNOB_NEGOTIATOR_INTERVAL), 1), INT32_MAX) * 1000,
        .reservation_ms = MIN(config_int(config, KNOB_NEGOTIATOR_MAX_RESERVATION_TIME), INT32_MAX) * 1000,
        .window = GRANT_WINDOW,
        .packs = text_equal_nocase(placement, "pack"),
        .preempts = config_bool(config, KNOB_NEGOTIATOR_CONSIDER_PREEMPTION),
    };
    if (policy->packs || !*placement || text_equal_nocase(placement, "spread"))
        return true;
    AUTO_FREE char *origin = config_origin(config, "NEGOTIATOR_PLACEMENT");
    return error_set(err, ERROR_INVALID, "%s: NEGOTIATOR_PLACEMENT must be spread or pack, not '%.100s'",
                     origin, placement);
}

static void configure_sharing(struct manager *manager)
{
    AUTO_STRINGS struct strings warnings = {0};
    manager_note_time(manager);
    matchmaker_set_rules(manager->matchmaker, sharing_rules_read(manager->service->config, &warnings));
    VEC_FOREACH (warning, &warnings)
        log_warning("%s", *warning);
    alarm_soon(manager->round);
}

static void order_quarantine(void *context, const char *machine, const char *reason)
{
    struct manager *manager = context;
    if (reason)
        log_warning("%s is %s", machine, reason);
    else
        log_info("%s is out of quarantine", machine);
    caller_send(strmap_get(&manager->members[ROLE_EXECUTE], machine), MSG(quarantine, reason));
}

static void check_quarantine(void *context)
{
    struct manager *manager = context;
    int64_t now = clock_steady_ms(), next_at = quarantine_run(manager->quarantine, now);
    if (next_at != INT64_MAX)
        alarm_within(manager->quarantine_check, next_at - now);
}

static void configure_quarantine(struct manager *manager)
{
    const struct config *config = manager->service->config;
    quarantine_set_rules(manager->quarantine,
                         (struct quarantine_rules){
                             .failures = config_int(config, KNOB_QUARANTINE_FAILURES),
                             .first_ms = 1000 * MIN(config_int(config, KNOB_QUARANTINE_TIME), INT32_MAX),
                             .largest_share = config_real(config, KNOB_QUARANTINE_MAX_SHARE),
                         });
    alarm_soon(manager->quarantine_check);
}

static bool advertise_self(struct manager *manager, const char *ad_type, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    service_describe(manager->service, ad_type, ad);
    struct msg_advertise message = {ad_type, manager->service->name, .parent = "", .replace = true, .ad = ad};
    return advertiser_put(manager->self, &message, err) != NULL;
}

/* The time in microseconds, which rises faster than any manager makes grants. */
static uint64_t first_grant_number(void)
{
    return (uint64_t)clock_wall_ms() * 1000;
}

static void release(void *daemon)
{
    struct manager *manager = daemon;
    bookkeeper_free(TAKE(manager->bookkeeper));
    while (!LIST_EMPTY(&manager->callers))
        caller_close(LIST_FIRST(&manager->callers));
    for (size_t role = 0; role < ROLE_COUNT; role++)
        strmap_release(&manager->members[role]);
    relay_free(manager->relay);
    alarm_free(manager->round);
    alarm_free(manager->quarantine_check);
    quarantine_free(manager->quarantine);
    matchmaker_free(manager->matchmaker);
    advertiser_free(manager->self);
    board_free(manager->board);
    registry_free(manager->registry);
    free(manager);
}

static void *start(struct service *service, struct error *err)
{
    struct match_policy policy;
    if (!read_policy(service->config, &policy, err))
        return NULL;
    struct manager *manager = NEW(struct manager);
    manager->service = service;
    manager->registry = registry_new();
    manager->board = board_new(manager->registry);
    manager->relay = relay_new(manager->members);
    manager->self = advertiser_new(manager->registry, ROLE_MANAGER, service->name);
    manager->matchmaker = matchmaker_new(&policy, first_grant_number());
    manager->round = alarm_new(service->loop, run_round, manager);
    manager->quarantine = quarantine_new(order_quarantine, manager);
    manager->quarantine_check = alarm_new(service->loop, check_quarantine, manager);
    configure_quarantine(manager);
    for (size_t role = 0; role < ROLE_COUNT; role++)
        manager->members[role].ignore_case = true;

    configure_sharing(manager);
    manager->bookkeeper = bookkeeper_new(manager, err);
    if (manager->bookkeeper && advertise_self(manager, "Collector", err) &&
        advertise_self(manager, "Negotiator", err) && callers_accept(manager, err))
        return manager;
    release(manager);
    return NULL;
}

static void reconfigure(void *daemon)
{
    struct manager *manager = daemon;
    struct match_policy policy;
    struct error err;
    if (!read_policy(manager->service->config, &policy, &err))
        log_warning("%s; jobs are spread", err.text);
    matchmaker_set_policy(manager->matchmaker, &policy);
    configure_sharing(manager);
    configure_quarantine(manager);
    struct caller *access;
    for (size_t at = 0; (access = strmap_next(&manager->members[ROLE_ACCESS], &at, NULL));)
        enrolment_send_revocation(manager, access);
    alarm_soon(manager->round);
}

const struct service_hooks manager_hooks = {.start = start, .reconfigure = reconfigure, .release = release};

/* state.h: the objects that the parts of the matchmaker share. Nothing outside this folder includes it.
 *
 * A slot is open while it could take a job. Open slots are in two journals: "changes", in the order in which
 * anything that matching reads last changed, and "moves", which also has them when their machine's load did.
 * Classes and rankings remember how far they have read, which is what makes cost follow change and not size.
 */
#pragma once

#include <sys/queue.h>

#include "classad/eval.h"
#include "manager/journal.h"
#include "manager/match/backoff.h"
#include "manager/match/ladder.h"
#include "manager/match/loads.h"
#include "manager/match/matchmaker.h"
#include "manager/match/reach.h"
#include "manager/match/shares.h"

enum {
    CLAIMS_PER_UNIT_OF_WORK = 8,
    NOTED_AMOUNTS = 6, /* the standard resources, and one more */
};

struct limit {
    char *name;
    size_t references;
    struct meter meter;
    size_t last_draw; /* where it was in the charge that last named it */
};

struct draw {
    struct limit *limit;
    double amount;
};

/* What one slot costs. It holds its submitter and limits. */
struct charge {
    struct submitter *submitter;
    double weight;
    char *limits; /* as the job names them; NULL if it names none */
    VEC(struct draw) draws;
};

/* The meters that can refuse a charge, limits first, each with what the charge takes of it. */
struct charge_cursor {
    struct meter *meter;
    double amount;
    size_t step;
    struct group *group;
};

struct roll {
    struct strmap present, absent; /* by name */
    TAILQ_HEAD(, absentee) by_deadline;
    size_t unheard;        /* of the absent: those whose claims are not known */
    struct strmap unsaved; /* names, as a set */
};

struct machine {
    struct matchmaker *matchmaker;
    uint64_t id;
    void *owner;
    char *name; /* NULL until it has reported all its slots */
    const char *serves;
    struct strmap slots, claims; /* by slot name; a claimed static slot is in both */
    LIST_HEAD(, grant) grants;
    int64_t total_cores, used_cores;
    struct load outside_load;
    int64_t scored_cores; /* what used_cores was when the score was worked out */
    double score;         /* among slots that all ranks leave tied, higher goes first */
};

struct resource {
    attr_id amount, consumption, total; /* Memory, ConsumptionMemory and TotalSlotMemory */
    int64_t promised;                   /* to grants that are not settled */
    int64_t awaited;                    /* by reservations that evict */
};

struct claims {
    struct claim **items;
    size_t count, capacity;
};

/* A static or a partitionable slot. */
struct slot {
    uint64_t id;
    char *name;
    struct machine *machine;
    struct classad *ad;
    struct classad *view; /* a copy of what matching reads in the ad, less what is promised */
    bool is_partitionable;
    VEC(struct resource) resources; /* only ever appended to */
    size_t unsettled_grants;
    double capacity;      /* its part in the size of the pool */
    struct claims claims; /* its own, or its dynamic slots', the oldest first */

    TAILQ_HEAD(, reservation) reservations; /* either one that gathers, or any that evict, the oldest first */
    int64_t lapsed_at, rests_until;         /* after gathering in vain */
    bool ranks_jobs;                        /* its Rank is not a constant */
    bool may_spare;

    uint64_t changed, moved; /* stamps in the two journals; 0 while it is not open */
    uint64_t followed;       /* the reaches' slot_version when they last followed it */
    size_t index;            /* in all_slots */
    bool read_the_clock;
    bool is_stale; /* the view lags behind the ad */
    TAILQ_ENTRY(slot) stale_link;
};

/* Why a slot was granted. */
struct choice {
    bool is_known, is_ranked; /* it is not ranked if no other open slot suited */
    float scores[LADDER_SCORES];
    size_t open_slots;
};

enum score {
    SCORE_PRE_JOB_RANK,
    SCORE_JOB_RANK,
    SCORE_POST_JOB_RANK,
    SCORE_MACHINE,
};

/* What a review reads of every claim in the pool comes first, and lies together. */
struct claim {
    struct slot *slot;
    bool is_recalled;
    int64_t amounts[NOTED_AMOUNTS]; /* of the slot's first resources, as in the ad */
    struct charge charge;

    char *name;
    struct classad *ad;
    int64_t cores;

    double rank;       /* the machine's, of its latest job; infinite until it has had one */
    double preference; /* PREEMPTION_RANK, while its eviction is planned */

    enum recall_cause cause;
    char *recalled_job;           /* its JobId at the time */
    struct job_class *awaited_by; /* while that class counts on the recall */
    int64_t awaited_until;
    struct charge expected; /* what that class would be charged in its place */
    unsigned impatience;    /* the class's, at the recall */
    TAILQ_ENTRY(claim) deadline_link;
    LIST_ENTRY(claim) awaited_link;
    struct choice choice;
    bool awaits_choice; /* it came while a grant was unsettled */
};

static inline void claims_release_at_exit(struct claims *claims)
{
    VEC_RELEASE(claims);
}
#define AUTO_CLAIMS CLEANUP(claims_release)

static inline struct claim **claims_end(const struct claims *claims)
{
    return claims->count ? claims->items + claims->count : claims->items;
}

/* The newest first. */
#define CLAIMS_FOREACH(each, slot)                                             \
    for (struct claim **each##_at = claims_end(&(slot)->claims), *each = NULL; \
         each##_at != (slot)->claims.items && (each = *--each##_at);)

struct access_point {
    struct matchmaker *matchmaker;
    uint64_t id;
    char *name, *address;
    struct intmap classes; /* by its own number for them */
};

/* A slot that could be reserved. */
struct prospect {
    struct ladder_key key;
    double preference; /* breaks the ties of the key's scores */
};

struct prospects {
    struct prospect *items;
    size_t count, capacity;
};

struct survey {
    bool preempts, gathers; /* what it still looks for */
    bool by_priority;       /* some submitter has more than its share beside this one */
    struct prospects to_preempt, to_gather;
};

/* A class's search for claims to recall. */
struct review {
    int64_t due_at;
    uint32_t heap_place;
    bool is_parked; /* nothing has changed since it last looked */
    LIST_ENTRY(job_class) parked_link;
    uint64_t seen_events;
    size_t next_slot, slots_left;
    int64_t work;
    bool recalls; /* it still looks for single claims */
    struct survey survey;

    LIST_HEAD(, claim) awaited;
    uint64_t awaited_count;
    unsigned impatience; /* how often in a row its recalls have brought nothing in time */
    uint64_t backups;    /* further claims to recall, on which it does not count */
};

struct job_class {
    struct place place;
    uint64_t id;
    struct access_point *access;
    uint64_t class_id;
    struct classad *ad;
    uint64_t idle, granted; /* grants that the access point has not seen yet stand against the idle jobs */
    LIST_HEAD(, grant) grants;

    struct charge need; /* as on the slot that was last priced */
    bool is_priced, computes_limits;
    struct meter *held_at, *keeps;
    bool could_be_admitted; /* were nothing in use where it is held */
    bool has_skipped;       /* a slot that cost too much */
    LIST_ENTRY(job_class) held_link, skipper_link;
    struct attr_set facts_read; /* such as SubmitterGroup: see terms.c */

    struct ranking *ranking;
    struct bookmark bookmark;
    bool read_the_clock;
    bool is_asleep; /* it wants slots, and no open one suits it */
    LIST_ENTRY(job_class) asleep_link;
    struct review review;

    LIST_HEAD(, reservation) gathering, evicting; /* the newest first */
    uint64_t reservation_count, evicting_count;
    int64_t unserved_since; /* its last grant, or when it began to wait */
    int64_t patience_ms, rests_until;
};

/* The grants that are on their way. */
struct window {
    uint64_t first_grant; /* older ones do not count */
    size_t used;
    int64_t moved_at;
};

struct matchmaker {
    struct match_policy policy;
    struct evaluator *evaluator;
    uint64_t last_id, next_grant;
    int64_t now, budget;
    uint64_t work;
    VEC(struct decision) decisions;
    VEC(struct classad *) lent_ads; /* which decisions may borrow */

    struct intmap machines, slots, classes, grants; /* by id */
    struct strmap access_points, rankings;
    struct ranking *last_ranking; /* kept, so that one job after another does not rank the pool each time */
    struct shares shares;
    struct backoffs backoffs;
    struct loads loads;

    struct strmap limits;
    double capacity;
    int64_t tick_at; /* when priorities next follow usage */
    struct roll roll;
    LIST_HEAD(, job_class) skippers;
    bool may_have_excess; /* some meter may be over its limit */
    size_t slots_left_to_check;

    struct reach reach, rank_reach; /* of all matching, and of the ranks alone */
    uint64_t slots_followed, classes_followed;

    VEC(struct slot *) all_slots;
    TAILQ_HEAD(, slot) stale_slots;
    struct journal changes, moves;
    bool supply_grew, supply_shrank; /* since classes were last woken */
    LIST_HEAD(, job_class) asleep;
    int64_t recheck_at;

    VEC(int64_t) amounts; /* of each resource, as the last successful fit would take them */
    struct choice choice; /* of the last successful search */
    TAILQ_HEAD(, grant) unseen_grants;
    struct window window;

    uint64_t events; /* counts whatever could make a recall worth while */
    struct heap reviews;
    LIST_HEAD(, job_class) parked;
    size_t reviewed_classes;
    int64_t review_debt, review_debt_at; /* the work of reviews that time has not yet paid for */
    TAILQ_HEAD(, claim) awaited_claims;
    int64_t revisit_at; /* when time alone makes a review worth while */

    TAILQ_HEAD(, reservation) reservations; /* by when they are next checked */
    size_t gathering_count, slots_that_rank;
    VEC(uint64_t) slots_that_may_spare; /* they may be evicting more than they now need to */
};

static inline uint64_t class_wanted(const struct job_class *class)
{
    return class->idle > class->granted ? class->idle - class->granted : 0;
}

static inline struct job_class *class_of_place(struct place *place)
{
    return place ? (struct job_class *)((char *)place - offsetof(struct job_class, place)) : NULL;
}

static inline bool claim_is_evicted(const struct claim *claim)
{
    return claim->cause != RECALL_AFTER_JOB;
}

/* Whether a reading through the ledger has already taken it off. */
static inline bool claim_is_counted_out(const struct claim *claim, enum ledger through)
{
    return (through >= LEDGER_EVICTING && claim_is_evicted(claim)) ||
           (through >= LEDGER_RECALLING && claim->awaited_by);
}

/* Zero to a limit under which no sum of amounts overflows. */
static inline int64_t amount_in(const struct classad *ad, attr_id attr)
{
    int64_t amount = classad_get_int(ad, attr, 0);
    return MIN(MAX(amount, 0), INT64_C(1) << 44);
}

static inline int64_t claim_amount(const struct claim *claim, size_t resource)
{
    return resource < NOTED_AMOUNTS ? claim->amounts[resource]
                                    : amount_in(claim->ad, claim->slot->resources.items[resource].amount);
}

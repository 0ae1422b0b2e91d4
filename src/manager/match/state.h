/* state.h: what the parts of the matchmaker share. Nothing outside this folder includes it.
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
#include "manager/match/matchmaker.h"
#include "manager/match/reach.h"
#include "manager/match/shares.h"

struct machine {
    struct matchmaker *matchmaker;
    uint64_t id;
    void *owner;
    struct strmap slots, claims; /* by slot name; a claimed static slot is in both */
    LIST_HEAD(, grant) grants;
    int64_t total_cores, used_cores;
    int64_t scored_cores; /* what used_cores was when the score was worked out */
    double score;         /* among slots that all ranks leave tied, higher goes first */
};

struct resource {
    attr_id amount, consumption; /* Memory and ConsumptionMemory */
    int64_t promised;            /* to grants that are not settled */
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
    LIST_HEAD(, claim) claims; /* its own, or its dynamic slots' */

    uint64_t changed, moved; /* stamps in the two journals; 0 while it is not open */
    uint64_t followed;       /* the reaches' slot_version when they last followed it */
    size_t index;            /* in all_slots */
    bool read_the_clock;
    bool is_stale; /* the view lags behind the ad */
    TAILQ_ENTRY(slot) stale_link;
};

struct claim {
    char *name;
    struct slot *slot;
    LIST_ENTRY(claim) link;
    struct classad *ad;
    struct submitter *submitter;
    int64_t cores;

    bool is_recalled;
    struct job_class *awaited_by; /* while that class counts on the recall */
    int64_t awaited_until;
    unsigned impatience; /* the class's, at the recall */
    TAILQ_ENTRY(claim) deadline_link;
    LIST_ENTRY(claim) awaited_link;
};

struct access_point {
    struct matchmaker *matchmaker;
    uint64_t id;
    char *name, *address;
    struct intmap classes; /* by its own number for them */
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

    struct ranking *ranking;
    struct bookmark bookmark;
    bool read_the_clock;
    bool is_asleep; /* it wants slots, and no open one suits it */
    LIST_ENTRY(job_class) asleep_link;
    struct review review;
};

struct matchmaker {
    struct match_policy policy;
    struct evaluator *evaluator;
    uint64_t last_id, next_grant;
    int64_t now, budget;
    uint64_t work;
    VEC(struct decision) decisions;

    struct intmap machines, slots, classes, grants; /* by id */
    struct strmap access_points, rankings;
    struct ranking *last_ranking; /* kept, so that one job after another does not rank the pool each time */
    struct shares shares;
    struct backoffs backoffs;

    struct reach reach, rank_reach; /* of all matching, and of the ranks alone */
    uint64_t slots_followed, classes_followed;

    VEC(struct slot *) all_slots;
    TAILQ_HEAD(, slot) stale_slots;
    struct journal changes, moves;
    bool supply_grew, supply_shrank; /* since classes were last woken */
    LIST_HEAD(, job_class) asleep;
    int64_t recheck_at;

    VEC(int64_t) amounts; /* of each resource, as the last successful fit would take them */
    TAILQ_HEAD(, grant) unseen_grants;

    uint64_t events; /* counts whatever could make a recall worth while */
    struct heap reviews;
    LIST_HEAD(, job_class) parked;
    size_t reviewed_classes;
    TAILQ_HEAD(, claim) awaited_claims;
};

static inline uint64_t class_wanted(const struct job_class *class)
{
    return class->idle > class->granted ? class->idle - class->granted : 0;
}

static inline struct job_class *class_of_place(struct place *place)
{
    return place ? (struct job_class *)((char *)place - offsetof(struct job_class, place)) : NULL;
}

/* Zero to a limit under which no sum of amounts overflows. */
static inline int64_t amount_in(const struct classad *ad, attr_id attr)
{
    int64_t amount = classad_get_int(ad, attr, 0);
    return MIN(MAX(amount, 0), INT64_C(1) << 44);
}

/* slots.c */
struct slot *slot_new(struct machine *machine, const char *name);
void slot_free(struct slot *slot);
void slot_mark_stale(struct slot *slot);
/* Brings the view of a stale slot up to date. */
void slot_refresh(struct slot *slot);
/* Has every class try the slot again, though its ad is as it was. */
void slot_offer_again(struct slot *slot);
void slot_moved(struct slot *slot);
/* Sets resources aside for a grant, or gives them back. */
void slot_promise(struct slot *slot, const int64_t *amounts, size_t count);
void slot_end_promise(struct slot *slot, const int64_t *amounts, size_t count);

/* machines.c */
void machine_use_cores(struct machine *machine, int64_t cores);
void claim_free(struct claim *claim);

/* demand.c */
/* After a change in what the class wants. */
void class_requeue(struct job_class *class);
void class_sleep(struct job_class *class);
void classes_wake(struct matchmaker *matchmaker);
void class_follow(struct job_class *class);

/* ranking.c */
/* The ranking of all classes that order slots as this job does. */
struct ranking *ranking_hold(struct matchmaker *matchmaker, const struct classad *job);
void ranking_let_go(struct matchmaker *matchmaker, struct ranking *ranking);
/* NULL if the budget ran out before the ladder was up to date. */
const struct ladder *ranking_ladder(struct matchmaker *matchmaker, struct ranking *ranking);
void rankings_remove_slot(struct matchmaker *matchmaker, const struct slot *slot);
void rankings_reset(struct matchmaker *matchmaker, bool only_if_they_read_the_clock);

/* search.c */
/* Whether a job of the class could start on the slot if it looked like "view". */
bool search_fits(struct job_class *class, struct slot *slot, const struct classad *view);
/* The best open slot for the class. NULL with "is_final" false means that the search must go on. */
struct slot *search_best(struct job_class *class, bool *is_final);
/* Notes that the last evaluation, if it read the clock, must be repeated some time. */
void search_note_clock(struct matchmaker *matchmaker, bool *read_the_clock);

/* grants.c */
void grant_make(struct job_class *class, struct slot *slot);
void grants_drop_machine(struct machine *machine);
void grants_drop_class(struct job_class *class);
/* Returns when the next one expires. */
int64_t grants_expire(struct matchmaker *matchmaker);

/* recall.c */
struct heap recall_review_heap(void);
void recall_note_event(struct matchmaker *matchmaker);
/* Starts or ends the class's reviews, as its demand requires. */
void recall_track(struct job_class *class);
void recall_stop_awaiting(struct claim *claim);
/* Only while no open slot suits any class. Returns when there is more to do. */
int64_t recall_run(struct matchmaker *matchmaker);

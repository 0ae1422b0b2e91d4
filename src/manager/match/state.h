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
#define CHARGE_FOREACH(each, charge) \
    for (struct charge_cursor each = {0}; charge_next_meter(charge, &(each));)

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
    char *name;                  /* NULL until it has reported all its slots */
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

/* matchmaker.c */
/* Sets the flag, by which the next recheck knows whose answers to forget. */
void matchmaker_recheck_later(struct matchmaker *matchmaker, bool *read_the_clock);

/* accounting.c */
/* Lets priorities follow usage, and leases end. Returns when there is more to do. */
int64_t accounting_tick(struct matchmaker *matchmaker);

/* charges.c */
struct charge charge_of(struct matchmaker *matchmaker, const char *submitter, double weight,
                        const char *limits);
struct charge charge_copy(struct matchmaker *matchmaker, const struct charge *charge);
void charge_release(struct matchmaker *matchmaker, struct charge *charge);
/* Enters it in a ledger of each of its meters or, with a "sign" of -1, takes it off. */
void charge_post(struct matchmaker *matchmaker, const struct charge *charge, enum ledger ledger, int sign);
bool charge_next_meter(const struct charge *charge, struct charge_cursor *cursor);
bool charge_has_limits(const struct charge *charge, const char *limits);
bool charge_draws_on(const struct charge *charge, const struct meter *meter);
bool charge_is_in_excess(const struct charge *charge);

/* weights.c */
double weight_of_ad(struct matchmaker *matchmaker, const struct classad *ad);
/* Of what the last successful fit would take. */
double weight_of_fit(const struct slot *slot);
void weights_count_slot(struct slot *slot, bool is_present);

/* admission.c */
/* Sets the class's need to what the last successful fit would cost. */
void admission_price(struct job_class *class, const struct slot *slot, const struct classad *view);
/* After a fit: false if the slot costs too much and another might not. */
bool admission_considers(struct job_class *class, const struct slot *slot);
/* The meter at which the class is held, or would be if a slot suited it; or none. */
struct charge_cursor admission_obstacle(const struct job_class *class);
/* Before a grant. If it returns false the class is held. */
bool admission_admit(struct job_class *class, const struct slot *slot);
/* Whether there would be room for the class's need once these claims have ended. */
bool admission_allows_swap(struct job_class *class, struct claim *const *claims, size_t count,
                           enum ledger through);
void admission_note_release(struct matchmaker *matchmaker, const struct charge *charge);
void admission_stop_keeping(struct job_class *class);
/* For a class that wants nothing, and for one that is about to be freed. */
void admission_forget(struct job_class *class);
void admission_drop_class(struct job_class *class);
/* After a change of limits or priorities: no class is held any longer. */
void admission_reconsider(struct matchmaker *matchmaker);
void admission_check_excess(struct matchmaker *matchmaker);
/* Returns false if there is more to do. */
bool admission_recall_excess(struct matchmaker *matchmaker);
/* Afterwards no class is held at it, or keeps its room. */
void meter_open(struct meter *meter);

/* roll.c */
void roll_init(struct roll *roll);
void roll_release(struct matchmaker *matchmaker);
/* For a machine that is being removed. */
void roll_keep_charge(struct machine *machine, const struct charge *charge);
void roll_note_leaving(struct machine *machine);
/* Returns when the next absence ends. */
int64_t roll_expire(struct matchmaker *matchmaker, int64_t now);

/* terms.c */
bool terms_describe_submitters(attr_id attr);
/* The job with SubmitterUserPrio and the like, and the slot with RemoteUserPrio. The caller owns them. */
struct classad *terms_of_waiter(const struct job_class *class, enum ledger through);
struct classad *terms_of_holder(const struct claim *claim);
/* Brings those that matching reads up to date in the class's ad. */
void terms_refresh(struct job_class *class);
/* What the claimed slot is to advertise, or NULL. It lasts until the next run. */
struct classad *terms_of_grant(const struct job_class *class);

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
void machine_rescore(struct machine *machine);
void machines_settle_loads(struct matchmaker *matchmaker);
void claim_free(struct claim *claim);
/* After its ad, or its slot's list of resources, has changed. */
void claim_note_amounts(struct claim *claim);
/* Charges it by the weight and limits in its ad. */
void claim_follow_cost(struct claim *claim);
/* The class that it was granted to, if that is still known. */
const struct job_class *claim_class(const struct claim *claim);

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
struct ladder_key ranking_key(struct matchmaker *matchmaker, struct ranking *ranking,
                              const struct slot *slot);
void rankings_remove_slot(struct matchmaker *matchmaker, const struct slot *slot);
void rankings_reset(struct matchmaker *matchmaker, bool only_if_they_read_the_clock);

/* search.c */
/* Whether a back-off keeps the two apart. */
bool search_is_barred(const struct job_class *class, const struct slot *slot);
/* Whether a job of the class could start on the slot if it looked like "view". */
bool search_fits(struct job_class *class, struct slot *slot, const struct classad *view);
/* The same, were nothing reserved. */
bool search_suits(struct job_class *class, struct slot *slot, const struct classad *view);
/* Leaves in the amounts what the class would take of a partitionable slot, however full that is. */
bool search_measure(struct job_class *class, struct slot *slot);
/* The best open slot for the class. NULL with "is_final" false means that the search must go on. */
struct slot *search_best(struct job_class *class, bool *is_final);
/* Notes that the last evaluation, if it read the clock, must be repeated some time. */
void search_note_clock(struct matchmaker *matchmaker, bool *read_the_clock);

/* grants.c */
void grant_make(struct job_class *class, struct slot *slot);
/* When the next may be made, unless an access point sees one sooner. */
int64_t grants_allowed_at(struct matchmaker *matchmaker);
void grants_drop_machine(struct machine *machine);
void grants_drop_class(struct job_class *class);
/* Returns when the next one expires. */
int64_t grants_expire(struct matchmaker *matchmaker);

/* recall.c */
struct heap recall_review_heap(void);
void recall_note_event(struct matchmaker *matchmaker);
/* Starts or ends the class's reviews, as its demand requires. */
void recall_track(struct job_class *class);
void claim_recall(struct claim *claim, enum recall_cause cause);
void claim_set_cause(struct claim *claim, enum recall_cause cause);
void recall_stop_awaiting(struct claim *claim);
/* Only while no open slot suits any class. Returns when there is more to do. */
int64_t recall_run(struct matchmaker *matchmaker);

/* survey.c */
void survey_begin(struct job_class *class);
void survey_slot(struct job_class *class, struct slot *slot);
void survey_finish(struct job_class *class);
void survey_release(struct survey *survey);

/* gather.c */
bool gather_is_wanted(const struct job_class *class);
/* Whether the claim is wider than the class needs, and belongs to a member of another group who is gathering
 * room: that group's debt is better paid by the members who are ahead. */
bool gather_protects(const struct job_class *class, const struct claim *claim);
/* Whether room could be gathered there, and if so how good a place it is. */
bool gather_survey(struct job_class *class, struct slot *slot, struct ladder_key *key);
void gather_reserve(struct job_class *class, struct slot *slot);

/* preempt.c */
bool preempt_has_grounds_in_priority(const struct job_class *class);
bool preempt_is_wanted(const struct job_class *class);
/* What the slot thinks of the class; NAN if it evicts for nobody. */
double preempt_rank(struct job_class *class, const struct slot *slot);
bool preempt_survey(struct job_class *class, struct slot *slot, struct prospect *prospect);
/* For one job. Returns false if there is no more room to be had there. */
bool preempt_reserve(struct job_class *class, struct slot *slot);
/* Calls off the evictions that nobody waits for any longer. */
void preempt_spare(struct matchmaker *matchmaker);

/* reservations.c */
/* Keeps what the last successful fit took, which has been priced. With RECALL_AFTER_JOB it only gathers. */
void reservation_make(struct job_class *class, struct slot *slot, enum recall_cause cause);
/* Whether what the last fit took leaves enough for the reservations that come before the class. */
bool reservations_admit(const struct job_class *class, struct slot *slot, const struct classad *view);
/* Whether one is for a class that waits for what the victims are charged, and not just for their room. */
bool reservations_need_charges(const struct slot *slot);
/* The class for which room on the slot is kept from this one, which may be NULL; or NULL. */
const struct job_class *reservations_rival(const struct slot *slot, const struct job_class *class);
/* One of the slots on which room is kept for it, or NULL. */
const struct slot *reservations_slot(const struct job_class *class);
void reservations_note_grant(struct job_class *class, struct slot *slot);
/* Ends those for which the class has no job. */
void reservations_trim(struct job_class *class);
void reservations_drop_slot(struct slot *slot);
/* Ends those that will come to nothing. */
void reservations_check(struct matchmaker *matchmaker);
int64_t reservations_next_at(const struct matchmaker *matchmaker);

/* room.c */
/* The slot's ad as if nothing ran there. The caller owns it. */
struct classad *room_when_empty(const struct slot *slot);
/* The slot's view once these claims have ended. The caller owns it. */
struct classad *room_without(struct slot *slot, struct claim *const *claims, size_t count);
/* How much of these needs is free, each resource counting up to 1. */
double room_gathered(const struct slot *slot, const int64_t *needs, size_t count);
/* Whether the class will fit once the claims that such a reservation waits for have ended. */
bool room_is_coming(struct job_class *class, struct slot *slot, enum recall_cause cause);

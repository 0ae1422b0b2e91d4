/* shares.h: who is next. The group is chosen first, and in it the submitter with the least weight in use for
 * its priority; among equals, the one served longest ago. A submitter's classes go by priority and then by
 * age.
 */
#pragma once

#include "base/job.h"
#include "manager/match/groups.h"

struct submitter {
    const char *name;
    size_t references;
    struct account *account;
    struct group *group;
    double priority; /* effective; it follows the account's in steps */
    double floor;
    struct meter usage; /* its limit is the ceiling */
    double reserved;    /* what is being gathered for it */
    uint64_t served_at;
    struct heap queued;  /* places that wait for their turn, the most urgent first */
    struct heap wanting; /* places with idle jobs, the least urgent first */
    uint32_t heap_place;
};

/* A class's place in the line. */
struct place {
    struct submitter *submitter;
    int64_t priority;
    struct job_id first;
    uint32_t queued_place, wanting_place;
};

/* It must not move. */
struct shares {
    struct sharing_rules rules;
    struct accounts accounts;
    struct groups groups;
    struct strmap submitters;
    uint64_t turns;
};

void shares_init(struct shares *shares);
void shares_release(struct shares *shares);
/* Takes the rules. No class may be held at a group's meter, and the pool's size must be set again. */
void shares_set_rules(struct shares *shares, struct sharing_rules rules);
/* Brings submitters in line with their accounts: "exactly", or only where a priority has moved by enough to
 * matter. Returns whether any has changed. */
bool shares_follow_accounts(struct shares *shares, bool exactly);
double shares_factor(const struct shares *shares, const struct account *account, const struct group *group);

/* A submitter exists for as long as it is held. */
struct submitter *shares_hold(struct shares *shares, const char *name);
void shares_let_go(struct shares *shares, struct submitter *submitter);

/* Adds one slot of this weight or, with a "sign" of -1, takes it off. */
void shares_charge(struct shares *shares, struct submitter *submitter, enum ledger ledger, int sign,
                   double weight);
/* The submitter goes behind its equals. */
void shares_note_served(struct shares *shares, struct submitter *submitter);

/* After any change to the place. */
void shares_update(struct place *place, bool has_idle_jobs, bool is_queued);
struct place *shares_next(const struct shares *shares);

/* Negative if "a" would go before "b", were each to have so much more in use; 0 if they are level. */
int shares_compare(const struct shares *shares, const struct submitter *a, double a_extra,
                   const struct submitter *b, double b_extra, enum ledger through);
/* Whether "holder" should give a claim of this weight up to "waiter". */
bool shares_should_yield(const struct shares *shares, const struct submitter *holder,
                         const struct submitter *waiter, double weight, enum ledger through);
bool shares_anyone_should_yield(const struct shares *shares, const struct submitter *waiter,
                                enum ledger through);
/* Whether it should give up such a claim as part of the "wanted" weight that is gathered for one job. */
bool shares_should_make_room(const struct shares *shares, const struct submitter *holder,
                             const struct submitter *waiter, double weight, double wanted);
/* Whether "waiter" has no more than its due beside "holder", but for the one core that cannot be divided. */
bool shares_are_level_or_behind(const struct shares *shares, const struct submitter *waiter,
                                const struct submitter *holder);
/* Of two places of one submitter. */
bool shares_is_more_urgent(const struct place *a, const struct place *b);
/* Whether the place's submitter has idle jobs of lower priority. */
bool shares_outranks_own_jobs(const struct place *place);

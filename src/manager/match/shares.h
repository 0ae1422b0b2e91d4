/* shares.h: who is next. The submitter with the fewest cores in use is, and among equals the one served
 * longest ago; a submitter's classes go by priority and then by age. */
#pragma once

#include "base/heap.h"
#include "base/job.h"
#include "base/map.h"

struct submitter {
    char *name;
    size_t references;
    int64_t cores;    /* claimed, or granted and not settled */
    int64_t incoming; /* cores that recalls are expected to bring; negative if they take more away */
    int64_t reserved; /* cores that are being gathered for it */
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

struct shares {
    struct strmap submitters;
    struct heap line; /* submitters with a queued place */
    uint64_t turns;
};

struct shares shares_empty(void);
void shares_release(struct shares *shares);

/* A submitter exists for as long as it is held. */
struct submitter *shares_hold(struct shares *shares, const char *name);
void shares_let_go(struct shares *shares, struct submitter *submitter);

void shares_charge(struct shares *shares, struct submitter *submitter, int64_t cores);
/* The same, for a grant: the submitter also goes behind its equals. */
void shares_serve(struct shares *shares, struct submitter *submitter, int64_t cores);

/* After any change to the place. */
void shares_update(struct shares *shares, struct place *place, bool has_idle_jobs, bool is_queued);
struct place *shares_next(const struct shares *shares);

/* Whether "holder" should give a claim of this size up to "waiter". With "expecting", recalls that are under
 * way count as done. */
bool shares_should_yield(const struct submitter *holder, const struct submitter *waiter, int64_t cores,
                         bool expecting);
bool shares_anyone_should_yield(const struct shares *shares, const struct submitter *waiter, bool expecting);
/* Whether it should give up such a claim as part of the "wanted" cores that are gathered for one job. */
bool shares_should_make_room(const struct submitter *holder, const struct submitter *waiter, int64_t cores,
                             int64_t wanted);
/* Whether "waiter" has no more than "holder", but for the one core that cannot be divided. */
bool shares_are_level_or_behind(const struct submitter *waiter, const struct submitter *holder);
/* Of two places of one submitter. */
bool shares_is_more_urgent(const struct place *a, const struct place *b);
/* Whether the place's submitter has idle jobs of lower priority. */
bool shares_outranks_own_jobs(const struct place *place);

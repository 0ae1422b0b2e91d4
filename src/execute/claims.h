/* claims.h: a slot in the hands of an access point, which runs one job after another there. */
#pragma once

#include "execute/links.h"
#include "execute/slots/slots.h"

struct claim {
    uint64_t id;
    struct slot *slot;
    struct link *link;
    LIST_ENTRY(claim) in_link;
    char *submitter;
    uint64_t grant, class_id;
    bool has_peers;        /* as its grant said */
    struct classad *terms; /* the manager's, which the slot advertises */
    int64_t made_at;

    struct classad *cluster; /* of its last job */
    struct run *run;         /* its last job, until the access point has acknowledged the result */
    struct keeper *keeper;
    struct job_load load;

    bool is_recalled;  /* it ends with its present job */
    unsigned retiring; /* the same, and that job's time is limited: see retirement.h */
    bool is_backfill;  /* it was made during a drain */
    bool is_released;  /* it waits only for its job's processes to end */

    uint64_t offered_version, printed_version; /* of the ads */
    struct buffer machine_ad;
};

bool claims_accept_grant(struct execute *execute, const struct msg_grant *grant, struct error *err);
/* Takes a slot that is not partitionable. "terms" may be NULL. */
struct claim *claim_new(struct slot *slot, uint64_t id, struct link *link, const char *submitter,
                        uint64_t class_id, struct classad *terms);
/* Leaves the jobs running, for the next daemon. */
void claims_leave_all(struct execute *execute);
/* Visits every claim. The visitor may end the one that it is given, and no other. */
void claims_visit(struct execute *execute, void (*visit)(struct claim *claim));
/* The same for those of one slot and its dynamic slots. */
void slot_visit_claims(struct slot *slot, void (*visit)(struct claim *claim));

/* With its job's report, if it has one. */
void claim_offer(struct claim *claim);
/* "claim" is NULL if there is none of that id. */
void claim_take_job(struct claim *claim, struct link *link, const struct msg_run_job *order);
void claim_stop_job(struct claim *claim, const struct msg_stop_job *order);
void claim_update_job(struct claim *claim, const struct msg_job_update *update);
/* Ends the claim, once its job has been killed. */
void claim_release(struct claim *claim);

/* From its run. The second may end the claim, and with it the run. */
void claim_report(struct claim *claim);
void claim_run_ended(struct claim *claim);

/* The slot's ad, as its jobs see it. */
struct bytes claim_machine_ad(struct claim *claim);

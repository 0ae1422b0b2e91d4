/* claims.h: slots that are ours to use, and the choice of each one's next job. */
#pragma once

#include "access/placing/machines.h"
#include "access/placing/match_record.h"
#include "access/queue.h"

/* Lasts no longer than the machine's connection. */
struct claim {
    uint64_t id;
    struct machine *machine;
    struct submitter *submitter;
    struct slot_offer offer;
    uint64_t class_id; /* known to fit */
    uint64_t grant;    /* until the manager has been told that it has arrived */
    struct attempt *attempt;
    int64_t starts; /* of attempts */
    bool released, is_held_back;
    TAILQ_ENTRY(claim) held_link;
    struct alarm *pause; /* before the machine is told so, if the last start failed */

    /* Of the last job sent. */
    int32_t cluster_id;
    const struct owner *owner;
    struct buffer ticket;
};

struct claim *claim_new(struct machine *machine, uint64_t id, struct classad *slot);
bool claims_offer(struct machine *machine, const struct msg_claim_offer *offer, struct error *err);
void claims_update(struct machine *machine, const struct msg_claim_update *update);
void claims_report(struct machine *machine, const struct msg_job_report *report);
void claims_drop_all(struct machine *machine);

/* Tells the machine once all changes so far are durable, since this also acknowledges the last result. */
void claim_release(struct claim *claim);
void claim_send_job(struct claim *claim);

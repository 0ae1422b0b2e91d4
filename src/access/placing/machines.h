/* machines.h: the execute machines that offer claims or hold our attempts, and the leases on those attempts.
 *
 * An attempt is given up only when its machine says that it is not running, or has been silent for longer
 * than the lease after which the machine kills it. So two attempts of a job never overlap.
 */
#pragma once

#include <sys/queue.h>

#include "access/access.h"
#include "base/map.h"
#include "net/pacer.h"

struct machine {
    struct access *access;
    char *name;
    bool is_local;                 /* see local_jobs.h */
    struct conn *conn;             /* NULL while it is away */
    struct intmap claims;          /* on that connection */
    struct classad *base_slot;     /* the same: see claim_traffic.h */
    int32_t cluster_id;            /* of the last cluster's ad that it carried */
    TAILQ_HEAD(, claim) held_back; /* those of them that wait to see how the first few jobs fare here */
    struct alarm *probation;       /* NULL until there has been one */
    struct paced review;           /* of those */
    LIST_HEAD(, attempt) attempts;
    int64_t last_heard;
    int64_t pause_ms; /* after its last failed start; 0 once a job has run to its end */
    struct alarm *lease_check;
    uint64_t id;
};

struct machines *machines_new(struct access *access);
/* Frees claims and attempts too. */
void machines_free(struct machines *machines);

/* Makes the machine if it is unknown. */
struct machine *machines_get(struct machines *machines, const char *name);
struct machine *machines_find(const struct machines *machines, uint64_t id);
/* NULL if it is unknown. */
struct machine *machines_local(const struct machines *machines);

/* Takes over a connection whose first message this was. */
bool machines_greet(struct machines *machines, struct conn *conn, const struct msg_machine_hello *hello,
                    struct error *err);
void machines_summon_absent(struct machines *machines);

void machine_add_attempt(struct machine *machine, struct attempt *attempt);

/* claim_traffic.h: how a machine keeps down what it says to an access point, which may hear from thousands.
 */
#pragma once

#include "classad/classad.h"
#include "protocol/message.h"

enum {
    /* Reports that bring only a little more usage go together, at most this often on one connection. */
    USAGE_PAUSE_MS = 3000,
    LEASE_RENEWAL_MS = 5000,
};

/* How long it waits before it dials again. The last pause is 0 if the access point had answered. */
int64_t redial_pause_ms(int64_t last_ms);

/* Slots of one machine are much alike, so most travel, and are kept, as differences. Each end of a connection
 * has a "base", the last slot that went whole, which is NULL at first and which both calls update. */

/* The ad to send, for the caller to free. It is a difference if it has a parent. */
struct classad *slot_abridge(const struct classad *slot, struct classad **base);
/* Makes the ad that has arrived look like the sender's slot. */
bool slot_restore(struct classad *slot, bool is_difference, struct classad **base, struct error *err);

/* Nor is a cluster's ad repeated. For each job that arrives: keeps the last that the connection carried. */
void cluster_note_carried(const struct msg_run_job *order, struct classad **carried);

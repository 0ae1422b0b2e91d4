/* keepers.h: the keeper processes, as the daemon sees them.
 *
 * Keeper N has three files in $(RUN)/keepers: N.socket, on which the next daemon finds it; N.result, which it
 * writes; and N.run, which we write. One that dies gets a successor, which cleans up after it.
 */
#pragma once

#include "execute/claims.h"
#include "keeper_protocol/orders.h"

struct keeper {
    struct keepers *keepers;
    int64_t id;
    char *user;
    struct claim *claim; /* NULL while it is spare, or only clearing up */
    bool is_spare;
    int64_t spare_since;
    TAILQ_ENTRY(keeper) spare_link;

    struct wire wire;
    struct event *readable, *writable;
    bool was_found;    /* or replaced, and has had no job since: its greeting tells what became of the last */
    int silent_deaths; /* since it last said anything */

    int record_fd;
    off_t run_record_at; /* 0 until the claim's part of the record is written */
};

struct keepers *keepers_new(struct execute *execute, struct error *err);
/* Keepers with jobs carry on. */
void keepers_free(struct keepers *keepers);

/* Takes over the keepers and the sandboxes of earlier daemons. "restore" may give each keeper a claim and a
 * user. */
void keepers_recover(struct keepers *keepers,
                     void (*restore)(struct execute *execute, struct keeper *keeper));
/* Dismisses those that have long been spare. */
void keepers_prune(struct keepers *keepers);

/* Sees that the claim has a keeper that runs as this user. */
bool keeper_take(struct claim *claim, const char *user, struct error *err);
/* Its job must have ended. */
void keeper_give_back(struct claim *claim);
/* Does nothing without a keeper: a run whose keeper was given up stays until its agent has let go. */
void keeper_order(struct keeper *keeper, const struct order *order);

/* drain.h: emptying slots. A drain is one request, over one slot or all of them, and is complete when all of
 * its slots are empty. Drains outlive a crash of the daemon, but not a restart. */
#pragma once

#include "execute/claims.h"

struct drain {
    char *id, *reason;
    char *daemon; /* as in its order */
    enum drain_speed speed;
    enum drain_completion afterwards;
    struct expr *start; /* NULL if it admits no jobs */
    bool is_of_machine;
    bool is_closed; /* the jobs that it waited for have gone, so those that it admitted go too */
    bool is_complete;
    size_t slot_count;
    int64_t longest_retirement; /* of the jobs that it waits for */
};

/* "only" is NULL for the whole machine. Returns the request's id, which is borrowed: that of the order, if it
 * has one. */
const char *drain_begin(struct execute *execute, struct slot *only, const struct msg_slot_order *order,
                        struct error *err);
bool drain_cancel(struct execute *execute, struct slot *only, const char *request_id, struct error *err);
/* Every second, and when a claim has ended. */
void drains_review(struct execute *execute);

void drains_resume_after_reconfiguration(struct execute *execute);
/* When the daemon ends. */
void drains_forget(struct execute *execute);

/* A job that the drain would admit anyway may stay for as long as any other does. */
int64_t drain_grace_seconds(const struct claim *claim);

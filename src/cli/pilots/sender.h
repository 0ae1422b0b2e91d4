/* sender.h: the account that sends pilots, and what it tells each one. It needs no signing key: the manager
 * gives it each pilot's name and token. */
#pragma once

#include "cli/pilots/pilots.h"
#include "net/channel.h"

struct sender {
    const struct pilot_plan *plan;
    struct config *config;
    char *prefix;           /* of its pilots' names */
    char *user;             /* as the manager knows it, without its domain */
    bool is_privileged;     /* and so would its pilots' jobs be */
    struct buffer start;    /* what its pilots ask of a job */
    struct buffer settings; /* from -config */
};

/* Release it even on failure. */
bool sender_init(struct sender *sender, const struct pilot_plan *plan, struct error *err);
void sender_release(struct sender *sender);
#define AUTO_SENDER __attribute__((cleanup(sender_release)))

/* Whether it may send pilots of this plan at all. */
bool sender_check(const struct sender *sender, struct error *err);
/* Returns the new pilot's name, which the caller owns. */
char *sender_launch(const struct sender *sender, struct error *err);

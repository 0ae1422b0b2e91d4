/* roster.h: a sender's pilots and the demand for them, as of the last look. The engine's queue is the only
 * lasting record, so a new roster takes over whatever is in flight. */
#pragma once

#include "cli/pilots/demand.h"

/* Those up to PILOT_IDLE are spare: they can still take the jobs that wait. */
enum pilot_state {
    PILOT_WAITING,
    PILOT_STARTING,
    PILOT_IDLE,
    PILOT_BUSY,
    PILOT_DRAINING,
    PILOT_LEAVING,
    PILOT_GONE,
};

struct pilot {
    char *name;
    char *id, *node; /* NULL until the engine has listed it, and until it has joined */
    char *waits_for; /* may be NULL */
    enum pilot_state state;
    int64_t submitted_at, claims;
    bool is_inherited; /* from another run, whose pilots may be of another kind */
    bool has_started_job;

    /* For the fleet. */
    bool has_proved_itself;
    const char *fault; /* what is held against it if it ends now; may be NULL */
};

/* Set the first two, and zero the rest. */
struct roster {
    const struct sender *sender;
    bool only_shows; /* then all pilots are sampled, and all jobs counted */
    VEC(struct pilot *) pilots;
    struct strmap by_name;
    struct samples samples;
    struct demand demand;
};

void roster_release(struct roster *roster);
#define AUTO_ROSTER __attribute__((cleanup(roster_release)))

struct pilot *roster_add(struct roster *roster, const char *name);
void roster_drop_gone(struct roster *roster);

/* The first asks only the engine. After a failure, the states mean nothing. */
bool roster_list(struct roster *roster, struct error *err);
bool roster_look(struct roster *roster, struct error *err);

void roster_print(const struct roster *roster, struct buffer *out);
/* One line. */
void roster_print_json(const struct roster *roster, int64_t pause_seconds, struct buffer *out);

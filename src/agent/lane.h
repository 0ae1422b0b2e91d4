/* lane.h: a limit on how many tasks of one kind run at once, which a hung task cannot use up.
 *
 * A task that shows no progress for a while stops counting against the lane's width. Tasks come in groups
 * that are likely to hang together; groups take turns, and a group's own limit counts hung tasks too.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "service/workers.h"

struct lane;

struct lane_limits {
    size_t width;     /* 0 is no limit */
    size_t per_group; /* 0 is no limit */
    int64_t patience_ms;
};

/* The first member of the struct that holds the work. Start it zeroed. */
struct lane_task {
    struct task task;
    const atomic_size_t *progress;           /* changes while the task is getting somewhere; may be NULL */
    void (*prepare)(struct lane_task *task); /* on the loop, when its turn has come; may be NULL */

    /* The lane's own. */
    void (*done)(struct lane_task *task);
    struct lane_group *group; /* NULL while the task is in no lane */
    TAILQ_ENTRY(lane_task) link;
    enum {
        LANE_WAITING,
        LANE_FRESH, /* it has started, or made progress, since the last inspection */
        LANE_QUIET,
        LANE_STALLED,
    } state;
    size_t progress_seen;
};

struct lane *lane_new(struct workers *workers, struct lane_limits limits);

/* "run" is called on a thread, and then "done" on the loop. */
void lane_add(struct lane *lane, struct lane_task *task, uint64_t group, void (*run)(struct task *task),
              void (*done)(struct lane_task *task));
/* Takes back a task that is waiting for its turn, and says whether it was. */
bool lane_withdraw(struct lane_task *task);
/* No further task starts. */
void lane_close(struct lane *lane);

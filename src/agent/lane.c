/* lane.c: a group is in "turns" exactly while it has a waiting task and room to run it. */
#include "agent/lane.h"

#include "base/map.h"
#include "base/memory.h"
#include "service/alarm.h"

struct lane_group {
    struct lane *lane;
    uint64_t key;
    TAILQ_HEAD(, lane_task) waiting;
    size_t running;
    bool has_turn;
    TAILQ_ENTRY(lane_group) link;
};

struct lane {
    struct workers *workers;
    struct lane_limits limits;
    struct intmap groups;
    TAILQ_HEAD(, lane_group) turns;
    TAILQ_HEAD(, lane_task) counted; /* running, and not stalled */
    size_t count;
    struct alarm *inspection;
    bool closed;
};

/* Puts the group where it now belongs, which may be nowhere. */
static void settle(struct lane_group *group)
{
    struct lane *lane = group->lane;
    bool wants_turn =
        !TAILQ_EMPTY(&group->waiting) && (!lane->limits.per_group || group->running < lane->limits.per_group);
    if (wants_turn && !group->has_turn)
        TAILQ_INSERT_TAIL(&lane->turns, group, link);
    if (!wants_turn && group->has_turn)
        TAILQ_REMOVE(&lane->turns, group, link);
    group->has_turn = wants_turn;
    if (!group->running && TAILQ_EMPTY(&group->waiting))
        free(intmap_remove(&lane->groups, group->key));
}

static void start_next(struct lane *lane)
{
    struct lane_group *group = TAILQ_FIRST(&lane->turns);
    struct lane_task *task = TAILQ_FIRST(&group->waiting);
    TAILQ_REMOVE(&lane->turns, group, link);
    TAILQ_REMOVE(&group->waiting, task, link);
    group->has_turn = false;
    group->running++;
    settle(group);

    task->state = LANE_FRESH;
    TAILQ_INSERT_TAIL(&lane->counted, task, link);
    lane->count++;
    if (task->prepare)
        task->prepare(task);
    workers_start(lane->workers, &task->task);
}

static void advance(struct lane *lane)
{
    if (lane->closed)
        return;
    while (!TAILQ_EMPTY(&lane->turns) && (!lane->limits.width || lane->count < lane->limits.width))
        start_next(lane);
    if (!TAILQ_EMPTY(&lane->turns))
        alarm_within(lane->inspection, lane->limits.patience_ms);
}

static void stop_counting(struct lane *lane, struct lane_task *task)
{
    TAILQ_REMOVE(&lane->counted, task, link);
    lane->count--;
}

static void on_inspection(void *context)
{
    struct lane *lane = context;
    for (struct lane_task *task = TAILQ_FIRST(&lane->counted), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        size_t progress = task->progress ? atomic_load(task->progress) : 0;
        bool has_moved = task->state == LANE_FRESH || progress != task->progress_seen;
        task->progress_seen = progress;
        task->state = has_moved ? LANE_QUIET : LANE_STALLED;
        if (!has_moved)
            stop_counting(lane, task);
    }
    advance(lane);
}

static void on_done(struct task *finished)
{
    struct lane_task *task = (struct lane_task *)finished;
    struct lane_group *group = TAKE(task->group);
    struct lane *lane = group->lane;
    if (task->state != LANE_STALLED)
        stop_counting(lane, task);
    group->running--;
    settle(group);
    task->done(task);
    advance(lane);
}

struct lane *lane_new(struct workers *workers, struct lane_limits limits)
{
    struct lane *lane = NEW(struct lane);
    lane->workers = workers;
    lane->limits = limits;
    lane->inspection = alarm_new(workers_loop(workers), on_inspection, lane);
    TAILQ_INIT(&lane->turns);
    TAILQ_INIT(&lane->counted);
    return lane;
}

void lane_add(struct lane *lane, struct lane_task *task, uint64_t group, void (*run)(struct task *task),
              void (*done)(struct lane_task *task))
{
    task->group = intmap_get(&lane->groups, group);
    if (!task->group) {
        task->group = NEW(struct lane_group);
        task->group->lane = lane;
        task->group->key = group;
        TAILQ_INIT(&task->group->waiting);
        intmap_put(&lane->groups, group, task->group);
    }
    task->task.run = run;
    task->task.done = on_done;
    task->done = done;
    task->state = LANE_WAITING;
    TAILQ_INSERT_TAIL(&task->group->waiting, task, link);
    settle(task->group);
    advance(lane);
}

bool lane_withdraw(struct lane_task *task)
{
    if (!task->group || task->state != LANE_WAITING)
        return false;
    TAILQ_REMOVE(&task->group->waiting, task, link);
    settle(TAKE(task->group));
    return true;
}

void lane_close(struct lane *lane)
{
    lane->closed = true;
}

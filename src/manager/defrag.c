#include "manager/defrag.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "manager/caller.h"
#include "manager/defrag_plan.h"

enum {
    STEP_MS = 2,
    /* A new manager waits for machines to rejoin, or it would not count those that are draining already. */
    REJOINING_SECONDS = 30,
};

struct defrag {
    struct manager *manager;
    char *owner;
    struct defrag_policy policy;
    int64_t interval; /* 0 while it is off */
    uint64_t drains_per_day;
    struct alarm *alarm;
    struct defrag_plan *plan; /* during a cycle */
    struct registry_cursor cursor;
    int64_t allowed_until; /* the end of the span whose allowance has been used; 0 before the first cycle */
};

static void send_order(const struct msg_slot_order *order, void *context)
{
    const struct defrag *defrag = context;
    const char *at = strchr(order->target, '@');
    struct caller *machine = at ? strmap_get(&defrag->manager->members[ROLE_EXECUTE], at + 1) : NULL;
    if (!machine)
        return;
    log_info("Defragmenting: %s %s", order->action == SLOT_ACTION_DRAIN ? "draining" : "resuming",
             order->target);
    caller_send(machine, MSG_FROM(slot_order, *order));
}

/* Never goes on to the dynamic slots. */
static bool add_slot(struct classad *slot, void *plan)
{
    defrag_plan_add(plan, slot);
    return false;
}

static void step(void *context)
{
    struct defrag *defrag = context;
    struct registry *registry = defrag->manager->registry;
    if (!defrag->plan) {
        defrag->plan = defrag_plan_new(&defrag->policy);
        defrag->cursor = registry_cursor_of(registry, "Machine");
    }
    int64_t deadline = clock_steady_ms() + STEP_MS, now = clock_wall_seconds();
    while (registry_visit_next(registry, &defrag->cursor, now, add_slot, defrag->plan)) {
        if (clock_steady_ms() >= deadline) {
            alarm_within(defrag->alarm, 0);
            return;
        }
    }
    /* Spans adjoin, however late the cycles are. */
    int64_t from = defrag->allowed_until ?: now;
    defrag->allowed_until = from + defrag->interval;
    defrag_plan_finish(defrag->plan, defrag_allowance(defrag->drains_per_day, from, defrag->allowed_until),
                       send_order, defrag);
    defrag_plan_free(TAKE(defrag->plan));
    alarm_within(defrag->alarm, 1000 * defrag->interval);
}

struct defrag *defrag_new(struct manager *manager, const char *owner)
{
    struct defrag *defrag = NEW(struct defrag);
    defrag->manager = manager;
    defrag->owner = xstrdup(owner);
    defrag->alarm = alarm_new(manager->service->loop, step, defrag);
    return defrag;
}

void defrag_free(struct defrag *defrag)
{
    if (!defrag)
        return;
    alarm_free(defrag->alarm);
    defrag_plan_free(defrag->plan);
    defrag_policy_release(&defrag->policy);
    free(defrag->owner);
    free(defrag);
}

bool defrag_configure(struct defrag *defrag, const struct msg_defrag *message, struct error *err)
{
    bool was_off = !defrag->interval;
    defrag_plan_free(TAKE(defrag->plan));
    defrag_policy_release(&defrag->policy);
    bool is_valid = defrag_policy_read(&defrag->policy, message, defrag->owner, err);
    defrag->interval = is_valid ? (int64_t)MIN(message->interval, INT32_MAX) : 0;
    defrag->drains_per_day = message->drains_per_day;
    if (was_off != !defrag->interval)
        log_info("The master %s has turned defragmentation %s", defrag->owner, was_off ? "on" : "off");

    int64_t until_rejoined = defrag->manager->service->started_at + REJOINING_SECONDS - clock_wall_seconds();
    if (defrag->interval)
        alarm_within(defrag->alarm,
                     1000 * (was_off ? MIN(MAX(until_rejoined, 0), defrag->interval) : defrag->interval));
    else
        alarm_cancel(defrag->alarm);
    return is_valid;
}

#include "execute/slots/drain.h"

#include "base/clock.h"
#include "base/log.h"
#include "execute/advert.h"
#include "execute/jobs/run.h"
#include "execute/slots/drain_record.h"
#include "execute/slots/retirement.h"
#include "execute/slots/slot_state.h"
#include "service/alarm.h"

static void resume_claim(struct claim *claim)
{
    claim->is_backfill = false;
    classad_inherit(claim->slot->ad, ATTR("AcceptedWhileDraining"));
    advert_soon(claim->slot);
    retirement_cancel(claim, RETIRE_FOR_DRAIN);
}

static void leave_drain(struct slot *slot)
{
    struct drain *drain = TAKE(slot->drain);
    if (!drain)
        return;
    classad_inherit(slot->ad, ATTR("Draining"));
    classad_inherit(slot->ad, ATTR("DrainReason"));
    classad_inherit(slot->ad, ATTR("DrainingRequestId"));
    classad_set_int(slot->ad, ATTR("LastDrainStopTime"), clock_wall_seconds());
    slot_visit_claims(slot, resume_claim);
    slot_settle(slot);
    advert_now(slot);
    if (--drain->slot_count)
        return;
    expr_unref(drain->start);
    free(drain->id);
    free(drain->reason);
    free(drain->daemon);
    free(drain);
}

static void retire_claim(struct claim *claim)
{
    const struct drain *drain = slot_top(claim->slot)->drain;
    claim->retiring |= RETIRE_FOR_DRAIN;
    slot_settle(claim->slot);
    if (drain->speed != DRAIN_GRACEFUL || drain->is_closed)
        retirement_evict(claim, RETIRE_FOR_DRAIN, drain->speed == DRAIN_FAST ? STOP_FAST : STOP_GRACEFUL);
}

static void enter_drain(struct slot *slot, struct drain *drain)
{
    leave_drain(slot);
    slot->drain = drain;
    drain->slot_count++;
    classad_set_bool(slot->ad, ATTR("Draining"), true);
    classad_set_string(slot->ad, ATTR("DrainReason"), drain->reason);
    classad_set_string(slot->ad, ATTR("DrainingRequestId"), drain->id);
    classad_set_int(slot->ad, ATTR("LastDrainStartTime"), clock_wall_seconds());
    slot_settle(slot);
    advert_now(slot);
    slot_visit_claims(slot, retire_claim);
}

static bool passes_check(const struct slot *slot, const struct expr *check, struct error *err)
{
    if (!value_to_bool(eval_expr(slot->execute->evaluator, check, slot->ad, NULL), false))
        return error_set(err, ERROR_INVALID, "the -check expression is not true of %s, so nothing is drained",
                         slot->name);
    CHILDREN_FOREACH (child, slot)
        if (!passes_check(child, check, err))
            return false;
    return true;
}

/* The whole machine may be drained while single slots are: it takes their requests over. */
static bool may_begin(const struct execute *execute, const struct slot *only,
                      const struct msg_slot_order *order, struct error *err)
{
    if (order->speed > DRAIN_FAST || order->afterwards > DRAIN_THEN_RECONFIGURE)
        return error_set(err, ERROR_UNSUPPORTED, "this machine does not know that way to drain");
    bool ends_daemon = order->afterwards == DRAIN_THEN_EXIT || order->afterwards == DRAIN_THEN_RESTART;
    if (only && ends_daemon && execute->slots.count > 1)
        return error_set(err, ERROR_INVALID, "to exit or restart on completion, drain the whole of %s",
                         execute->service->name);
    AUTO_EXPR struct expr *check = *order->check ? expr_parse(order->check, CLASSAD_OLD, err) : NULL;
    if (*order->check && !check)
        return error_prefix(err, "-check");
    VEC_FOREACH (each, &execute->slots) {
        const struct slot *slot = *each;
        if (only && slot != only)
            continue;
        if (slot->drain && (only || slot->drain->is_of_machine))
            return error_set(err, ERROR_INVALID,
                             "draining of %s is already in progress (%s); -cancel ends it", slot->name,
                             slot->drain->reason);
        if (check && !passes_check(slot, check, err))
            return false;
    }
    return true;
}

static bool read_start(const struct execute *execute, const struct msg_slot_order *order, struct expr **start,
                       struct error *err)
{
    const char *text = *order->start
                           ? order->start
                           : config_string(execute->service->config, KNOB_DEFAULT_DRAINING_START_EXPR);
    if (order->speed != DRAIN_GRACEFUL || !*text)
        return true;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, err);
    struct value constant;
    if (!expr)
        return error_prefix(err, "-start");
    if (!expr_literal(expr, &constant) || value_to_bool(constant, false))
        *start = TAKE(expr);
    return true;
}

const char *drain_begin(struct execute *execute, struct slot *only, const struct msg_slot_order *order,
                        struct error *err)
{
    struct expr *start = NULL;
    if (!may_begin(execute, only, order, err) || !read_start(execute, order, &start, err))
        return NULL;
    struct drain *drain = NEW(struct drain);
    *drain = (struct drain){.id = *order->request_id ? xstrdup(order->request_id)
                                                     : xasprintf("%lld", (long long)++execute->last_serial),
                            .reason = xstrdup(order->reason),
                            .daemon = xstrdup(order->daemon),
                            .speed = (enum drain_speed)order->speed,
                            .afterwards = (enum drain_completion)order->afterwards,
                            .start = start,
                            .is_of_machine = !only};
    log_info("draining %s: %s", only ? only->name : "all slots", drain->reason);
    VEC_FOREACH (slot, &execute->slots)
        if (!only || *slot == only)
            enter_drain(*slot, drain);
    drain_record_write(execute);
    alarm_soon(execute->review);
    return drain->id;
}

bool drain_cancel(struct execute *execute, struct slot *only, const char *request_id, struct error *err)
{
    bool found = false;
    VEC_FOREACH (slot, &execute->slots) {
        const struct drain *drain = (*slot)->drain;
        if (drain && (!only || *slot == only) && (!*request_id || text_equal(request_id, drain->id))) {
            log_info("%s is no longer drained", (*slot)->name);
            leave_drain(*slot);
            found = true;
        }
    }
    drain_record_write(execute);
    alarm_soon(execute->review);
    return found || !*request_id ||
           error_set(err, ERROR_NOT_FOUND, "no drain has the id '%s'; DrainingRequestId shows it",
                     request_id);
}

struct remainder {
    size_t waited_for, admitted;
    int64_t longest_retirement;
};

static void add_claim(struct remainder *left, const struct claim *claim)
{
    if (!claim)
        return;
    left->admitted += claim->is_backfill;
    left->waited_for += !claim->is_backfill;
    if (!claim->is_backfill && run_is_active(claim->run))
        left->longest_retirement = MAX(left->longest_retirement, retirement_seconds_left(claim));
}

static struct remainder remainder_of(const struct execute *execute, const struct drain *drain)
{
    struct remainder left = {0};
    VEC_FOREACH (slot, &execute->slots) {
        if ((*slot)->drain != drain)
            continue;
        add_claim(&left, (*slot)->claim);
        CHILDREN_FOREACH (child, *slot)
            add_claim(&left, child->claim);
    }
    return left;
}

static void complete(struct execute *execute, struct drain *drain)
{
    static const enum control_action asked_of_master[] = {[DRAIN_THEN_EXIT] = CONTROL_OFF,
                                                          [DRAIN_THEN_RESTART] = CONTROL_RESTART,
                                                          [DRAIN_THEN_RECONFIGURE] = CONTROL_RECONFIGURE};
    log_info("the drain is complete: %s", drain->reason);
    drain->is_complete = true;
    const char *daemon = !*drain->daemon ? "STARTD" : text_equal(drain->daemon, "*") ? "" : drain->daemon;
    if (drain->afterwards >= DRAIN_THEN_EXIT)
        service_ask_master(execute->service, asked_of_master[drain->afterwards], daemon);
    if (drain->afterwards == DRAIN_THEN_RESUME) {
        AUTO_FREE char *id = xstrdup(drain->id);
        (void)drain_cancel(execute, NULL, id, &(struct error){0});
    }
}

static void review(struct execute *execute, struct drain *drain)
{
    struct remainder left = remainder_of(execute, drain);
    drain->longest_retirement = left.longest_retirement;
    if (!left.waited_for && !drain->is_closed) {
        drain->is_closed = true;
        VEC_FOREACH (slot, &execute->slots)
            if ((*slot)->drain == drain)
                slot_visit_claims(*slot, retire_claim);
    }
    if (!left.waited_for && !left.admitted)
        complete(execute, drain);
}

void drains_review(struct execute *execute)
{
    const struct drain *last = NULL;
    VEC_FOREACH (slot, &execute->slots) {
        struct drain *drain = (*slot)->drain;
        if (drain && drain != last && !drain->is_complete) {
            review(execute, drain);
            last = (*slot)->drain;
        }
    }
}

void drains_resume_after_reconfiguration(struct execute *execute)
{
    VEC_FOREACH (slot, &execute->slots) {
        const struct drain *drain = (*slot)->drain;
        if (drain && drain->is_complete && drain->afterwards == DRAIN_THEN_RECONFIGURE)
            (void)drain_cancel(execute, *slot, "", &(struct error){0});
    }
}

void drains_forget(struct execute *execute)
{
    VEC_FOREACH (slot, &execute->slots)
        leave_drain(*slot);
}

int64_t drain_grace_seconds(const struct claim *claim)
{
    const struct drain *drain = slot_top(claim->slot)->drain;
    bool is_admitted = drain && drain->start && value_to_bool(slot_policy(claim->slot, ATTR("Start")), false);
    return is_admitted ? drain->longest_retirement : 0;
}

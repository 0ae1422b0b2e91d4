#include "execute/slots/slot_orders.h"

#include "execute/slots/drain.h"
#include "execute/slots/retirement.h"

static void vacate(struct claim *claim)
{
    retirement_evict(claim, RETIRE_FOR_VACATE, STOP_GRACEFUL);
}

static void vacate_fast(struct claim *claim)
{
    retirement_evict(claim, RETIRE_FOR_VACATE, STOP_FAST);
}

static bool obey(struct execute *execute, const struct msg_slot_order *order,
                 struct msg_slots_ordered *answer, struct error *err)
{
    struct slot *slot = answer->whole_machine ? NULL : slots_find(execute, order->target);
    if (!slot && !answer->whole_machine)
        return error_set(err, ERROR_NOT_FOUND, "there is no slot %.300s; 'condor_status %s' lists them",
                         order->target, execute->service->name);
    if (order->action == SLOT_ACTION_VACATE) {
        void (*visit)(struct claim * claim) = order->speed == DRAIN_FAST ? vacate_fast : vacate;
        if (slot)
            slot_visit_claims(slot, visit);
        else
            claims_visit(execute, visit);
        return true;
    }
    if (slot && slot->parent)
        return error_set(err, ERROR_INVALID, "%s is a dynamic slot: name %s, from which it is carved",
                         slot->name, slot->parent->name);
    if (order->action == SLOT_ACTION_CANCEL_DRAIN)
        return drain_cancel(execute, slot, order->request_id, err);
    if (order->action != SLOT_ACTION_DRAIN)
        return error_set(err, ERROR_UNSUPPORTED, "this machine does not know that order");
    return (answer->request_id = drain_begin(execute, slot, order, err));
}

struct msg_slots_ordered slot_orders_obey(struct execute *execute, const struct msg_slot_order *order,
                                          struct error *err)
{
    struct msg_slots_ordered answer = {
        .ticket = order->ticket, .whole_machine = text_equal_nocase(order->target, execute->service->name)};
    if (!obey(execute, order, &answer, err))
        answer.refusal = err->text;
    return answer;
}

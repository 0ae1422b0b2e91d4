/* actions.c: changing jobs and machines. */
#include "web/routes.h"

static bool act(struct call *call, enum job_action action, const char *done, struct error *err)
{
    struct job_id id;
    struct msg_act request = {.action = action, .targets = call->subject};
    struct msg_acted acted;
    if (!call_job_id(call, &id, err) || !call_unpack(call, err, "{s?s}", "reason", &request.reason))
        return false;
    struct channel *access = call_channel(call, ROLE_ACCESS, err);
    if (!access || !client_act(access, &request, &acted, err))
        return false;
    put_int(call->answer, "done", (int64_t)acted.done);
    put_int(call->answer, "already_done", (int64_t)acted.already_done);
    put_int(call->answer, "wrong_state", (int64_t)acted.wrong_state);
    put_int(call->answer, "denied", (int64_t)acted.denied);
    if (acted.done || acted.already_done)
        return true;
    if (acted.denied)
        return error_set(err, ERROR_DENIED, "job %s is another user's", call->subject);
    if (!acted.wrong_state)
        return error_set(err, ERROR_NOT_FOUND, "there is no job %s in the queue", call->subject);
    call->status = STATUS_CONFLICT;
    return error_set(err, ERROR_INVALID, "job %s cannot be %s in its present state", call->subject, done);
}

bool post_hold(struct call *call, struct error *err)
{
    return act(call, ACTION_HOLD, "held", err);
}

bool post_release(struct call *call, struct error *err)
{
    return act(call, ACTION_RELEASE, "released", err);
}

bool post_remove(struct call *call, struct error *err)
{
    return act(call, ACTION_REMOVE, "removed", err);
}

static bool send_order(struct call *call, struct msg_slot_order order, struct error *err)
{
    order.target = call->subject;
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    return manager && client_call(manager, MSG_FROM(slot_order, order), MSG_SLOTS_ORDERED, err);
}

bool post_drain(struct call *call, struct error *err)
{
    static const char *const speeds[] = {
        [DRAIN_GRACEFUL] = "graceful", [DRAIN_QUICK] = "quick", [DRAIN_FAST] = "fast", NULL};
    const char *how = NULL, *reason = NULL;
    int resumes = false;
    size_t speed = DRAIN_GRACEFUL;
    return call_unpack(call, err, "{s?s s?s s?b}", "how", &how, "reason", &reason, "resume", &resumes) &&
           choose_word("how", how, speeds, &speed, err) &&
           send_order(call,
                      (struct msg_slot_order){.action = SLOT_ACTION_DRAIN,
                                              .speed = speed,
                                              .afterwards = resumes ? DRAIN_THEN_RESUME : DRAIN_THEN_STAY,
                                              .reason = reason},
                      err);
}

bool post_resume(struct call *call, struct error *err)
{
    return send_order(call, (struct msg_slot_order){.action = SLOT_ACTION_CANCEL_DRAIN}, err);
}

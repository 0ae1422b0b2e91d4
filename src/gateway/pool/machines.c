/* Draining and vacating. The machine is the one that the dialled address names. */
#include "base/text.h"
#include "gateway/commands.h"
#include "gateway/pool/contact.h"
#include "gateway/request.h"

enum {
    VACATE_ALL_FAST = 474,
    VACATE_SLOT = 465,
    VACATE_SLOT_FAST = 475,
    CANCEL_DRAIN = 513,
    HOW_FAST_STEP = 10, /* HowFast is 0, 10 or 20 */
};

/* An address without a name is from an address file, and so stands for this host's machine. */
static char *machine_of(const struct call *call)
{
    enum role role = ROLE_COUNT;
    AUTO_FREE char *name = contact_read(call->target, &role);
    return role == ROLE_EXECUTE ? TAKE(name) : xstrdup(config_string(call->config, KNOB_FULL_HOSTNAME));
}

static const struct message *send_order(struct call *call, const struct msg_slot_order *order,
                                        struct error *err)
{
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    return manager ? client_call(manager, MSG_FROM(slot_order, *order), MSG_SLOTS_ORDERED, err) : NULL;
}

static bool read_pace(const struct classad *request, struct msg_slot_order *order, struct error *err)
{
    int64_t how_fast = classad_get_int(request, ATTR("HowFast"), 0);
    order->speed = how_fast <= 0 ? DRAIN_GRACEFUL : how_fast <= HOW_FAST_STEP ? DRAIN_QUICK : DRAIN_FAST;
    /* Both protocols number these alike. */
    order->afterwards = (uint64_t)classad_get_int(request, ATTR("ResumeOnCompletion"), DRAIN_THEN_STAY);
    if (order->afterwards > DRAIN_THEN_RECONFIGURE)
        return error_set(err, ERROR_INVALID, "ResumeOnCompletion must be from 0 to %d",
                         DRAIN_THEN_RECONFIGURE);
    return classad_get_int(request, ATTR("Deadline"), 0) == 0 ||
           error_set(err, ERROR_UNSUPPORTED, "a drain with a deadline is not supported");
}

bool serve_drain(struct call *call, struct error *err)
{
    AUTO_AD struct classad *request = cedar_get_ad(call->stream), *reply = classad_new(NULL);
    if (!cedar_finish(call->stream, err))
        return false;
    AUTO_FREE char *machine = machine_of(call);
    AUTO_BUFFER struct buffer check = {0}, start = {0};
    struct msg_slot_order order = {
        .action = call->command == CANCEL_DRAIN ? SLOT_ACTION_CANCEL_DRAIN : SLOT_ACTION_DRAIN,
        .target = machine,
        .reason = classad_get_string(request, ATTR("DrainReason"), ""),
        .check = request_expression(request, ATTR("CheckExpr"), &check),
        .start = request_expression(request, ATTR("StartExpr"), &start),
        .request_id = classad_get_string(request, ATTR("RequestID"), ""),
    };
    const struct message *answer = read_pace(request, &order, err) ? send_order(call, &order, err) : NULL;
    classad_set_bool(reply, ATTR("Result"), answer != NULL);
    if (answer) {
        classad_set_string(reply, ATTR("RequestID"), answer->slots_ordered.request_id);
    } else {
        classad_set_string(reply, ATTR("ErrorString"), err->text);
        classad_set_int(reply, ATTR("ErrorCode"), 1);
    }
    cedar_put_ad(call->stream, reply, NULL);
    return cedar_send(call->stream, err);
}

bool serve_vacate(struct call *call, struct error *err)
{
    AUTO_BUFFER struct buffer target = {0};
    bool names_slot = call->command == VACATE_SLOT || call->command == VACATE_SLOT_FAST;
    if (names_slot) {
        cedar_get_text(call->stream, &target);
        if (!cedar_finish(call->stream, err))
            return false;
    }
    AUTO_FREE char *machine = machine_of(call);
    if (!strchr(buffer_text(&target), '@'))
        buffer_printf(&target, "%s%s", names_slot ? "@" : "", machine);
    bool is_fast = call->command == VACATE_ALL_FAST || call->command == VACATE_SLOT_FAST;
    struct msg_slot_order order = {.action = SLOT_ACTION_VACATE,
                                   .target = buffer_text(&target),
                                   .speed = is_fast ? DRAIN_FAST : DRAIN_GRACEFUL};
    return send_order(call, &order, err);
}

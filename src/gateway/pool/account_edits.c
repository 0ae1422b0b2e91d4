/* The negotiator's commands that change an account. */
#include "base/text.h"
#include "gateway/commands.h"
#include "gateway/request.h"

enum operand {
    NO_NAME,
    NAME_ONLY,
    REAL,
    INTEGER,
};

static const struct edit_command {
    int number;
    enum account_action action;
    enum operand operand;
} edit_commands[] = {
    {449, ACCOUNT_SET_PRIORITY, REAL},   {458, ACCOUNT_RESET_USAGE, NAME_ONLY},
    {459, ACCOUNT_SET_FACTOR, REAL},     {460, ACCOUNT_RESET_ALL, NO_NAME},
    {482, ACCOUNT_DELETE, NAME_ONLY},    {494, ACCOUNT_SET_USAGE, REAL},
    {495, ACCOUNT_SET_BEGIN, INTEGER},   {496, ACCOUNT_SET_LAST, INTEGER},
    {525, ACCOUNT_SET_CEILING, INTEGER}, {530, ACCOUNT_SET_FLOOR, INTEGER},
};

static const struct lease_command {
    int number;
    const char *attr;
    enum account_action set, cancel;
} lease_commands[] = {
    {532, "Ceiling", ACCOUNT_SET_CEILING, ACCOUNT_END_CEILING_LEASE},
    {533, "Floor", ACCOUNT_SET_FLOOR, ACCOUNT_END_FLOOR_LEASE},
    {534, "PriorityFactor", ACCOUNT_SET_FACTOR, ACCOUNT_END_FACTOR_LEASE},
};

static bool send_edit(struct call *call, const struct msg_account_edit *edit, struct error *err)
{
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    return manager && client_call(manager, MSG_FROM(account_edit, *edit), MSG_OK, err);
}

/* Only this edit has an answer, which condor_userprio reads and the bindings do not wait for. */
static void answer_factor(struct cedar *stream, const struct error *failure)
{
    AUTO_AD struct classad *reply = classad_new(NULL);
    classad_set_int(reply, ATTR("ErrorCode"), failure != NULL);
    if (failure)
        classad_set_string(reply, ATTR("ErrorString"), failure->text);
    cedar_put_ad(stream, reply, NULL);
    struct error ignored;
    (void)cedar_send(stream, &ignored);
}

bool serve_account_edit(struct call *call, struct error *err)
{
    const struct edit_command *command = edit_commands;
    while (command < &edit_commands[COUNT_OF(edit_commands) - 1] && command->number != call->command)
        command++;
    AUTO_BUFFER struct buffer name = {0}, value = {0};
    if (command->operand != NO_NAME)
        cedar_get_text(call->stream, &name);
    /* A real travels with 31 bits, so that 1 arrives as 0.9999999995. */
    if (command->operand == REAL)
        buffer_printf(&value, "%.8g", cedar_get_real(call->stream));
    else if (command->operand == INTEGER)
        buffer_add_int(&value, cedar_get_int(call->stream));
    if (command->operand != NO_NAME && !cedar_finish(call->stream, err))
        return false;
    struct msg_account_edit edit = {
        .action = command->action, .name = buffer_text(&name), .value = buffer_text(&value)};
    bool ok = send_edit(call, &edit, err);
    if (command->action == ACCOUNT_SET_FACTOR)
        answer_factor(call->stream, ok ? NULL : err);
    return ok;
}

static bool edit_lease(struct call *call, const struct classad *request, struct error *err)
{
    const struct lease_command *command = lease_commands;
    while (command < &lease_commands[COUNT_OF(lease_commands) - 1] && command->number != call->command)
        command++;
    const char *action = classad_get_string(request, ATTR("Action"), "");
    int64_t seconds = classad_get_int(request, ATTR("Duration"), 0);
    bool cancels = text_equal_nocase(action, "cancel");
    if (!cancels && (!text_equal_nocase(action, "set") || seconds <= 0))
        return error_set(err, ERROR_INVALID, "the Action must be cancel, or set with a Duration");
    AUTO_BUFFER struct buffer value = {0};
    struct msg_account_edit edit = {.action = cancels ? command->cancel : command->set,
                                    .name = classad_get_string(request, ATTR("Submitter"), ""),
                                    .value = request_expression(request, attr_of(command->attr), &value),
                                    .seconds = cancels ? 0 : (uint64_t)seconds};
    return send_edit(call, &edit, err);
}

bool serve_account_lease(struct call *call, struct error *err)
{
    AUTO_AD struct classad *request = cedar_get_ad(call->stream), *reply = classad_new(NULL);
    if (!cedar_finish(call->stream, err))
        return false;
    bool ok = edit_lease(call, request, err);
    classad_set_bool(reply, ATTR("Success"), ok);
    classad_set_string(reply, ATTR("ErrorString"), ok ? "" : err->text);
    cedar_put_ad(call->stream, reply, NULL);
    return cedar_send(call->stream, err);
}

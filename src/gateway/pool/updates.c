/* Advertising and invalidating. The protocol has no room for a refusal, which therefore only reaches the log.
 */
#include "base/log.h"
#include "gateway/commands.h"
#include "gateway/pool/ad_types.h"
#include "gateway/request.h"

static bool pass_on(struct channel *manager, int64_t command, struct classad *ad, struct error *err)
{
    bool invalidates = command_invalidates(command);
    const char *type = ad_type_of_command(command);
    if (!type)
        type = classad_get_string(ad, invalidates ? ATTR("TargetType") : ATTR("MyType"), "");
    if (!invalidates)
        return client_call(manager, MSG(post, type, command == COMMAND_MERGE, ad), MSG_OK, err);
    AUTO_BUFFER struct buffer constraint = {0};
    request_expression(ad, ATTR("Requirements"), &constraint);
    const char *name = classad_get_string(ad, ATTR("Name"), "");
    return client_call(manager, MSG(unpost, type, name, buffer_text(&constraint)), MSG_OK, err);
}

static bool serve_one(struct call *call, struct channel *manager, int64_t command, struct error *err)
{
    AUTO_AD struct classad *ad = cedar_get_ad(call->stream);
    if (!cedar_finish(call->stream, err))
        return false;
    bool is_taken = pass_on(manager, command, ad, err);
    if (!is_taken && (err->kind == ERROR_UNAVAILABLE || command == COMMAND_UPDATE_WITH_ACK))
        return false;
    if (!is_taken)
        log_warning("an ad from %s@%s is refused: %s", call->user, call->domain, err->text);
    if (command != COMMAND_UPDATE_WITH_ACK)
        return true;
    cedar_put_int(call->stream, 1);
    return cedar_send(call->stream, err);
}

/* More may follow on the connection, each as a bare command, until another kind of command or its end. */
bool serve_pool_update(struct call *call, struct error *err)
{
    struct channel *manager = call_channel(call, ROLE_MANAGER, err);
    for (int64_t command = call->command; manager && serve_one(call, manager, command, err);) {
        command = cedar_get_int(call->stream);
        if (!cedar_check(call->stream, err))
            return err->kind == ERROR_UNAVAILABLE;
        const struct gateway_command *next = gateway_command_of(command);
        if (!next || next->handler != serve_pool_update)
            return true;
    }
    return false;
}

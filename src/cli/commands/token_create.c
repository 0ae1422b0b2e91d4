/* condor_token_create: signs a token with a key on this host. */
#include "base/clock.h"
#include "cli/command.h"
#include "cli/security/token_order.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    OPTION_IDENTITY = TOKEN_OPTION_FIRST_OWN,
    OPTION_KEY,
    OPTION_MACHINE,
};

struct request {
    struct token_order order;
    struct token_terms terms;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_IDENTITY)
        request->terms.identity = use->arguments[0];
    else if (use->id == OPTION_KEY)
        request->terms.key_name = use->arguments[0];
    else if (use->id == OPTION_MACHINE)
        request->terms.machine = use->arguments[0];
    else
        return token_order_apply(&request->order, use, err);
    return true;
}

static bool create(const struct request *request, struct error *err)
{
    struct token_terms terms = request->terms;
    const struct token_order *order = &request->order;
    if (!terms.identity && !terms.machine)
        return error_set(err, ERROR_INVALID,
                         "say whose token it is, with -identity USER@DOMAIN or -machine HOST");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    if (!config)
        return false;
    AUTO_FREE char *machines = terms.identity ? NULL : xasprintf(POOL_USER "@%s", terms.machine);
    AUTO_FREE char *scope = scope_of_levels(order->levels ?: terms.machine ? PERMISSIONS_OF_MACHINE : 0);
    terms.identity = terms.identity ?: machines;
    terms.scope = scope;
    terms.expires_at = order->lifetime ? clock_wall_seconds() + order->lifetime : 0;
    AUTO_TOKEN struct token token = {0};
    if (!keyring_issue(config, terms, &token, err))
        return error_prefix(err, "no token was made (condor_token_fetch gets your own without the key)");
    AUTO_FREE char *text = token_format(&token);
    return token_order_deliver(order, config, text, err);
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"identity", 1, OPTION_IDENTITY, "USER@DOMAIN", "who its bearer is"},
        {"machine", 1, OPTION_MACHINE, "HOST", "make it for that execute machine and no other"},
        {"key", 1, OPTION_KEY, "NAME", "sign it with this file of SEC_PASSWORD_DIRECTORY"},
        {0},
    };
    static const struct option_parser parser = {
        "-identity USER@DOMAIN [OPTION]...", {options, token_options}, apply};
    struct request request = {0};
    struct error err;
    bool done = options_parse(&parser, argc, argv, &request, &err) && create(&request, &err);
    return done ? 0 : command_fail(&err);
}

const struct command command_token_create = {
    .name = "token_create",
    .htcondor_name = "condor_token_create",
    .summary = "Sign a token for a user or a machine",
    .run = run,
};

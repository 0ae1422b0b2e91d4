/* condor_token_fetch: asks a daemon of this host for a token of the user's own. */
#include "cli/command.h"
#include "cli/security/token_order.h"
#include "client/client.h"
#include "net/role.h"

enum {
    OPTION_TYPE = TOKEN_OPTION_FIRST_OWN
};

struct request {
    struct token_order order;
    enum role role;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id != OPTION_TYPE)
        return token_order_apply(&request->order, use, err);
    request->role = role_of_subsystem(use->arguments[0]);
    return request->role == ROLE_ACCESS || request->role == ROLE_MANAGER ||
           error_set(err, ERROR_INVALID, "-type must be SCHEDD or COLLECTOR");
}

static bool fetch(const struct request *request, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *channel =
        config ? client_open_daemon(config, request->role, NULL, NULL, err) : NULL;
    const struct message *order =
        MSG(token_fetch, .levels = request->order.levels, .lifetime = (uint64_t)request->order.lifetime);
    const struct message *answer = channel ? client_call(channel, order, MSG_TOKEN_ISSUED, err) : NULL;
    return answer && token_order_deliver(&request->order, config, answer->token_issued.token, err);
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"type", 2, OPTION_TYPE, "DAEMON", "ask SCHEDD, which is the default, or COLLECTOR"},
        OPTION_LACKED("name", 1),
        OPTION_LACKED("pool", 1),
        OPTION_LACKED("remote", 1),
        OPTION_LACKED("key", 1),
        {0},
    };
    static const struct option_parser parser = {"[OPTION]...", {options, token_options}, apply};
    struct request request = {.role = ROLE_ACCESS};
    struct error err;
    bool done = options_parse(&parser, argc, argv, &request, &err) && fetch(&request, &err);
    return done ? 0 : command_fail(&err);
}

const struct command command_token_fetch = {
    .name = "token_fetch",
    .htcondor_name = "condor_token_fetch",
    .summary = "Get a token of your own from this host's access point",
    .run = run,
};

/* condor_ping: who a daemon takes the user for, and which levels it grants. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "client/client.h"
#include "net/role.h"
#include "net/trust.h"

enum {
    OPTION_NAME = OPTION_FIRST_OWN,
    OPTION_ADDRESS,
    OPTION_POOL,
    OPTION_TYPE,
    OPTION_QUIET,
    OPTION_TABLE,
    OPTION_VERBOSE,
};

#define TABLE_FORMAT "%20s %14s %10s %9s %8s %s\n"

struct request {
    const char *name, *address, *pool;
    enum role role;
    int style;
    VEC(enum permission) levels;
};

static bool add_level(struct request *request, const char *name, struct error *err)
{
    enum permission level = 0;
    if (text_equal_nocase(name, "ALL")) {
        for (; level < LEVEL_COUNT; level++)
            VEC_PUSH(&request->levels, level);
    } else if (permission_parse(name, &level, err)) {
        VEC_PUSH(&request->levels, level);
    } else {
        return false;
    }
    return true;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_OPERAND)
        return add_level(request, use->typed, err);
    if (use->id == OPTION_NAME)
        request->name = use->arguments[0];
    else if (use->id == OPTION_ADDRESS)
        request->address = use->arguments[0];
    else if (use->id == OPTION_POOL)
        request->pool = use->arguments[0];
    else if (use->id == OPTION_TYPE)
        request->role = role_of_subsystem(use->arguments[0]);
    else
        request->style = use->id;
    return request->role < ROLE_PORT ||
           error_set(err, ERROR_INVALID, "%s must be SCHEDD, COLLECTOR, NEGOTIATOR, STARTD or MASTER",
                     use->typed);
}

static bool report(const struct request *request, enum permission level, const struct msg_pong *pong,
                   bool is_local)
{
    const char *method = is_local ? "FS" : "IDTOKENS", *cipher = is_local ? "none" : "AES";
    const char *name = permission_name(level), *place = request->address ?: request->name;
    AUTO_FREE char *daemon = xstrdup(role_names(request->role)->subsystem);
    text_make_lower(daemon);
    AUTO_FREE char *target =
        place ? xasprintf("%s %s", daemon, place) : xasprintf("%s%s", is_local ? "local " : "", daemon);
    bool is_held = pong->permissions & 1U << level;
    struct error why;
    if (!is_held)
        permission_explain(level, pong->identity, *pong->scope ? pong->scope : NULL, name, &why);
    if (request->style == OPTION_TABLE)
        (void)printf(TABLE_FORMAT, name, method, cipher, cipher, is_held ? "ALLOW" : "DENY", pong->identity);
    else if (request->style == OPTION_VERBOSE)
        (void)printf("%-28s %s\n%-28s %s\n%-28s %s\n%-28s %s\n%-28s %s\n%-28s %s\n%-28s %s\n\n",
                     "Destination:", target, "Instruction:", name, "Encryption:", cipher,
                     "Integrity:", cipher, "Authenticated using:", method, "Remote Mapping:", pong->identity,
                     "Authorized:", is_held ? "TRUE" : "FALSE");
    else if (!request->style && is_held)
        (void)printf("%s command using (%s, %s, and %s) succeeded as %s to %s.\n", name, cipher, cipher,
                     method, pong->identity, target);
    if (!is_held && request->style != OPTION_QUIET && request->style != OPTION_TABLE)
        (void)printf("%s failed!\n%s\n", name, why.text);
    return is_held;
}

static int ping(const struct request *request)
{
    struct error err;
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    AUTO_CHANNEL struct channel *channel =
        !config            ? NULL
        : request->address ? channel_open(config, request->address, request->role, &err)
                           : client_open_daemon(config, request->role, request->pool, request->name, &err);
    const struct message *answer = channel ? client_call(channel, MSG(ping), MSG_PONG, &err) : NULL;
    if (!answer)
        return request->style == OPTION_QUIET ? 1 : command_fail(&err);
    if (request->style == OPTION_TABLE)
        (void)printf(TABLE_FORMAT, "Instruction", "Authentication", "Encryption", "Integrity", "Decision",
                     "Identity");
    int status = 0;
    VEC_FOREACH (level, &request->levels)
        status |= !report(request, *level, &answer->pong, channel_is_local(channel));
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"type", 2, OPTION_TYPE, "DAEMON", "SCHEDD, which is the default, COLLECTOR, STARTD or MASTER"},
        {"subsystem", 1, OPTION_TYPE, "DAEMON", NULL},
        {"name", 1, OPTION_NAME, "NAME", "that daemon, rather than this host's"},
        {"address", 2, OPTION_ADDRESS, "ADDRESS", "the daemon at <HOST:PORT>"},
        {"pool", 1, OPTION_POOL, "HOST[:PORT]", "find it through this manager"},
        {"quiet", 1, OPTION_QUIET, "", "only set the exit status"},
        {"table", 2, OPTION_TABLE, "", "print a table"},
        {"verbose", 4, OPTION_VERBOSE, "", "print a paragraph for each level"},
        {"debug", 1, OPTION_IGNORED, "", NULL},
        OPTION_LACKED("config", 1),
        OPTION_LACKED("long", 1),
        OPTION_LACKED("format", 1),
        OPTION_LACKED("af", 2),
        OPTION_LACKED("autoformat", 2),
        {0},
    };
    static const struct option_parser parser = {"[OPTION]... LEVEL...|ALL", {options}, apply};
    struct request request = {.role = ROLE_ACCESS};
    struct error err;
    bool is_valid =
        options_parse(&parser, argc, argv, &request, &err) &&
        (request.levels.count || error_set(&err, ERROR_INVALID, "name a level, such as WRITE, or ALL"));
    int status = is_valid ? ping(&request) : command_fail(&err);
    VEC_RELEASE(&request.levels);
    return status;
}

const struct command command_ping = {
    .name = "ping",
    .htcondor_name = "condor_ping",
    .summary = "Show who a daemon takes you for, and what it lets you do",
    .run = run,
};

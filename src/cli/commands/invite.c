/* kuntur invite: prints the command with which one new host joins the pool. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "client/client.h"
#include "net/address.h"

enum {
    OPTION_ACCESS_POINT = OPTION_FIRST_OWN,
    OPTION_NAME,
    OPTION_LIFETIME,
};

enum {
    USUAL_SECONDS = 900
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct msg_invite *request = context;
    int64_t seconds = 0;
    if (use->id == OPTION_ACCESS_POINT)
        request->is_for_access_point = true;
    else if (use->id == OPTION_NAME)
        request->host = use->arguments[0];
    else if (use->id != OPTION_LIFETIME)
        return error_set(err, ERROR_INVALID, "unexpected '%s': give the new host's name with -name",
                         use->typed);
    else if (option_number(use, 1, &seconds, err))
        request->lifetime = (uint64_t)seconds;
    else
        return false;
    return true;
}

/* Its usual port is any that is free, where the new host would lose it at the next start. */
static bool check_listening(const struct config *config, struct error *err)
{
    if (!config_is_personal(config) || config_int(config, KNOB_SHARED_PORT_PORT))
        return true;
    return error_set(err, ERROR_UNAVAILABLE,
                     "your personal pool listens only on this host. To open it to others, put these lines in "
                     "~/.condor/user_config, and run 'kuntur down' and 'kuntur up':\n"
                     "    NETWORK_INTERFACE = *\n    SHARED_PORT_PORT = %d",
                     DEFAULT_PORT);
}

static bool invite(const struct msg_invite *request, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *manager =
        config && check_listening(config, err) ? client_open_manager(config, NULL, err) : NULL;
    const struct message *answer =
        manager ? client_call(manager, MSG_FROM(invite, *request), MSG_INVITED, err) : NULL;
    struct address address;
    if (!answer || !address_parse(answer->invited.address, &address, err))
        return false;
    if (address_is_loopback(&address))
        (void)fputs("WARNING: the manager listens only on its own host; see NETWORK_INTERFACE\n", stderr);
    /* On standard error, so that the output is the command alone. */
    (void)fprintf(stderr, "Run this on the new %s. It works once, within %llu seconds:\n",
                  request->is_for_access_point ? "access point" : "machine",
                  (unsigned long long)request->lifetime);
    const char *quote = strchr(address.host, ':') ? "'" : "";
    (void)printf("kuntur join %s%s%s %s\n", quote, answer->invited.address, quote, answer->invited.secret);
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"access-point", 1, OPTION_ACCESS_POINT, "", "invite an access point, which gets the signing key"},
        {"name", 1, OPTION_NAME, "HOST", "the name that it gets, rather than its own"},
        {"lifetime", 1, OPTION_LIFETIME, "SECONDS", "how long the invitation lasts, if not 900"},
        {0},
    };
    static const struct option_parser parser = {"[OPTION]...", {options}, apply};
    struct msg_invite request = {.lifetime = USUAL_SECONDS};
    struct error err;
    bool done = options_parse(&parser, argc, argv, &request, &err) && invite(&request, &err);
    return done ? 0 : command_fail(&err);
}

const struct command command_invite = {
    .name = "invite",
    .summary = "Print the command with which a new host joins this pool",
    .run = run,
};

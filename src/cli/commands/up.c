/* kuntur up: starts the personal pool, or the configured one, unless it is running. */
#include <stdio.h>

#include "classad/eval.h"
#include "cli/command.h"
#include "cli/host/daemons.h"
#include "cli/options/option_table.h"

static bool refuse_operand(void *context, const struct option_use *use, struct error *err)
{
    (void)context;
    return error_set(err, ERROR_INVALID, "unexpected '%s': the configuration comes from CONDOR_CONFIG",
                     use->typed);
}

static void describe(const struct config *config, const struct classad *daemons, bool was_running)
{
    (void)printf("%s is %s, with its logs in %s\n",
                 config_is_personal(config) ? "Your personal pool" : "This host",
                 was_running ? "already up" : "up", config_string(config, KNOB_LOG));
    if (classad_get_int(daemons, ATTR("NumHold"), 0))
        (void)puts("Some of its daemons are turned off: 'kuntur on' starts them.");
    if (!classad_get_bool(daemons, ATTR("IsReady"), false))
        (void)puts("Some of its daemons are not ready: 'kuntur who -daemons' shows which.");
    (void)puts(
        "Run jobs with 'kuntur submit FILE', watch them with 'kuntur q', and stop it with 'kuntur down'.");
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"", {NULL}, refuse_operand};
    struct error err;
    if (!options_parse(&parser, argc, argv, NULL, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    if (!config)
        return command_fail(&err);
    AUTO_AD struct classad *daemons = host_daemons(config, NULL, &err);
    bool was_running = daemons;
    if (!was_running && host_start_master() != 0)
        return 1;
    if (!was_running && !(daemons = host_daemons(config, NULL, &err)))
        return command_fail(&err);
    describe(config, daemons, was_running);
    return 0;
}

const struct command command_up = {
    .name = "up",
    .summary = "Start a personal pool, or the configured one",
    .run = run,
};

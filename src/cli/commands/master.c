/* condor_master: turns HTCondor's options into those of kuntur-master, and becomes it. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "net/role.h"

enum {
    OPTION_FOREGROUND = OPTION_FIRST_OWN,
    OPTION_BACKGROUND,
    OPTION_CONFIG,
    OPTION_NAME,
    OPTION_PID_FILE,
    OPTION_JOBS_BESIDE,
};

struct request {
    bool in_foreground;
    const char *pid_file, *anchor_file;
};

static const struct option_row options[] = {
    {"foreground", 1, OPTION_FOREGROUND, "", "stay in the foreground"},
    {"background", 1, OPTION_BACKGROUND, "", "the default: return when the daemons are ready"},
    {"config", 1, OPTION_CONFIG, "FILE", "the configuration, in place of CONDOR_CONFIG"},
    {"name", 1, OPTION_NAME, "NAME", "the master's name in the pool, in place of MASTER_NAME"},
    {"pidfile", 3, OPTION_PID_FILE, "FILE", "write the master's process id there"},
    {"jobs-beside", 4, OPTION_JOBS_BESIDE, "FILE", "put jobs in kuntur-jobs.service, which wrote this file"},
    {0},
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    switch (use->id) {
    case OPTION_FOREGROUND:
    case OPTION_BACKGROUND:
        request->in_foreground = use->id == OPTION_FOREGROUND;
        return true;
    case OPTION_CONFIG:
    case OPTION_NAME:
        (void)setenv(use->id == OPTION_CONFIG ? "CONDOR_CONFIG" : "_CONDOR_MASTER_NAME", use->arguments[0],
                     1);
        return true;
    case OPTION_PID_FILE:
        request->pid_file = use->arguments[0];
        return true;
    case OPTION_JOBS_BESIDE:
        request->anchor_file = use->arguments[0];
        return true;
    default:
        return error_set(err, ERROR_INVALID, "unexpected '%s': -help lists the options", use->typed);
    }
}

static bool become_master(const struct request *request, struct error *err)
{
    const char *words[7] = {role_names(ROLE_MASTER)->program}, **next = words + 1;
    if (request->in_foreground)
        *next++ = MASTER_FOREGROUND_OPTION;
    if (request->pid_file) {
        *next++ = MASTER_PID_FILE_OPTION;
        *next++ = request->pid_file;
    }
    if (request->anchor_file) {
        *next++ = MASTER_JOBS_BESIDE_OPTION;
        *next = request->anchor_file;
    }
    return command_become(words, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]...", {options}, apply};
    struct request request = {0};
    struct error err;
    (void)(options_parse(&parser, argc, argv, &request, &err) && become_master(&request, &err));
    return command_fail(&err);
}

const struct command command_master = {
    .name = "master",
    .htcondor_name = "condor_master",
    .summary = "Start this host's daemons",
    .run = run,
};

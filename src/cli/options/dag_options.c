#include "cli/options/dag_options.h"

#include <stdio.h>

#include "base/words.h"
#include "cli/options/option_table.h"

enum {
    OPTION_NO_EFFECT = OPTION_FIRST_OWN,
    OPTION_DAG,
    OPTION_APPEND,
    OPTION_INCLUDE_ENV,
    OPTION_INSERT_ENV,
    OPTION_AUTO_RESCUE,
    OPTION_RESCUE_NUMBER,
    OPTION_PRIORITY,
    OPTION_VERBOSITY,
    OPTION_NO_SUBMIT,
    OPTION_UPDATE_SUBMIT,
    OPTION_RECOVER,
    OPTION_FORCE,
    OPTION_USE_DAG_DIR,
    OPTION_IMPORT_ENV,
    OPTION_RECURSE,
    OPTION_NO_RECURSE,
    OPTION_RUN_POST,
    OPTION_SKIP_POST,
    OPTION_SUPPRESS_MAIL,
    OPTION_ALLOW_MAIL,
    OPTION_CONFIG,
    OPTION_LOCK_FILE,
    OPTION_INSERT_FILE,
    OPTION_BATCH_NAME,
    OPTION_BATCH_ID,
    OPTION_REMOTE,
    OPTION_RESCUE_FILE,
    OPTION_SAVE_FILE,
    OPTION_PROGRAM,
    OPTION_NOTIFICATION,
    OPTION_LOG_DIRECTORY,
    OPTION_THROTTLE, /* plus enum dag_throttle */
};

static const struct option_row shared_rows[] = {
    {"force", 1, OPTION_FORCE, "",
     "Start afresh: overwrite an earlier run's files, and retire its rescue files"},
    {"no_submit", 4, OPTION_NO_SUBMIT, "", "Only write FILE.condor.sub"},
    {"update_submit", 2, OPTION_UPDATE_SUBMIT, "", "Overwrite FILE.condor.sub, but keep its -max options"},
    {"maxidle", 4, OPTION_THROTTLE + THROTTLE_IDLE_JOBS, "NUMBER",
     "Submit no node while this many jobs are idle"},
    {"maxjobs", 4, OPTION_THROTTLE + THROTTLE_NODES, "NUMBER", "The most nodes in the queue at once"},
    {"maxpre", 5, OPTION_THROTTLE + THROTTLE_PRE_SCRIPTS, "NUMBER", "The most PRE scripts at once"},
    {"maxpost", 5, OPTION_THROTTLE + THROTTLE_POST_SCRIPTS, "NUMBER", "The most POST scripts at once"},
    {"maxhold", 4, OPTION_THROTTLE + THROTTLE_HOLD_SCRIPTS, "NUMBER", "The most HOLD scripts at once"},
    {"priority", 1, OPTION_PRIORITY, "NUMBER", "Add this to every node's priority"},
    {"append", 1, OPTION_APPEND, "COMMAND", "Add a submit command to FILE.condor.sub"},
    {"insert_sub_file", 8, OPTION_INSERT_FILE, "FILE", "Add a file of them, before those of -append"},
    {"autorescue", 2, OPTION_AUTO_RESCUE, "0|1", "Whether to resume from the latest rescue file"},
    {"dorescuefrom", 5, OPTION_RESCUE_NUMBER, "NUMBER", "Resume from the rescue file of this number"},
    {"rescuefile", 3, OPTION_RESCUE_FILE, "FILE", "Resume from this rescue file"},
    {"load_save", 3, OPTION_SAVE_FILE, "FILE", "Resume from this save point; a bare name is in save_files"},
    {"dorecovery", 5, OPTION_RECOVER, "", "Resume from what FILE.nodes.log shows to be done"},
    {"alwaysrunpost", 3, OPTION_RUN_POST, "", "Run a POST script even after a failed PRE script"},
    {"dontalwaysrunpost", 5, OPTION_SKIP_POST, "", "Do not"},
    {"notification", 3, OPTION_NOTIFICATION, "WHEN",
     "Send mail about the DAG itself: always, complete, error, never"},
    {"suppress_notification", 3, OPTION_SUPPRESS_MAIL, "", "Send no mail about nodes' jobs"},
    {"dont_suppress_notification", 5, OPTION_ALLOW_MAIL, "", "Send the mail that nodes' jobs ask for"},
    {"batch-name", 1, OPTION_BATCH_NAME, "NAME", "What condor_q calls the DAG and its jobs"},
    {"batch-id", 7, OPTION_BATCH_ID, "ID", "Show them with other jobs of the same id"},
    {"config", 2, OPTION_CONFIG, "FILE", "A configuration file for this DAG"},
    {"usedagdir", 2, OPTION_USE_DAG_DIR, "", "Run each DAG in its file's directory"},
    {"outfile_dir", 1, OPTION_LOG_DIRECTORY, "DIRECTORY", "Where FILE.dagman.out goes"},
    {"debug", 2, OPTION_VERBOSITY, "LEVEL", "How much goes into it, from 0 to 7"},
    {"lockfile", 3, OPTION_LOCK_FILE, "FILE", "The lock that keeps a second run from starting"},
    {"import_env", 2, OPTION_IMPORT_ENV, "", "Give the DAG all of this environment"},
    {"include_env", 3, OPTION_INCLUDE_ENV, "NAME,NAME", "Give it these variables"},
    {"insert_env", 8, OPTION_INSERT_ENV, "NAME=VALUE;NAME=VALUE", "Set these variables for it"},
    {"do_recurse", 3, OPTION_RECURSE, "", "Check sub-DAGs, and write their .condor.sub files, now"},
    {"no_recurse", 4, OPTION_NO_RECURSE, "", "Leave that until each starts, as is the default"},
    {"remote", 1, OPTION_REMOTE, "NAME", "Submit to this access point, which must see the same files"},
    {"dagman", 4, OPTION_PROGRAM, "PROGRAM", "Run this in place of condor_dagman"},
    {"version", 4, OPTION_VERSION, "", NULL},
    {"verbose", 1, OPTION_NO_EFFECT, "", "No effect: errors are always told in full"},
    {"allowversionmismatch", 3, OPTION_NO_EFFECT, "", "No effect: any version's FILE.condor.sub will do"},
    {"submitmethod", 3, OPTION_NO_EFFECT, "0|1", "No effect: nodes are always submitted directly"},
    {"allowlogerror", 6, OPTION_NO_EFFECT, "", NULL},
    {"noeventchecks", 3, OPTION_NO_EFFECT, "", NULL},
    {"dumprescue", 2, OPTION_IGNORED, "", NULL},
    OPTION_LACKED("valgrind", 2),
    OPTION_LACKED("schedd-address-file", 8),
    OPTION_LACKED("schedd-daemon-ad-file", 8),
    OPTION_LACKED("setuponly", 2),
    {0},
};

static const struct option_row manager_rows[] = {
    {"dag", 3, OPTION_DAG, "FILE", "A DAG file; several run as one"},
    {"csdversion", 2, OPTION_NO_EFFECT, "VERSION", NULL},
    /* Those of every HTCondor daemon: foreground, port and log directory. */
    {"f", 1, OPTION_NO_EFFECT, "", NULL},
    {"p", 1, OPTION_NO_EFFECT, "PORT", NULL},
    {"l", 1, OPTION_NO_EFFECT, "DIRECTORY", NULL},
    OPTION_LACKED("dot", 3),
    OPTION_LACKED("dryrun", 2),
    OPTION_LACKED("waitfordebug", 1),
    {0},
};

static const char **text_of(struct dag_options *options, int id)
{
    const char **const fields[OPTION_THROTTLE] = {
        [OPTION_CONFIG] = &options->config_file,
        [OPTION_LOCK_FILE] = &options->lock_file,
        [OPTION_INSERT_FILE] = &options->inserted_file,
        [OPTION_BATCH_NAME] = &options->batch_name,
        [OPTION_BATCH_ID] = &options->batch_id,
        [OPTION_REMOTE] = &options->access_point,
        [OPTION_RESCUE_FILE] = &options->rescue_file,
        [OPTION_SAVE_FILE] = &options->save_file,
        [OPTION_PROGRAM] = &options->deep.program,
        [OPTION_NOTIFICATION] = &options->deep.notification,
        [OPTION_LOG_DIRECTORY] = &options->deep.log_directory,
    };
    return fields[id];
}

static bool *flag_of(struct dag_options *options, int id)
{
    bool *const fields[OPTION_THROTTLE] = {
        [OPTION_NO_SUBMIT] = &options->only_writes,
        [OPTION_UPDATE_SUBMIT] = &options->updates_submit,
        [OPTION_RECOVER] = &options->recovers,
        [OPTION_FORCE] = &options->deep.forces,
        [OPTION_USE_DAG_DIR] = &options->deep.uses_dag_dir,
        [OPTION_IMPORT_ENV] = &options->deep.imports_environment,
        [OPTION_RECURSE] = &options->deep.recurses,
        [OPTION_NO_RECURSE] = &options->deep.recurses,
    };
    return fields[id];
}

static bool choose(enum dag_choice *choice, bool yes, const struct option_use *use, struct error *err)
{
    if (*choice == (yes ? CHOICE_NO : CHOICE_YES))
        return error_set(err, ERROR_INVALID, "%s contradicts an earlier option: keep one", use->typed);
    *choice = yes ? CHOICE_YES : CHOICE_NO;
    return true;
}

static bool read_number(struct dag_number *number, const struct option_use *use, struct error *err)
{
    number->is_given = true;
    return option_number(use, 0, &number->value, err);
}

static bool read_auto_rescue(struct dag_options *options, const struct option_use *use, struct error *err)
{
    int64_t number = 0;
    if (!option_number(use, 0, &number, err))
        return false;
    options->deep.auto_rescues = number ? CHOICE_YES : CHOICE_NO;
    return true;
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct dag_options *options = context;
    const char *argument = use->argument_count ? use->arguments[0] : use->typed;
    if (!*argument)
        return error_set(err, ERROR_INVALID, "%s is empty", *use->typed ? use->typed : "a DAG file's name");
    if (use->id >= OPTION_THROTTLE)
        return read_number(&options->throttles[use->id - OPTION_THROTTLE], use, err);
    switch (use->id) {
    case OPTION_OPERAND:
    case OPTION_DAG:
        strings_add(&options->files, argument);
        return true;
    case OPTION_APPEND:
        strings_add(&options->appended, argument);
        return true;
    case OPTION_INCLUDE_ENV:
        strings_split(&options->deep.imported_names, argument, LIST_SEPARATORS);
        return true;
    case OPTION_INSERT_ENV:
        return environment_parse_delimited(argument, &options->deep.environment, err) ||
               error_prefix(err, "%s", use->typed);
    case OPTION_AUTO_RESCUE:
        return read_auto_rescue(options, use, err);
    case OPTION_RESCUE_NUMBER:
        return option_number(use, 0, &options->rescue_number, err);
    case OPTION_PRIORITY:
        return option_number(use, INT32_MIN, &options->priority, err) &&
               (options->priority <= INT32_MAX ||
                error_set(err, ERROR_INVALID, "%s must be at most %d", use->typed, INT32_MAX));
    case OPTION_VERBOSITY:
        return read_number(&options->verbosity, use, err);
    case OPTION_RUN_POST:
    case OPTION_SKIP_POST:
        return choose(&options->always_runs_post, use->id == OPTION_RUN_POST, use, err);
    case OPTION_SUPPRESS_MAIL:
    case OPTION_ALLOW_MAIL:
        return choose(&options->deep.suppresses_notification, use->id == OPTION_SUPPRESS_MAIL, use, err);
    default:
        if (text_of(options, use->id))
            *text_of(options, use->id) = argument;
        else if (flag_of(options, use->id))
            *flag_of(options, use->id) = use->id != OPTION_NO_RECURSE;
        return true;
    }
}

static bool check(const struct dag_options *options, struct error *err)
{
    if (!options->files.count)
        return error_set(err, ERROR_INVALID, "no DAG file is named: -help shows how");
    if (!!options->rescue_number + !!options->rescue_file + !!options->save_file > 1)
        return error_set(err, ERROR_INVALID,
                         "-dorescuefrom, -rescuefile and -load_save each say where to resume: keep one");
    if (options->recovers && options->save_file)
        return error_set(err, ERROR_INVALID, "-dorecovery and -load_save each say where to resume: keep one");
    return true;
}

static struct dag_options *parse(const struct option_parser *parser, int argc, char **argv, struct error *err)
{
    CLEANUP(dag_options_free) struct dag_options *options = NEW(struct dag_options);
    return options_parse_nocase(parser, argc, argv, options, err) && check(options, err) ? TAKE(options)
                                                                                         : NULL;
}

struct dag_options *dag_options_of_submitter(int argc, char **argv, struct error *err)
{
    static const struct option_parser parser = {"[OPTION]... FILE...", {shared_rows, NULL}, apply};
    return parse(&parser, argc, argv, err);
}

struct dag_options *dag_options_of_manager(int argc, char **argv, struct error *err)
{
    static const struct option_parser parser = {"[OPTION]... -dag FILE", {manager_rows, shared_rows}, apply};
    struct dag_options *options = parse(&parser, argc, argv, err);
    if (options)
        options->is_manager = true;
    return options;
}

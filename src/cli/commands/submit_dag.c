/* condor_submit_dag: checks a DAG, writes the description of the job that runs it, and queues that job. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/options/dag_options.h"
#include "cli/submit/jobs.h"

#define RULE "-----------------------------------------------------------------------"

enum {
    MOST_MISSING_FILES_SHOWN = 5,
    MOST_NESTING = 100,
};

static bool will_submit(const struct dag_node *node)
{
    return !node->is_noop && !node->is_done;
}

/* A script or an earlier node may still write them. */
static void warn_of_missing_files(const struct dag *dag)
{
    AUTO_STRINGS struct strings missing = {0};
    AUTO_FREE char *previous = NULL;
    VEC_FOREACH (node, &dag->nodes) {
        if (!will_submit(node) || node->description->text)
            continue;
        AUTO_FREE char *path = path_join(node->directory, node->description->file);
        if ((previous && text_equal(path, previous)) || strings_contain(&missing, path))
            continue;
        if (access(path, F_OK) < 0 && errno == ENOENT) {
            if (missing.count == MOST_MISSING_FILES_SHOWN) {
                (void)fputs("WARNING: more nodes' files do not exist yet\n", stderr);
                return;
            }
            (void)fprintf(stderr, "WARNING: '%s' does not exist yet: node %s needs it when it starts\n", path,
                          node->name);
            strings_add(&missing, path);
        }
        free(previous);
        previous = TAKE(path);
    }
}

static struct dag_settings *prepare(const struct dag_options *options, int depth, struct error *err);

static bool prepare_subdag(const struct dag_options *outer, const struct dag_node *node, int depth,
                           struct error *err)
{
    if (depth == MOST_NESTING)
        return error_set(err, ERROR_LIMIT,
                         "sub-DAGs are nested %d deep at node %s: does '%s' contain itself?", MOST_NESTING,
                         node->name, node->description->file);
    AUTO_FD int here = open(".", O_PATH | O_CLOEXEC);
    if (here < 0 || (*node->directory && chdir(node->directory) < 0))
        return error_from_errno(err, "cannot enter '%s', the directory of node %s", node->directory,
                                node->name);
    AUTO_FREE char *file = xstrdup(node->description->file);
    const struct dag_options options = dag_options_of_subdag(outer, &file, outer->priority);
    CLEANUP(dag_settings_free) struct dag_settings *settings = prepare(&options, depth + 1, err);
    return settings &&
           (fchdir(here) == 0 || error_from_errno(err, "cannot return from '%s'", node->directory));
}

static struct dag_settings *prepare(const struct dag_options *options, int depth, struct error *err)
{
    CLEANUP(dag_settings_free) struct dag_settings *settings = dag_settings_load(options, err);
    if (!settings)
        return NULL;
    CLEANUP(dag_free) struct dag *dag = dag_parse(&settings->files, &settings->warnings, err);
    submit_print_warnings(&settings->warnings);
    if (!dag)
        return NULL;
    warn_of_missing_files(dag);
    struct dag_options outer = *options;
    AUTO_FREE char *log = xstrdup(settings->debug_log);
    outer.deep.log_directory = options->deep.log_directory ? dirname(log) : NULL;
    VEC_FOREACH (node, &dag->nodes)
        if (options->deep.recurses && node->kind == NODE_SUBDAG && will_submit(node) &&
            !prepare_subdag(&outer, node, depth, err))
            return NULL;
    return dag_prepare(options, settings, err) ? TAKE(settings) : NULL;
}

static void print_files(const struct dag_options *options, const struct dag_settings *settings)
{
    const char *primary = options->files.items[0];
    AUTO_FREE char *debug_log = dag_debug_log_name(options);
    int64_t rescue = settings->rescue_number ?: settings->auto_rescues ? dag_last_rescue(settings) : 0;
    (void)putchar('\n');
    if (rescue && !settings->rescue_file)
        (void)printf("Running rescue DAG %lld\n", (long long)rescue);
    (void)printf(RULE "\n"
                      "File for submitting this DAG to HTCondor           : %s.condor.sub\n"
                      "Log of DAGMan debugging messages                   : %s\n"
                      "Log of HTCondor library output                     : %s.lib.out\n"
                      "Log of HTCondor library error messages             : %s.lib.err\n"
                      "Log of the life of condor_dagman itself            : %s.dagman.log\n\n",
                 primary, debug_log, primary, primary, primary);
}

static bool submit(const struct dag_options *options, const char *file, struct error *err)
{
    const struct submit_request request = {.file = file, .name = options->access_point};
    CLEANUP(config_free) struct config *config = config_load("SUBMIT", err);
    int32_t cluster = 0;
    (void)fflush(stdout);
    return config && submit_jobs(&request, config, &cluster, err);
}

static int run(int argc, char **argv)
{
    struct error err;
    CLEANUP(dag_options_free) struct dag_options *options = dag_options_of_submitter(argc, argv, &err);
    if (!options)
        return command_fail(&err);
    AUTO_FREE char *file = xasprintf("%s.condor.sub", options->files.items[0]);
    bool is_new = access(file, F_OK) < 0;
    CLEANUP(dag_settings_free) struct dag_settings *settings = prepare(options, 0, &err);
    if (!settings)
        return command_fail(&err);
    print_files(options, settings);
    if (options->only_writes) {
        (void)printf("-no_submit given, not submitting DAG to HTCondor. You can do this with:\n"
                     "\"condor_submit %s\"\n",
                     file);
    } else if (!submit(options, file, &err)) {
        /* So that the same command works once the pool does. */
        if (is_new && err.kind != ERROR_INVALID)
            (void)unlink(file);
        return command_fail(&err);
    }
    (void)puts(RULE);
    return 0;
}

const struct command command_submit_dag = {
    .name = "submit_dag",
    .htcondor_name = "condor_submit_dag",
    .summary = "Check a workflow and start it",
    .run = run,
};

/* A DAG's text, its configuration, and its nodes' submit descriptions, scripts and sub-DAGs. */
#include "cli/dag_check/check.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "dag/description.h"
#include "dag/options.h"
#include "dag/storage.h"

/* Shared by a DAG and all its sub-DAGs. */
struct visits {
    struct strmap seen; /* by directory and file */
    struct strings open;
};

struct check {
    const struct check_request *request;
    struct visits *visits;
    const struct config *config;
    struct dag *dag;
    struct dag_findings *findings;
    struct strmap said;
};

static struct dag *check_dag(const struct check_request *request, const char *path, struct visits *visits,
                             struct dag_findings *findings);

/* A fault in a file that many nodes share is told once. */
static void add_problem(struct check *check, struct dag_place place, const struct error *err)
{
    if (check->findings->problems.count < CHECK_MAX_PROBLEMS && !strmap_put(&check->said, err->text, check))
        VEC_PUSH(&check->findings->problems,
                 (struct dag_problem){
                     .place = place, .kind = err->kind, .text = dag_keep_text(check->dag, err->text)});
}

static bool is_excused(const struct check *check, const char *path)
{
    return !check->request->needs_files && access(path, F_OK) < 0 && errno == ENOENT;
}

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    (void)context, (void)err;
    *reservation = (struct submit_reservation){.cluster = 1, .owner = "owner", .max_jobs = INT32_MAX};
    return true;
}

static bool drop_ad(void *context, struct classad *ad, struct error *err)
{
    (void)context, (void)ad, (void)err;
    return true;
}

static bool check_description(struct check *check, const struct dag_node *node, const char *directory,
                              struct error *err)
{
    if (!node->description->text && is_excused(check, node->description->file))
        return true;
    struct submit_settings settings = {0};
    const struct submit_setting given[] = {{"JOB", node->name, false},
                                           {"RETRY", "0", false},
                                           {"DAG_STATUS", "0", false},
                                           {"FAILED_COUNT", "0", false},
                                           {"DAGManJobId", "1", false}};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        VEC_PUSH(&settings, given[i]);
    description_add_vars(node, check->config, &settings);
    const struct submit_options options = {.config = check->config,
                                           .directory = directory,
                                           .file_name = node->description->file,
                                           .environment = environ,
                                           .now = clock_wall_seconds(),
                                           .settings = &settings,
                                           .skip_file_checks = true};
    struct submit *submit = submit_new(&options, &(struct submit_sink){reserve, drop_ad, drop_ad, NULL});
    bool is_sound = description_read(node->description, submit, err);
    submit_free(submit);
    VEC_RELEASE(&settings);
    return is_sound;
}

static void check_scripts(struct check *check, const struct dag_node *node, const char *directory)
{
    for (enum script_kind kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        if (!node->scripts[kind])
            continue;
        const char *command = node->scripts[kind]->command;
        AUTO_FREE char *program = xstrndup(command, strcspn(command, " \t"));
        AUTO_FREE char *path = path_join(directory, program);
        struct error err;
        if (access(path, X_OK) < 0) {
            error_fill_from_errno(&err, "cannot run the script '%s'", path);
            add_problem(check, node->place, &err);
        }
    }
}

static bool check_subdag(struct check *check, const struct dag_node *node, const char *directory,
                         struct error *err)
{
    const char *file = node->description->file;
    struct visits *visits = check->visits;
    if (is_excused(check, file))
        return true;
    AUTO_FREE char *real = realpath(file, NULL);
    if (!real)
        return error_from_errno(err, "cannot find the sub-DAG '%s'", file);
    AUTO_FREE char *key = xasprintf("%s\n%s", directory, real);
    if (strings_contain(&visits->open, key))
        return error_set(err, ERROR_INVALID, "'%s' is a sub-DAG of itself", file);
    if (visits->open.count >= DAG_MAX_NESTING)
        return error_set(err, ERROR_LIMIT, "sub-DAGs more than %d deep cannot be checked", DAG_MAX_NESTING);
    if (strmap_put(&visits->seen, key, visits))
        return true;

    struct dag_findings inner = {0};
    strings_add(&visits->open, key);
    struct dag *subdag = check_dag(check->request, file, visits, &inner);
    free(visits->open.items[--visits->open.count]);
    VEC_FOREACH (problem, &inner.problems) {
        error_fill(err, problem->kind, "in sub-DAG %s: %s:%d: %s", node->name, problem->place.file,
                   problem->place.line, problem->text);
        add_problem(check, node->place, err);
    }
    dag_findings_release(&inner);
    dag_free(subdag);
    return true;
}

/* From within the node's directory, as when it runs. */
static bool check_node(struct check *check, const struct dag_node *node, struct error *err)
{
    const struct check_request *request = check->request;
    if (*node->directory && chdir(node->directory) < 0)
        return is_excused(check, node->directory) ||
               error_from_errno(err, "cannot enter '%s'", node->directory);
    AUTO_FREE char *directory = getcwd(NULL, 0);
    if (!directory)
        return error_from_errno(err, "cannot find the current directory");
    if (node->kind == NODE_SUBDAG)
        return !request->checks_subdags || check_subdag(check, node, directory, err);
    return !request->checks_descriptions || check_description(check, node, directory, err);
}

static void check_nodes(struct check *check)
{
    const struct check_request *request = check->request;
    struct error err;
    AUTO_FD int home = open(".", O_PATH | O_CLOEXEC);
    VEC_FOREACH (node, &check->dag->nodes) {
        if (check->findings->problems.count >= CHECK_MAX_PROBLEMS)
            return;
        if (request->checks_scripts && !node->is_done)
            check_scripts(check, node, node->directory);
        /* A node whose own line is faulty may have no file. */
        if (!(request->checks_descriptions || request->checks_subdags) || node->is_done || node->is_noop ||
            !*node->description->file)
            continue;
        if (!check_node(check, node, &err))
            add_problem(check, node->place, &err);
        if (*node->directory && fchdir(home) < 0) {
            error_fill_from_errno(&err, "cannot return from '%s'", node->directory);
            add_problem(check, node->place, &err);
            return;
        }
    }
}

static struct dag *check_dag(const struct check_request *request, const char *path, struct visits *visits,
                             struct dag_findings *findings)
{
    CLEANUP(dag_options_free) struct dag_options *options = NEW(struct dag_options);
    strings_add(&options->files, path);
    options->deep.uses_dag_dir = request->uses_dag_dir;
    struct error err;
    CLEANUP(dag_settings_free) struct dag_settings *settings = dag_settings_load(options, &err);
    const struct config *config = settings ? settings->config : request->config;
    const struct dag_files files = {
        .paths = &options->files,
        .use_dag_dir = request->uses_dag_dir,
        .allows_any_name =
            request->allows_any_name || config_bool(config, KNOB_DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS),
        .strictness = config_int(config, KNOB_DAGMAN_USE_STRICT),
    };
    struct check check = {.request = request,
                          .visits = visits,
                          .config = config,
                          .dag = dag_check(&files, CHECK_MAX_PROBLEMS, findings),
                          .findings = findings};
    /* A fault in the DAG's text stops the settings too, and has been found again. */
    if (!settings && !findings->problems.count)
        add_problem(&check, (struct dag_place){dag_keep_text(check.dag, path), 0}, &err);
    if (settings)
        VEC_FOREACH (warning, &settings->warnings)
            strings_add(&findings->warnings, *warning);
    check_nodes(&check);
    strmap_release(&check.said);
    return check.dag;
}

struct dag *check_dag_file(const struct check_request *request, const char *path,
                           struct dag_findings *findings)
{
    struct visits visits = {0};
    struct dag *dag = check_dag(request, path, &visits, findings);
    strmap_release(&visits.seen);
    strings_release(&visits.open);
    return dag;
}

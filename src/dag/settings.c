/* What a DAG's options and configuration come to, and the names of its files. */
#include <errno.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/job.h"
#include "classad/eval.h"
#include "classad/reader.h"
#include "dag/options.h"

#define SUBSYSTEM "DAGMAN"

enum {
    HIGHEST_RESCUE = 999,
    JOB_AD_MAX_BYTES = 64 * 1024 * 1024,
};

static const enum knob_id throttle_knobs[THROTTLE_COUNT] = {
    [THROTTLE_NODES] = KNOB_DAGMAN_MAX_JOBS_SUBMITTED,
    [THROTTLE_IDLE_JOBS] = KNOB_DAGMAN_MAX_JOBS_IDLE,
    [THROTTLE_PRE_SCRIPTS] = KNOB_DAGMAN_MAX_PRE_SCRIPTS,
    [THROTTLE_POST_SCRIPTS] = KNOB_DAGMAN_MAX_POST_SCRIPTS,
    [THROTTLE_HOLD_SCRIPTS] = KNOB_DAGMAN_MAX_HOLD_SCRIPTS,
};

void dag_options_free(struct dag_options *options)
{
    if (!options)
        return;
    strings_release(&options->files);
    strings_release(&options->appended);
    strings_release(&options->deep.imported_names);
    strings_release(&options->deep.environment);
    free(options);
}

void dag_settings_free(struct dag_settings *settings)
{
    if (!settings)
        return;
    config_free(settings->config);
    dag_preamble_release(&settings->preamble);
    strings_release(&settings->warnings);
    char *texts[] = {settings->config_file, settings->primary,      settings->rescue_stem,
                     settings->nodes_log,   settings->debug_log,    settings->lock_file,
                     settings->halt_file,   settings->metrics_file, settings->rescue_file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(settings);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

/* A sub-DAG that names no file gets that of the DAG above it, through the environment. */
static bool find_config_file(struct dag_settings *settings, const struct dag_options *options,
                             const char *directory, struct error *err)
{
    const char *in_dag = settings->preamble.config_file;
    if (options->config_file && in_dag && !is_same_file(options->config_file, in_dag))
        return error_set(err, ERROR_INVALID,
                         "-config names '%s', but the DAG's CONFIG line names '%s': a DAG can have only one",
                         options->config_file, in_dag);
    const char *name = options->config_file ?: in_dag ?: config_string(settings->config, KNOB_DAGMAN_CONFIG_FILE);
    settings->config_file = *name ? path_join(directory, name) : NULL;
    return true;
}

static bool add_own_config(struct dag_settings *settings, struct error *err)
{
    config_free(settings->config);
    settings->config = config_load_with(
        &(struct config_options){.subsystem = SUBSYSTEM, .last_file = settings->config_file}, err);
    AUTO_STRINGS struct strings warnings = {0};
    if (!settings->config || !config_validate(settings->config, &warnings, err))
        return false;
    VEC_FOREACH (warning, &warnings)
        if (text_after(*warning, settings->config_file))
            strings_add(&settings->warnings, *warning);
    return true;
}

int64_t dag_throttle_allowed(const struct dag_settings *settings, enum dag_throttle throttle, int64_t wanted)
{
    int64_t ceiling = settings->ceilings[throttle];
    return ceiling && (!wanted || wanted > ceiling) ? ceiling : wanted;
}

static void set_throttles(struct dag_settings *settings, const struct dag_options *options)
{
    for (enum dag_throttle i = 0; i < THROTTLE_COUNT; i++) {
        const struct dag_number *option = &options->throttles[i];
        int64_t wanted = option->is_given ? option->value : config_int(settings->config, throttle_knobs[i]);
        settings->throttles[i] = dag_throttle_allowed(settings, i, wanted);
        if (settings->throttles[i] != wanted)
            VEC_PUSH(&settings->warnings,
                     xasprintf("the DAG asks for %s = %lld, but gets this host's limit of %lld",
                               knob_get(throttle_knobs[i])->name, (long long)wanted,
                               (long long)settings->ceilings[i]));
    }
}

static bool is_chosen(enum dag_choice choice, const struct config *config, enum knob_id knob)
{
    return choice == CHOICE_AS_CONFIGURED ? config_bool(config, knob) : choice == CHOICE_YES;
}

static void set_behaviour(struct dag_settings *settings, const struct dag_options *options)
{
    const struct config *config = settings->config;
    settings->files.munges_names = config_bool(config, KNOB_DAGMAN_MUNGE_NODE_NAMES);
    settings->files.allows_any_name = config_bool(config, KNOB_DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS);
    settings->files.strictness = config_int(config, KNOB_DAGMAN_USE_STRICT);
    double priority = config_real(config, KNOB_DAGMAN_DEFAULT_PRIORITY);
    settings->priority = options->priority ?: (int64_t)MIN(MAX(priority, INT32_MIN), INT32_MAX);
    settings->verbosity =
        options->verbosity.is_given ? options->verbosity.value : config_int(config, KNOB_DAGMAN_VERBOSITY);
    settings->always_runs_post = is_chosen(options->always_runs_post, config, KNOB_DAGMAN_ALWAYS_RUN_POST);
    settings->suppresses_notification =
        is_chosen(options->deep.suppresses_notification, config, KNOB_DAGMAN_SUPPRESS_NOTIFICATION);
    settings->auto_rescues = is_chosen(options->deep.auto_rescues, config, KNOB_DAGMAN_AUTO_RESCUE);
    settings->forces = options->deep.forces;
    settings->recovers = options->recovers;
    settings->rescue_number = options->rescue_number;
}

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool add_node_name(struct classad *job, void *out)
{
    buffer_add_text(out, classad_get_string(job, ATTR("DAGNodeName"), "undef"));
    return false;
}

static bool add_own_node_name(struct buffer *out, struct error *err)
{
    const char *path = getenv("_CONDOR_JOB_AD");
    AUTO_BUFFER struct buffer text = {0};
    if (!path) {
        buffer_add_text(out, "undef");
        return true;
    }
    return file_read(path, JOB_AD_MAX_BYTES, &text, err) &&
           classad_read_all(buffer_bytes(&text), classad_guess_format(buffer_bytes(&text)), path,
                            add_node_name, out, err);
}

static bool add_log_macro(const char *name, const char *dag_directory, const char *primary,
                          struct buffer *out, struct error *err)
{
    if (text_equal(name, "DAG_DIR")) {
        buffer_add_text(out, dag_directory);
    } else if (text_equal(name, "DAG_FILE")) {
        buffer_add_text(out, last_component(primary));
    } else if (text_equal(name, "CLUSTER")) {
        struct job_id own = {0};
        buffer_add_int(out, job_id_parse(getenv("CONDOR_ID") ?: "", &own) ? own.cluster : 0);
    } else if (text_equal(name, "OWNER")) {
        const struct passwd *owner = getpwuid(geteuid());
        buffer_add_text(out, owner ? owner->pw_name : "undef");
    } else if (text_equal(name, "NODE_NAME")) {
        return add_own_node_name(out, err);
    } else {
        return error_set(err, ERROR_INVALID,
                         "@(%s) is none of @(DAG_DIR), @(DAG_FILE), @(CLUSTER), @(OWNER) and @(NODE_NAME)",
                         name);
    }
    return true;
}

static bool name_nodes_log(struct dag_settings *settings, const char *directory, const char *dag_directory,
                           struct error *err)
{
    const char *rest = config_string(settings->config, KNOB_DAGMAN_DEFAULT_NODE_LOG);
    AUTO_BUFFER struct buffer path = {0};
    for (const char *start, *end; (start = strstr(rest, "@(")) && (end = strchr(start, ')'));
         rest = end + 1) {
        buffer_add(&path, rest, (size_t)(start - rest));
        AUTO_FREE char *name = xstrndup(start + 2, (size_t)(end - start - 2));
        if (!add_log_macro(name, dag_directory, settings->primary, &path, err))
            return config_blame(settings->config, "DAGMAN_DEFAULT_NODE_LOG", err);
    }
    buffer_add_text(&path, rest);
    settings->nodes_log =
        path.size ? path_join(directory, buffer_text(&path)) : xasprintf("%s.nodes.log", settings->primary);
    return true;
}

char *dag_debug_log_name(const struct dag_options *options)
{
    const char *primary = options->files.items[0], *directory = options->deep.log_directory;
    return directory ? xasprintf("%s/%s.dagman.out", directory, last_component(primary))
                     : xasprintf("%s.dagman.out", primary);
}

static bool name_files(struct dag_settings *settings, const struct dag_options *options,
                       const char *directory, struct error *err)
{
    const char *primary = settings->primary = path_join(directory, options->files.items[0]);
    settings->rescue_stem = xasprintf("%s%s", primary, options->files.count > 1 ? "_multi" : "");
    settings->halt_file = xasprintf("%s.halt", primary);
    settings->metrics_file = xasprintf("%s.metrics", primary);
    settings->lock_file =
        options->lock_file ? path_join(directory, options->lock_file) : xasprintf("%s.lock", primary);

    /* A submitter that a DAG has started finds that DAG's log in its environment. */
    const char *assigned_log = options->is_manager ? config_string(settings->config, KNOB_DAGMAN_LOG) : "";
    AUTO_FREE char *usual_log = dag_debug_log_name(options);
    settings->debug_log = path_join(directory, *assigned_log ? assigned_log : usual_log);

    AUTO_FREE char *copy = xstrdup(primary);
    const char *dag_directory = dirname(copy), *start = options->rescue_file ?: options->save_file;
    if (options->save_file && !strchr(options->save_file, '/'))
        settings->rescue_file = xasprintf("%s/save_files/%s", dag_directory, options->save_file);
    else if (start)
        settings->rescue_file = path_join(directory, start);
    return name_nodes_log(settings, directory, dag_directory, err);
}

struct dag_settings *dag_settings_load(const struct dag_options *options, struct error *err)
{
    AUTO_FREE char *directory = getcwd(NULL, 0);
    if (!directory) {
        error_from_errno(err, "cannot find the current directory");
        return NULL;
    }
    CLEANUP(dag_settings_free) struct dag_settings *settings = NEW(struct dag_settings);
    settings->files = (struct dag_files){.paths = &options->files, .use_dag_dir = options->deep.uses_dag_dir};
    settings->config = config_load(SUBSYSTEM, err);
    if (!settings->config || !dag_read_preamble(&settings->files, &settings->preamble, err) ||
        !find_config_file(settings, options, directory, err))
        return NULL;
    if (!config_bool(settings->config, KNOB_DAGMAN_DISABLE_ADMIN_THROTTLE_LIMITING))
        for (size_t i = 0; i < THROTTLE_COUNT; i++)
            settings->ceilings[i] = config_int(settings->config, throttle_knobs[i]);
    if (settings->config_file && !add_own_config(settings, err))
        return NULL;
    set_throttles(settings, options);
    set_behaviour(settings, options);
    return name_files(settings, options, directory, err) ? TAKE(settings) : NULL;
}

char *dag_rescue_path(const struct dag_settings *settings, int64_t number)
{
    return xasprintf("%s.rescue%03lld", settings->rescue_stem, (long long)number);
}

int64_t dag_rescue_number(const struct dag_settings *settings, const char *file)
{
    const char *digits = text_after(strrchr(file, '.') ?: "", ".rescue");
    int64_t number = 0;
    if (!digits || !text_to_int(digits, &number) || number <= 0)
        return 0;
    AUTO_FREE char *path = dag_rescue_path(settings, number);
    return is_same_file(file, path) ? number : 0;
}

int64_t dag_rescue_limit(const struct dag_settings *settings)
{
    return MIN(config_int(settings->config, KNOB_DAGMAN_MAX_RESCUE_NUM), HIGHEST_RESCUE);
}

int64_t dag_last_rescue(const struct dag_settings *settings)
{
    for (int64_t number = dag_rescue_limit(settings); number > 0; number--) {
        AUTO_FREE char *path = dag_rescue_path(settings, number);
        if (access(path, F_OK) == 0)
            return number;
    }
    return 0;
}

bool dag_set_aside(const char *path, struct error *err)
{
    AUTO_FREE char *old = xasprintf("%s.old", path);
    return rename(path, old) == 0 || errno == ENOENT ||
           error_from_errno(err, "cannot rename '%s' to '%s'", path, old);
}

bool dag_retire_rescues(const struct dag_settings *settings, int64_t after, struct error *err)
{
    for (int64_t number = dag_last_rescue(settings); number > after; number--) {
        AUTO_FREE char *path = dag_rescue_path(settings, number);
        if (!dag_set_aside(path, err))
            return false;
    }
    return true;
}

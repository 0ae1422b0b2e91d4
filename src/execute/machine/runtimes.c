#include "execute/machine/runtimes.h"

#include "base/file.h"
#include "base/log.h"
#include "base/words.h"
#include "execute/cron/cron_process.h"
#include "execute/local.h"
#include "execute/slots/slots.h"
#include "service/alarm.h"

enum {
    PROBE_TIMEOUT_MS = 120000,
    RETRY_MS = 300000
};

static const struct {
    enum knob_id knob;
    const char *name, *has, *version, *problem;
} kinds[RUNTIME_COUNT] = {
    [RUNTIME_APPTAINER] = {KNOB_SINGULARITY, "apptainer", "HasSingularity", "SingularityVersion",
                           "SingularityOfflineReason"},
    [RUNTIME_DOCKER] = {KNOB_DOCKER, "docker", "HasDocker", "DockerVersion", "DockerOfflineReason"},
};

struct runtime {
    struct runtimes *runtimes;
    enum runtime_kind kind;
    char *path; /* NULL if it is not installed */
    struct cron_process *probe;
    bool is_stale;           /* the probe that runs began before the last request for one */
    struct strings findings; /* its version, and what works; empty unless it does */
    struct alarm *retry;
};

struct runtimes {
    struct execute *execute;
    struct runtime of[RUNTIME_COUNT];
    struct attr_set volumes; /* as advertised */
};

bool runtime_is_installed(const struct runtimes *runtimes, enum runtime_kind kind)
{
    return runtimes->of[kind].path;
}

bool runtime_works(const struct runtimes *runtimes, enum runtime_kind kind)
{
    return runtimes->of[kind].findings.count;
}

struct setting_scope {
    const struct execute *execute;
    const struct config *config;
    const struct classad *slot, *job;
};

static struct value evaluate(const struct setting_scope *scope, const char *text)
{
    struct error ignored;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, &ignored);
    struct value value =
        expr ? eval_expr(scope->execute->evaluator, expr, scope->slot, scope->job) : (struct value){0};
    return value.type == VALUE_STRING ? (struct value){0} : value;
}

static bool add_options(const struct setting_scope *scope, enum knob_id knob, struct container_plan *plan,
                        struct error *err)
{
    const char *text = config_string(scope->config, knob);
    AUTO_EXPR struct expr *expr = *text && *text != '-' ? expr_parse(text, CLASSAD_OLD, err) : NULL;
    struct strings *options = &plan->items[PLAN_OPTION];
    if (!expr)
        return words_parse_setting(text, options, err) || error_prefix(err, "%s", knob_get(knob)->name);
    struct value value = eval_expr(scope->execute->evaluator, expr, scope->slot, scope->job);
    return value.type != VALUE_STRING || words_parse_quoted(value.string, options, err) ||
           error_prefix(err, "%s", knob_get(knob)->name);
}

static bool plan_apptainer(const struct setting_scope *scope, const struct strings *findings,
                           struct container_plan *plan, struct error *err)
{
    const char *own_pids = config_string(scope->config, KNOB_SINGULARITY_USE_PID_NAMESPACES);
    if (!text_equal_nocase(own_pids, "auto"))
        plan_flag(plan, PLAN_OWN_PIDS, value_to_bool(evaluate(scope, own_pids), true));
    else if (!scope->job || !findings->count || strings_contain(findings, WORKS_WITH_OWN_PIDS))
        plan_add(plan, PLAN_OWN_PIDS, "auto");
    plan_flag(plan, PLAN_UNPACKS, scope->job && strings_contain(findings, WORKS_WITH_UNPACKED_SIF));
    strings_split(&plan->items[PLAN_PASSED],
                  "APPTAINER_DOCKER_USERNAME APPTAINER_DOCKER_PASSWORD SINGULARITY_DOCKER_USERNAME "
                  "SINGULARITY_DOCKER_PASSWORD",
                  " ");
    strings_split(&plan->items[PLAN_PASSED],
                  config_string(scope->config, KNOB_SINGULARITY_ALLOWED_JOB_ENV_VARS), LIST_SEPARATORS);
    return add_options(scope, KNOB_SINGULARITY_EXTRA_ARGUMENTS, plan, err);
}

static bool add_volume(const struct setting_scope *scope, const char *name, struct container_plan *plan,
                       struct error *err)
{
    AUTO_FREE char *knob = xasprintf("DOCKER_VOLUME_DIR_%s", name);
    AUTO_FREE char *condition_knob = xasprintf("%s_MOUNT_IF", knob);
    const char *volume = config_lookup(scope->config, knob);
    const char *condition = config_lookup(scope->config, condition_knob);
    if (!volume)
        return error_set(err, ERROR_INVALID, "DOCKER_MOUNT_VOLUMES names %s, but %s is not set", name, knob);
    if (!condition || value_to_bool(evaluate(scope, condition), false))
        VEC_PUSH(&plan->items[PLAN_OPTION], strchr(volume, ':')
                                                ? xasprintf("--volume=%s", volume)
                                                : xasprintf("--volume=%s:%s", volume, volume));
    return true;
}

static bool plan_docker(const struct setting_scope *scope, const struct strings *findings,
                        struct container_plan *plan, struct error *err)
{
    plan_flag(plan, PLAN_IS_DOCKER, true);
    if (!scope->job || strings_contain(findings, WORKS_WITH_NO_CGROUP))
        plan_add(plan, PLAN_NO_CGROUP, "auto");
    plan_add(plan, PLAN_NETWORK, config_string(scope->config, KNOB_DOCKER_DEFAULT_NETWORK));
    if (value_to_bool(evaluate(scope, config_string(scope->config, KNOB_DOCKER_DROP_ALL_CAPABILITIES)), true))
        plan_add(plan, PLAN_OPTION, "--cap-drop=all");
    int64_t shared_bytes =
        value_to_int(evaluate(scope, config_string(scope->config, KNOB_DOCKER_SHM_SIZE)), 0);
    if (shared_bytes > 0)
        VEC_PUSH(&plan->items[PLAN_OPTION], xasprintf("--shm-size=%lld", (long long)shared_bytes));
    AUTO_STRINGS struct strings volumes = {0};
    strings_split(&volumes, config_string(scope->config, KNOB_DOCKER_MOUNT_VOLUMES), LIST_SEPARATORS);
    VEC_FOREACH (name, &volumes)
        if (!add_volume(scope, *name, plan, err))
            return false;
    return add_options(scope, KNOB_DOCKER_EXTRA_ARGUMENTS, plan, err);
}

bool runtime_plan(const struct runtimes *runtimes, enum runtime_kind kind, const struct classad *slot,
                  const struct classad *job, struct container_plan *plan, struct error *err)
{
    const struct runtime *runtime = &runtimes->of[kind];
    const struct config *config = runtimes->execute->service->config;
    struct setting_scope scope = {runtimes->execute, config, slot, job};
    if (!runtime->path)
        return error_set(err, ERROR_NOT_FOUND, "the job needs a container, and %s names no program here",
                         knob_get(kinds[kind].knob)->name);
    plan_add(plan, PLAN_RUNTIME, runtime->path);
    if (!environment_parse_setting(config_string(config, KNOB_CONTAINER_RUNTIME_ENVIRONMENT),
                                   &plan->items[PLAN_VARIABLE], err))
        return error_prefix(err, "CONTAINER_RUNTIME_ENVIRONMENT");
    return kind == RUNTIME_DOCKER ? plan_docker(&scope, &runtime->findings, plan, err)
                                  : plan_apptainer(&scope, &runtime->findings, plan, err);
}

/* What a machine lacks is undefined, as in HTCondor. */
static void show_flag(struct classad *ad, const char *name, bool is_true)
{
    if (is_true)
        classad_set_bool(ad, attr_of(name), true);
    else
        classad_inherit(ad, attr_of(name));
}

static void show_text(struct classad *ad, const char *name, const char *text)
{
    if (text && *text)
        classad_set_string(ad, attr_of(name), text);
    else
        classad_inherit(ad, attr_of(name));
}

static void show_volumes(struct runtimes *runtimes, const char *list)
{
    struct classad *ad = runtimes->execute->ad;
    VEC_FOREACH (attr, &runtimes->volumes)
        classad_inherit(ad, *attr);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, list, LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *attribute = xasprintf("HasDockerVolume%s", *name);
        attr_set_add(&runtimes->volumes, attr_of(attribute));
        show_flag(ad, attribute, true);
    }
}

static void advertise(const struct runtime *runtime, const char *problem)
{
    struct runtimes *runtimes = runtime->runtimes;
    struct execute *execute = runtimes->execute;
    const struct config *config = execute->service->config;
    struct classad *ad = execute->ad;
    show_flag(ad, kinds[runtime->kind].has, runtime->findings.count);
    show_text(ad, kinds[runtime->kind].version, runtime->findings.count ? runtime->findings.items[0] : NULL);
    show_text(ad, kinds[runtime->kind].problem, problem);

    const struct strings *apptainer = &runtimes->of[RUNTIME_APPTAINER].findings;
    bool has_sif =
        strings_contain(apptainer, WORKS_WITH_SIF) || strings_contain(apptainer, WORKS_WITH_UNPACKED_SIF);
    bool has_docker = runtime_works(runtimes, RUNTIME_DOCKER);
    show_flag(ad, "HasContainer", has_docker || apptainer->count);
    show_flag(ad, "HasSandboxImage", apptainer->count);
    show_flag(ad, "HasSIF", has_sif);
    show_flag(ad, "HasDockerURL", has_docker || has_sif);
    show_flag(ad, "HasPidNamespaces", strings_contain(apptainer, WORKS_WITH_OWN_PIDS));
    show_text(ad, "DockerNetworks", has_docker ? config_string(config, KNOB_DOCKER_NETWORKS) : NULL);
    show_volumes(runtimes, has_docker ? config_string(config, KNOB_DOCKER_VOLUMES) : "");
    slots_settle_all(execute);
}

static void conclude(struct runtime *runtime, const char *output, const char *problem)
{
    strings_release(&runtime->findings);
    if (problem) {
        log_warning("no containers through %s: %s", runtime->path, problem);
        alarm_within(runtime->retry, RETRY_MS);
    } else {
        strings_split(&runtime->findings, output, "\n");
    }
    advertise(runtime, problem);
}

static void on_end(const struct cron_ending *ending, void *context)
{
    struct runtime *runtime = context;
    conclude(runtime, ending->output.data, ending->failure);
    cron_process_free(TAKE(runtime->probe));
    if (runtime->is_stale)
        alarm_within(runtime->retry, 0);
}

/* A path is taken whole, blanks and all. */
static char *find_program(const char *setting)
{
    if (*setting == '/')
        return access(setting, X_OK) == 0 ? xstrdup(setting) : NULL;
    AUTO_STRINGS struct strings names = {0}, directories = {0};
    strings_split(&names, setting, LIST_SEPARATORS);
    strings_split(&directories, getenv("PATH") ?: "/usr/bin", ":");
    VEC_FOREACH (name, &names) {
        VEC_FOREACH (directory, &directories) {
            AUTO_FREE char *path = path_join(*directory, *name);
            if (*path == '/' && access(path, X_OK) == 0)
                return TAKE(path);
        }
    }
    return NULL;
}

static bool start_probe(struct runtime *runtime, struct error *err)
{
    static const struct cron_handler handler = {.on_end = on_end};
    const struct execute *execute = runtime->runtimes->execute;
    AUTO_PLAN struct container_plan plan = {0};
    if (!runtime_plan(runtime->runtimes, runtime->kind, execute->ad, NULL, &plan, err))
        return false;
    struct cron_command command = {.timeout_ms = PROBE_TIMEOUT_MS};
    VEC_PUSH(&command.argv, path_beside_program(INSIDE_PROGRAM));
    strings_add(&command.argv, INSIDE_PROBE);
    plan_print(&plan, &command.argv);
    VEC_PUSH(&command.argv, xasprintf("%s/%s-probe", config_string(execute->service->config, KNOB_RUN),
                                      kinds[runtime->kind].name));
    runtime->probe = cron_process_start(execute->service->loop, &command, &handler, runtime, err);
    cron_command_release(&command);
    return runtime->probe;
}

static void probe(void *context)
{
    struct runtime *runtime = context;
    runtime->is_stale = runtime->probe;
    if (runtime->probe)
        return;
    AUTO_FREE char *earlier = runtime->path;
    runtime->path =
        find_program(config_string(runtime->runtimes->execute->service->config, kinds[runtime->kind].knob));
    struct error err;
    if (runtime->path && !start_probe(runtime, &err))
        conclude(runtime, "", err.text);
    else if (!runtime->path && earlier)
        conclude(runtime, "", NULL);
}

void runtimes_probe(struct runtimes *runtimes)
{
    for (size_t i = 0; i < RUNTIME_COUNT && !execute_is_local(runtimes->execute); i++)
        probe(&runtimes->of[i]);
}

struct runtimes *runtimes_new(struct execute *execute)
{
    struct runtimes *runtimes = NEW(struct runtimes);
    runtimes->execute = execute;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        runtimes->of[i] =
            (struct runtime){.runtimes = runtimes,
                             .kind = (enum runtime_kind)i,
                             .retry = alarm_new(execute->service->loop, probe, &runtimes->of[i])};
    return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
    for (struct runtime *runtime = runtimes->of; runtime < runtimes->of + RUNTIME_COUNT; runtime++) {
        cron_process_free(runtime->probe);
        alarm_free(runtime->retry);
        strings_release(&runtime->findings);
        free(runtime->path);
    }
    attr_set_release(&runtimes->volumes);
    free(runtimes);
}

#include "execute/jobs/job_order.h"

#include <signal.h>

#include "base/signal_name.h"
#include "base/words.h"
#include "classad/print.h"
#include "execute/jobs/containers.h"
#include "execute/jobs/item_variables.h"
#include "execute/jobs/job_account.h"
#include "execute/jobs/job_site.h"
#include "execute/jobs/keepers.h"
#include "execute/jobs/limits.h"
#include "execute/jobs/streams.h"
#include "transfer/layout.h"

enum {
    NICEST = 19
};

/* A job may compute it from other attributes. */
static const char *string_in(const struct run *run, attr_id attr)
{
    return value_to_string(run_eval_attr(run, attr), "");
}

static bool list_arguments(const struct run *run, struct buffer *list, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    const char *quoted = string_in(run, ATTR("Arguments"));
    if (!words_parse_quoted(quoted, &words, err))
        return error_prefix(err, "the job's Arguments");
    if (!*quoted)
        words_parse_plain(string_in(run, ATTR("Args")), &words);
    VEC_FOREACH (word, &words)
        buffer_add_item(list, *word);
    return true;
}

static bool list_has_name(struct bytes list, const char *variable)
{
    size_t length = strcspn(variable, "=");
    LIST_FOREACH_TEXT (item, list)
        if (strncmp(item, variable, length) == 0 && item[length] == '=')
            return true;
    return false;
}

static void add_variable(struct buffer *list, const char *name, const char *value)
{
    buffer_add_text(list, name);
    buffer_add_char(list, '=');
    buffer_add_item(list, value);
}

/* What no job can set for itself. */
static void list_slot_variables(const struct run *run, struct buffer *list)
{
    const struct slot *slot = run->claim->slot;
    const struct job_site *site = slot->execute->site;
    buffer_add_item(list, "BATCH_SYSTEM=HTCondor");
    AUTO_FREE char *name = xstrndup(slot->name, strcspn(slot->name, "@"));
    add_variable(list, "_CONDOR_SLOT", name);
    if (classad_get_int(run->ad, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER) {
        buffer_printf(list, "CONDOR_ID=" JOB_ID_FORMAT, JOB_ID_ARGS(run->job));
        buffer_add_item(list, "");
    }
    add_variable(list, "_CONDOR_SLOT_NAME", slot->name);
    if (!run->is_staged)
        add_variable(list, "_CONDOR_JOB_IWD", classad_get_string(run->ad, ATTR("Iwd"), "/"));
    item_variables_list(site->item_variables, slot, list);
}

static bool read_job_environment(const struct run *run, struct strings *environment, struct error *err)
{
    VEC_FOREACH (variable, &run->claim->slot->execute->site->environment)
        strings_add(environment, *variable);
    const char *quoted = string_in(run, ATTR("Environment"));
    bool is_valid = *quoted ? environment_parse_quoted(quoted, environment, err)
                            : environment_parse_plain(string_in(run, ATTR("Env")), environment, err);
    environment_merge_repeats(environment);
    return is_valid || error_prefix(err, "the job's Environment");
}

static void point_at_proxy(const struct run *run, struct strings *environment, struct buffer *in_sandbox,
                           struct job_order *order)
{
    const char *path = classad_get_string(run->ad, ATTR("x509userproxy"), "");
    if (!*path)
        return;
    if (!run->is_staged) {
        VEC_PUSH(environment, xasprintf("X509_USER_PROXY=%s", path));
        environment_merge_repeats(environment);
        return;
    }
    buffer_add(in_sandbox, order->sandbox_variables.data, order->sandbox_variables.size);
    buffer_add_text(in_sandbox, "X509_USER_PROXY=/");
    buffer_add_item(in_sandbox, basename(path));
    order->sandbox_variables = buffer_bytes(in_sandbox);
}

/* The order borrows both buffers. */
static bool list_variables(const struct run *run, struct buffer *list, struct buffer *in_sandbox,
                           struct job_order *order, struct error *err)
{
    const struct slot *slot = run->claim->slot;
    const struct job_site *site = slot->execute->site;
    AUTO_STRINGS struct strings own = {0};
    if (!read_job_environment(run, &own, err))
        return false;
    order->sandbox_variables = buffer_bytes(&site->sandbox_variables);
    if (!run->is_staged)
        order->sandbox_variables.size = site->size_without_last;
    point_at_proxy(run, &own, in_sandbox, order);

    list_slot_variables(run, list);
    size_t fixed = list->size;
    VEC_FOREACH (variable, &own)
        if (!list_has_name((struct bytes){list->data, fixed}, *variable) &&
            !list_has_name(order->sandbox_variables, *variable))
            buffer_add_item(list, *variable);

    size_t chosen = list->size;
    AUTO_FREE char *cores = xasprintf("%lld", (long long)MAX(slot->free[RESOURCE_CPUS].amount, 1));
    VEC_FOREACH (name, &site->thread_variables)
        if (!list_has_name((struct bytes){list->data + fixed, chosen - fixed}, *name))
            add_variable(list, *name, cores);
    order->variables = buffer_bytes(list);
    order->wants_home = config_bool(slot->execute->service->config, KNOB_STARTER_SETS_HOME_ENV) &&
                        !list_has_name((struct bytes){list->data, chosen}, "HOME");
    return true;
}

const char *job_stream_path(const struct layout_file *file)
{
    return text_equal(file->path, NULL_FILE) ? "" : file->path;
}

static int64_t niceness_of(const struct run *run)
{
    const struct slot *slot = run->claim->slot;
    const struct expr *expr = config_expr(slot->execute->service->config, KNOB_JOB_RENICE_INCREMENT);
    int64_t niceness =
        expr ? value_to_int(eval_expr(slot->execute->evaluator, expr, run->ad, slot->ad), 0) : 0;
    return MAX(MIN(niceness, NICEST), 0);
}

/* kuntur-inside takes the place of an interactive job's program, and stands before one in a container. */
static bool list_stand_in(const struct run *run, struct job_order *order, struct buffer *list,
                          struct error *err)
{
    order->is_contained = container_is_wanted(run);
    if (order->is_contained) {
        AUTO_PLAN struct container_plan plan = {0};
        AUTO_STRINGS struct strings words = {0};
        if (!container_plan(run, &plan, err))
            return false;
        plan_print(&plan, &words);
        buffer_add_item(list, INSIDE_CONTAIN);
        VEC_FOREACH (word, &words)
            buffer_add_item(list, *word);
        buffer_add_item(list, text_equal(order->executable, NULL_FILE) ? "" : order->executable);
    } else if (classad_get_bool(run->ad, ATTR("InteractiveJob"), false)) {
        buffer_add_item(list, INSIDE_WAIT);
    }
    if (list->size)
        order->executable = run->claim->slot->execute->site->inside_program;
    return true;
}

bool job_order_send(struct run *run, struct error *err)
{
    AUTO_LAYOUT struct layout layout = layout_of_job(run->ad, run->is_staged);
    struct order order = {
        .type = ORDER_JOB,
        .job = {.serial = run->serial,
                .lease_end = run->lease_end,
                .staged = run->is_staged,
                .directory = run->is_staged ? "" : classad_get_string(run->ad, ATTR("Iwd"), "/"),
                .executable = layout.executable.path,
                .input = job_stream_path(&layout.input),
                .output = job_stream_path(&layout.output),
                .error = job_stream_path(&layout.error),
                .error_joins_output = layout.error_joins_output,
                .niceness = niceness_of(run),
                .core_limit = classad_get_int(run->ad, ATTR("CoreSize"), -1),
                .stack_limit = classad_get_int(run->ad, ATTR("StackSize"), 0),
                .wrapper = config_string(run->claim->slot->execute->service->config, KNOB_USER_JOB_WRAPPER),
                .limits = limits_of_run(run),
                .appends = run->pid || classad_has(run->ad, ATTR("CheckpointNumber")),
                .resumes = run->pid,
                .machine_ad = claim_machine_ad(run->claim)}};
    AUTO_BUFFER struct buffer arguments = {0}, variables = {0}, in_sandbox = {0}, job_ad = {0},
                              directories = {0}, gpus = {0};
    AUTO_BUFFER struct buffer chirp_config = {0};
    if (!list_stand_in(run, &order.job, &arguments, err) || !list_arguments(run, &arguments, err) ||
        !list_variables(run, &variables, &in_sandbox, &order.job, err))
        return false;
    classad_print_long(run->ad, NULL, &job_ad);
    if (!order.job.is_contained || !container_needs_host_tmp(run))
        job_list_private_directories(run, &directories);
    order.job.private_directories = buffer_bytes(&directories);
    order.job.hides_gpus = job_list_gpus(run, &gpus);
    order.job.gpus = buffer_bytes(&gpus);
    order.job.arguments = buffer_bytes(&arguments);
    order.job.job_ad = buffer_bytes(&job_ad);
    streams_print_config(run, &chirp_config);
    order.job.chirp_config = buffer_bytes(&chirp_config);
    keeper_order(run->claim->keeper, &order);
    return true;
}

bool job_order_send_shell(struct run *run, uint64_t stream, struct error *err)
{
    AUTO_BUFFER struct buffer arguments = {0}, variables = {0}, in_sandbox = {0};
    buffer_add_item(&arguments, container_is_wanted(run) ? INSIDE_ENTER : INSIDE_SHELL);
    buffer_printf(&arguments, "%llu%c%lld%c", (unsigned long long)stream, '\0', (long long)run->pid, '\0');
    struct order order = {
        .type = ORDER_ENTER,
        .job = {.serial = run->serial,
                .directory = run->is_staged ? "" : classad_get_string(run->ad, ATTR("Iwd"), "/"),
                .executable = run->claim->slot->execute->site->inside_program,
                .arguments = buffer_bytes(&arguments),
                .niceness = niceness_of(run),
                .core_limit = -1}};
    if (!list_variables(run, &variables, &in_sandbox, &order.job, err))
        return false;
    keeper_order(run->claim->keeper, &order);
    return true;
}

static int signal_in(const struct classad *job, attr_id attr)
{
    const char *text = classad_get_string(job, attr, "");
    int64_t number = signal_named(text) ?: classad_get_int(job, attr, 0);
    (void)text_to_int(text, &number);
    return number > 0 && number < NSIG ? (int)number : 0;
}

int job_soft_signal(const struct classad *job, enum job_status status)
{
    int chosen = status == JOB_REMOVED ? signal_in(job, ATTR("RemoveKillSig"))
                 : status == JOB_HELD  ? signal_in(job, ATTR("HoldKillSig"))
                                       : 0;
    return chosen ?: signal_in(job, ATTR("KillSig")) ?: SIGTERM;
}

#include "dagman/node_draft.h"

#include "base/clock.h"
#include "base/file.h"
#include "dag/description.h"

enum {
    PARENT_NAMES_BYTES = 2000,
    SUBMITTED_BY_DAGMAN = 1
};

/* The events that HTCondor puts in a DAG's log. */
#define NODE_EVENTS "0,1,2,4,5,7,8,9,10,11,12,13,16,17,24,27,35,36"

struct drafting {
    struct engine *engine;
    uint32_t node;
    struct node_draft *draft;
    struct buffer parents;
    struct submit_settings settings;
    struct strings values; /* of the settings */
};

void node_draft_release(struct node_draft *draft)
{
    VEC_FOREACH (job, &draft->jobs)
        classad_unref(*job);
    VEC_RELEASE(&draft->jobs);
    classad_unref(draft->cluster_ad);
}

static void set(struct drafting *drafting, const char *name, const char *value, bool is_late)
{
    VEC_PUSH(&drafting->settings, (struct submit_setting){name, value, is_late});
}

static void set_made(struct drafting *drafting, const char *name, char *value)
{
    VEC_PUSH(&drafting->values, value);
    set(drafting, name, value, false);
}

static void set_number(struct drafting *drafting, const char *name, int64_t value)
{
    set_made(drafting, name, xasprintf("%lld", (long long)value));
}

static void record_machine_attrs(struct drafting *drafting)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_BUFFER struct buffer logged = {0};
    const char *list = config_string(drafting->engine->settings->config, KNOB_DAGMAN_RECORD_MACHINE_ATTRS);
    strings_split(&names, list, LIST_SEPARATORS);
    if (!names.count)
        return;
    VEC_FOREACH (name, &names)
        buffer_printf(&logged, "%sMachineAttr%s0", logged.size ? "," : "", *name);
    set(drafting, "job_machine_attrs", list, false);
    set_made(drafting, "job_ad_information_attrs", buffer_take(&logged));
}

static int64_t effective_priority(const struct engine *engine, uint32_t node)
{
    return engine_node(engine, node)->priority + engine->settings->priority;
}

static void gather_settings(struct drafting *drafting)
{
    const struct engine *engine = drafting->engine;
    const struct dag_node *described = engine_node(engine, drafting->node);
    int32_t retry = engine->progress->nodes[drafting->node].retry;
    set(drafting, "JOB", described->name, false);
    set(drafting, "DAG_PARENT_NAMES", buffer_text(&drafting->parents), false);
    set_number(drafting, "RETRY", retry);
    set_number(drafting, "DAG_STATUS", engine->progress->status);
    set_number(drafting, "FAILED_COUNT", dag_progress_failures_for(engine->progress, drafting->node));
    set_number(drafting, "DAGManJobId", engine->id.cluster);
    set(drafting, "dag_node_name", "$(JOB)", false);
    if (effective_priority(engine, drafting->node))
        set_number(drafting, "priority", effective_priority(engine, drafting->node));
    if (retry > described->retries)
        set(drafting, "hold", "true", true);
    if (retry && strcasestr(config_string(engine->settings->config, KNOB_DAGMAN_NODE_RECORD_INFO), "retry"))
        set_number(drafting, "My.DAGManNodeRetry", retry);
    if (classad_has(engine->job, ATTR("AcctGroup")))
        set(drafting, "accounting_group", classad_get_string(engine->job, ATTR("AcctGroup"), ""), false);
    if (classad_has(engine->job, ATTR("AcctGroupUser")))
        set(drafting, "accounting_group_user", classad_get_string(engine->job, ATTR("AcctGroupUser"), ""),
            false);
    record_machine_attrs(drafting);
    if (engine_knob(engine, KNOB_DAGMAN_SUPPRESS_JOB_LOGS) && described->kind != NODE_SUBDAG)
        set(drafting, "log", "", true);
    if (engine->settings->suppresses_notification)
        set(drafting, "notification", "never", true);
    description_add_vars(described, engine->settings->config, &drafting->settings);
}

static bool reserve(void *context, struct submit_reservation *reservation, struct error *err)
{
    const struct drafting *drafting = context;
    const struct msg_cluster_reserved *reserved =
        submission_new_cluster(drafting->engine->link->submission, err);
    drafting->draft->has_lost_link = !reserved;
    if (!reserved)
        return false;
    drafting->draft->cluster = (int32_t)reserved->cluster;
    *reservation = (struct submit_reservation){
        .cluster = drafting->draft->cluster, .owner = reserved->owner, .max_jobs = reserved->max_jobs};
    return true;
}

static void hand_down(struct classad *ad, attr_id attr, const struct classad *dag, attr_id from)
{
    if (!classad_has(ad, attr))
        (void)classad_copy_attr(ad, attr, dag, from);
}

static void inherit_attrs(const struct engine *engine, struct classad *ad)
{
    const struct config *config = engine->settings->config;
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_string(config, KNOB_DAGMAN_INHERIT_ATTRS), LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *prefixed =
            xasprintf("%s%s", config_string(config, KNOB_DAGMAN_INHERIT_ATTRS_PREFIX), *name);
        if (text_is_name(prefixed) && text_is_name(*name))
            hand_down(ad, attr_of(prefixed), engine->job,
                      attr_of(classad_has(engine->job, ATTR("DAGManJobId")) ? prefixed : *name));
    }
}

/* Names and paths are set here, and not as macros, so that nothing in them is expanded. */
static bool take_cluster(void *context, struct classad *described, struct error *err)
{
    (void)err;
    const struct drafting *drafting = context;
    const struct engine *engine = drafting->engine;
    struct classad *ad = drafting->draft->cluster_ad = classad_flat_copy(described);
    const struct dag_node *node = engine_node(engine, drafting->node);
    AUTO_FREE char *notes = xasprintf("DAG Node: %s", node->name);
    classad_set_int(ad, ATTR("DAGManJobId"), engine->id.cluster);
    classad_set_int(ad, ATTR("JobSubmitMethod"), SUBMITTED_BY_DAGMAN);
    classad_set_string(ad, ATTR("DAGNodeName"), node->name);
    classad_set_string(ad, ATTR("SubmitEventNotes"), notes);
    classad_set_string(ad, ATTR("DAGParentNodeNames"), buffer_text(&drafting->parents));
    classad_set_string(ad, ATTR("DAGManNodesLog"), engine->settings->nodes_log);
    classad_set_string(ad, ATTR("DAGManNodesMask"), NODE_EVENTS);
    if (node->kind == NODE_SERVICE)
        classad_set_bool(ad, ATTR("DAGLifetimeJob"), true);
    hand_down(ad, ATTR("JobBatchName"), engine->job, ATTR("JobBatchName"));
    hand_down(ad, ATTR("JobBatchId"), engine->job, ATTR("JobBatchId"));
    inherit_attrs(engine, ad);
    return true;
}

static bool take_job(void *context, struct classad *ad, struct error *err)
{
    const struct drafting *drafting = context;
    VEC_PUSH(&drafting->draft->jobs, classad_ref(ad));
    if (drafting->draft->jobs.count == 1)
        return true;
    if (engine_node(drafting->engine, drafting->node)->kind == NODE_PROVISIONER)
        return error_set(err, ERROR_INVALID, "a provisioner node may have only one job");
    return !engine_knob(drafting->engine, KNOB_DAGMAN_PROHIBIT_MULTI_JOBS) ||
           error_set(err, ERROR_INVALID, "DAGMAN_PROHIBIT_MULTI_JOBS allows a node only one job");
}

static bool read_description(void *context, struct error *err)
{
    struct drafting *drafting = context;
    const struct engine *engine = drafting->engine;
    const struct dag_node *node = engine_node(engine, drafting->node);
    struct dag_description description = *node->description;
    AUTO_FREE char *directory = *node->directory ? getcwd(NULL, 0) : xstrdup(engine->directory),
                   *of_subdag = NULL;
    if (!directory)
        return error_from_errno(err, "cannot find the node's directory");
    if (node->kind == NODE_SUBDAG) {
        if (engine_knob(engine, KNOB_DAGMAN_GENERATE_SUBDAG_SUBMITS) &&
            !dag_prepare_subdag(engine->options, description.file, effective_priority(engine, drafting->node),
                                engine->progress->nodes[drafting->node].retry, err))
            return false;
        description.file = of_subdag = xasprintf("%s.condor.sub", description.file);
    }
    const struct submit_options options = {.config = engine->settings->config,
                                           .directory = directory,
                                           .file_name = description.file,
                                           .environment = environ,
                                           .now = clock_wall_seconds(),
                                           .settings = &drafting->settings,
                                           .allow_crlf_script = true};
    CLEANUP(submit_free)
    struct submit *submit =
        submit_new(&options, &(struct submit_sink){reserve, take_cluster, take_job, drafting});
    bool is_read = description_read(&description, submit, err);
    VEC_FOREACH (warning, submit_warnings(submit))
        reports_say(engine->reports, "Warning: node %s: %s", node->name, *warning);
    return is_read && (drafting->draft->jobs.count ||
                       error_set(err, ERROR_INVALID, "%s queues no job", description.file));
}

bool node_draft_make(struct engine *engine, uint32_t node, struct node_draft *draft, struct error *err)
{
    struct drafting drafting = {.engine = engine, .node = node, .draft = draft};
    if (!dag_print_parents(engine->dag, node, PARENT_NAMES_BYTES, &drafting.parents))
        buffer_release(&drafting.parents);
    gather_settings(&drafting);
    bool is_made = engine_in_directory(engine, node, read_description, &drafting, err);
    buffer_release(&drafting.parents);
    VEC_RELEASE(&drafting.settings);
    strings_release(&drafting.values);
    return is_made;
}

#include "dagman/dag_ad.h"

#include "base/clock.h"

static const char *const throttle_attrs[THROTTLE_COUNT] = {
    [THROTTLE_NODES] = "DAGMan_MaxJobs",
    [THROTTLE_IDLE_JOBS] = "DAGMan_MaxIdle",
    [THROTTLE_PRE_SCRIPTS] = "DAGMan_MaxPreScripts",
    [THROTTLE_POST_SCRIPTS] = "DAGMan_MaxPostScripts",
    [THROTTLE_HOLD_SCRIPTS] = "DAGMan_MaxHoldScripts",
};

static struct classad *edits_of(struct engine *engine)
{
    return engine->ledger.edits = engine->ledger.edits ?: classad_new(NULL);
}

static void supply(struct engine *engine, attr_id attr, const char *value)
{
    if (classad_has(engine->job, attr))
        return;
    classad_set_string(engine->job, attr, value);
    classad_set_string(edits_of(engine), attr, value);
}

void dag_ad_take(struct engine *engine, struct classad *job)
{
    classad_unref(engine->job);
    engine->job = classad_ref(job);
    for (enum dag_throttle i = 0; i < THROTTLE_COUNT; i++) {
        attr_id attr = attr_of(throttle_attrs[i]);
        int64_t stated = classad_get_int(job, attr, -1);
        int64_t wanted = stated < 0 ? engine->settings->throttles[i] : stated;
        engine->throttles[i] = dag_throttle_allowed(engine->settings, i, wanted);
        if (engine->throttles[i] != stated)
            classad_set_int(edits_of(engine), attr, engine->throttles[i]);
    }
    AUTO_FREE char *name = xasprintf("%s+%d", basename(engine->settings->primary), engine->id.cluster);
    AUTO_FREE char *id = xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(engine->id));
    supply(engine, ATTR("JobBatchName"), name);
    supply(engine, ATTR("JobBatchId"), id);
}

/* Returns whether any differs from the job's. "changes" may be NULL. */
static bool compare_counts(const struct engine *engine, struct classad *changes)
{
    const struct dag_progress *progress = engine->progress;
    const struct {
        attr_id attr;
        int64_t value;
    } counts[] = {
        {ATTR("DAG_Status"), engine->is_halted ? DAG_HALTED : progress->status},
        {ATTR("DAG_InRecovery"), 0},
        {ATTR("DAG_NodesTotal"), progress->total},
        {ATTR("DAG_NodesUnready"), progress->in_state[NODE_UNREADY]},
        {ATTR("DAG_NodesReady"), progress->in_state[NODE_READY]},
        {ATTR("DAG_NodesPrerun"), progress->in_state[NODE_PRERUN]},
        {ATTR("DAG_NodesQueued"), progress->in_state[NODE_SUBMITTED]},
        {ATTR("DAG_NodesPostrun"), progress->in_state[NODE_POSTRUN]},
        {ATTR("DAG_NodesHoldrun"), scripts_running(engine->scripts, SCRIPT_HOLD)},
        {ATTR("DAG_NodesDone"), progress->in_state[NODE_DONE]},
        {ATTR("DAG_NodesFailed"), progress->in_state[NODE_FAILED]},
        {ATTR("DAG_NodesFutile"), progress->in_state[NODE_FUTILE]},
        {ATTR("DAG_JobsSubmitted"), progress->jobs.submitted},
        {ATTR("DAG_JobsIdle"), progress->jobs.idle},
        {ATTR("DAG_JobsRunning"), progress->jobs.running},
        {ATTR("DAG_JobsHeld"), progress->jobs.held},
        {ATTR("DAG_JobsCompleted"), progress->jobs.succeeded + progress->jobs.failed},
    };
    bool differs = false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        differs |= classad_get_int(engine->job, counts[i].attr, -1) != counts[i].value;
        if (changes)
            classad_set_int(changes, counts[i].attr, counts[i].value);
    }
    return differs;
}

bool dag_ad_is_stale(const struct engine *engine)
{
    return engine->ledger.edits || compare_counts(engine, NULL);
}

struct classad *dag_ad_changes(const struct engine *engine)
{
    struct classad *changes = classad_new(NULL);
    if (engine->ledger.edits)
        classad_update(changes, engine->ledger.edits);
    (void)compare_counts(engine, changes);
    classad_set_int(changes, ATTR("DAG_AdUpdateTime"), clock_wall_seconds());
    return changes;
}

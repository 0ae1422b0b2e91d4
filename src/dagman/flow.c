#include "dagman/flow.h"

#include "base/clock.h"
#include "dag/node_jobs.h"
#include "dagman/rescue.h"

enum {
    EVENT_BYTES_AT_ONCE = 1 << 20,
    STOP_PATIENCE_MS = 10 * 1000 /* a job on a silent machine would keep us for its whole lease */
};

static bool may_start(const struct engine *engine, uint32_t node)
{
    enum node_kind kind = engine_node(engine, node)->kind;
    if (engine->run.is_stopped)
        return kind == NODE_FINAL;
    return !engine->dag->provisioner || engine->run.is_provisioned || kind == NODE_PROVISIONER;
}

static void on_change(void *context, uint32_t node, enum node_state before)
{
    struct engine *engine = context;
    enum node_state state = engine->progress->nodes[node].state;
    if (before == NODE_SUBMITTED || state == NODE_SUBMITTED)
        ready_line_count_queued(engine->line, node, state == NODE_SUBMITTED ? 1 : -1);
    if (before == NODE_UNREADY && state == NODE_READY && may_start(engine, node))
        VEC_PUSH(&engine->starting, node);
    if (before != NODE_UNREADY || (state != NODE_READY && state != NODE_FUTILE))
        ledger_note_node(&engine->ledger, node);
    REPORT(engine, STEP_NODE_STATE, node, .value = (int32_t)before);
}

static void set_failure(struct node_progress *own, char *failure)
{
    free(own->failure);
    own->failure = failure;
}

static void settle(struct engine *engine, uint32_t node, enum node_state state)
{
    struct dag_progress *progress = engine->progress;
    enum node_kind kind = engine_node(engine, node)->kind;
    node_jobs_forget(progress, node);
    if (state == NODE_DONE)
        set_failure(&progress->nodes[node], NULL);
    else if (progress->status == DAG_OK && kind != NODE_SERVICE && !progress->nodes[node].was_stopped)
        progress->status = DAG_NODE_FAILED;
    dag_progress_set(progress, node, state);
    if (kind == NODE_PROVISIONER && !engine->run.is_provisioned && !engine->run.is_stopped) {
        reports_say(engine->reports,
                    "ERROR: the provisioner node has ended without setting ProvisionerState to %d",
                    PROVISIONING_COMPLETE);
        flow_stop(engine, DAG_ERROR, EXIT_DAG_FAILED);
    }
}

static void give_up(struct engine *engine, uint32_t node)
{
    engine->progress->nodes[node].was_stopped = true;
    set_failure(&engine->progress->nodes[node], xstrdup("the DAG was stopped while it ran"));
    settle(engine, node, NODE_FAILED);
}

static void make_ready(struct engine *engine, uint32_t node)
{
    dag_progress_set(engine->progress, node, NODE_READY);
    VEC_PUSH(&engine->starting, node);
}

static void retry(struct engine *engine, uint32_t node)
{
    struct node_progress *own = &engine->progress->nodes[node];
    node_jobs_forget(engine->progress, node);
    *own = (struct node_progress){.failure = own->failure,
                                  .retry = own->retry + 1,
                                  .failed_proc = -1,
                                  .pre_value = -1,
                                  .unmet = own->unmet,
                                  .state = own->state};
    REPORT(engine, STEP_RETRY, node);
    make_ready(engine, node);
}

static bool abort_if_asked(struct engine *engine, uint32_t node, int32_t value)
{
    const struct dag_node *described = engine_node(engine, node);
    if (!described->aborts || value != described->abort_on || value == RETURN_NOT_SUBMITTED)
        return false;
    reports_say(engine->reports, "Aborting DAG because node %s returned %d", described->name, value);
    settle(engine, node, value ? NODE_FAILED : NODE_DONE);
    if (described->has_abort_return)
        flow_stop(engine, described->abort_return ? DAG_ABORTED : DAG_OK, described->abort_return);
    else
        flow_stop(engine, DAG_ABORTED, value & UINT8_MAX);
    return true;
}

/* After the last part of a try. */
static void judge(struct engine *engine, uint32_t node)
{
    const struct dag_node *described = engine_node(engine, node);
    const struct node_progress *own = &engine->progress->nodes[node];
    if (abort_if_asked(engine, node, own->value))
        return;
    bool was_refused =
        !own->cluster && !described->is_noop && (own->is_past_pre || !described->scripts[SCRIPT_PRE]);
    bool may_retry = own->value && !was_refused && may_start(engine, node) &&
                     !(described->has_unless_exit && own->value == described->unless_exit);
    bool goes_on_hold = own->failed_proc >= 0 && own->state == NODE_SUBMITTED &&
                        own->value != RETURN_REMOVED &&
                        engine_knob(engine, KNOB_DAGMAN_PUT_FAILED_JOBS_ON_HOLD);
    if (may_retry && (own->retry < described->retries || goes_on_hold))
        retry(engine, node);
    else
        settle(engine, node, own->value ? NODE_FAILED : NODE_DONE);
}

static void run_script(struct engine *engine, uint32_t node, enum script_kind kind)
{
    dag_progress_set(engine->progress, node, kind == SCRIPT_PRE ? NODE_PRERUN : NODE_POSTRUN);
    scripts_add(engine->scripts, node, kind);
}

static void after_jobs(struct engine *engine, uint32_t node)
{
    const struct node_progress *own = &engine->progress->nodes[node];
    bool has_post = engine_node(engine, node)->scripts[SCRIPT_POST];
    if (!may_start(engine, node) && (has_post || own->value == RETURN_REMOVED))
        give_up(engine, node);
    else if (has_post)
        run_script(engine, node, SCRIPT_POST);
    else
        judge(engine, node);
}

static char *describe_return(const char *part, int32_t value, const char *said)
{
    if (value == RETURN_REMOVED)
        return xasprintf("%s was removed", part);
    return xasprintf("%s %s %d%s%s", part, value < 0 ? "was killed by signal" : "exited with code",
                     abs(value), *said ? ":\n" : "", said);
}

static void after_pre(struct engine *engine, uint32_t node, int32_t value)
{
    const struct dag_node *described = engine_node(engine, node);
    struct node_progress *own = &engine->progress->nodes[node];
    own->value = own->pre_value = value;
    if (value && value == described->pre_skip) {
        rescue_print_skip_event(engine->dag, node, &engine->ledger.events);
        own->value = 0;
        settle(engine, node, NODE_DONE);
    } else if (abort_if_asked(engine, node, value)) {
        return;
    } else if (!value) {
        own->is_past_pre = true;
        make_ready(engine, node);
    } else if (engine->settings->always_runs_post && described->scripts[SCRIPT_POST]) {
        own->value = RETURN_SKIPPED;
        run_script(engine, node, SCRIPT_POST);
    } else {
        judge(engine, node);
    }
}

void flow_script_ended(struct engine *engine, uint32_t node, enum script_kind kind, int32_t value,
                       const char *said)
{
    struct node_progress *own = &engine->progress->nodes[node];
    if (value && kind != SCRIPT_HOLD) {
        AUTO_FREE char *part =
            xasprintf("%s%sits %s script", kind == SCRIPT_POST && own->value ? own->failure ?: "" : "",
                      kind == SCRIPT_POST && own->value ? "\nand then " : "", script_kind_name(kind));
        set_failure(own, describe_return(part, value, said));
    }
    REPORT(engine, STEP_SCRIPT_ENDED, node, .script = kind, .value = value);
    if (kind == SCRIPT_PRE) {
        after_pre(engine, node, value);
    } else if (kind == SCRIPT_POST) {
        struct job_id last = {own->cluster, MAX(own->job_count - 1, 0)};
        rescue_print_post_event(engine->dag, node, last, value, &engine->ledger.events);
        own->value = value;
        judge(engine, node);
    }
}

void flow_submit_failed(struct engine *engine, uint32_t node, const char *why)
{
    struct node_progress *own = &engine->progress->nodes[node];
    own->value = RETURN_NOT_SUBMITTED;
    set_failure(own, xasprintf("it could not be submitted: %s", why));
    REPORT(engine, STEP_SUBMIT_FAILED, node);
    after_jobs(engine, node);
}

static int64_t tolerated_failures(const struct engine *engine, uint32_t node)
{
    return dag_tolerated_failures(
        engine_node(engine, node), engine->progress->nodes[node].job_count,
        config_int(engine->settings->config, KNOB_DAGMAN_NODE_JOB_FAILURE_TOLERANCE));
}

static void remove_jobs(struct engine *engine, uint32_t node)
{
    VEC_PUSH(&engine->removals, (struct job_id){engine->progress->nodes[node].cluster, -1});
}

static void review_jobs(struct engine *engine, uint32_t node)
{
    struct node_progress *own = &engine->progress->nodes[node];
    struct node_jobs *jobs = own->jobs;
    bool have_ended = jobs->counts.succeeded + jobs->counts.failed == own->job_count;
    if (!jobs->has_failed && jobs->counts.failed > tolerated_failures(engine, node)) {
        enum on_failed_jobs rule = engine_node(engine, node)->on_failed_jobs;
        jobs->has_failed = true;
        if (!have_ended && (rule ? rule == FAILED_JOBS_REMOVE_REST
                                 : engine_knob(engine, KNOB_DAGMAN_REMOVE_JOB_LIST_ON_FAILURE)))
            remove_jobs(engine, node);
    }
    if (!have_ended)
        return;
    if (jobs->has_failed) {
        AUTO_FREE char *part = xasprintf("job " JOB_ID_FORMAT, own->cluster, own->failed_proc);
        set_failure(own, describe_return(part, own->value, ""));
    } else {
        own->value = 0;
        own->failed_proc = -1;
    }
    REPORT(engine, STEP_JOBS_ENDED, node, .value = own->value);
    after_jobs(engine, node);
}

void flow_job_ended(struct engine *engine, struct job_end end)
{
    uint32_t node = 0;
    if (!node_jobs_end(engine->progress, end, &node))
        return;
    REPORT(engine, STEP_JOB_ENDED, node, .proc = end.job.proc,
           .value = engine->progress->nodes[node].jobs->of[end.job.proc].value);
    review_jobs(engine, node);
}

static void gather_ready_nodes(struct engine *engine)
{
    for (uint32_t node = 0; node < engine->dag->nodes.count; node++)
        if (engine->progress->nodes[node].state == NODE_READY && may_start(engine, node))
            VEC_PUSH(&engine->starting, node);
}

static void after_hold(struct engine *engine, uint32_t node, struct job_id id, struct node_job *job)
{
    int64_t most = config_int(engine->settings->config, KNOB_DAGMAN_MAX_JOB_HOLDS);
    job->holds = (uint16_t)MIN(job->holds + 1, UINT16_MAX);
    if (most && job->holds >= most) {
        reports_say(engine->reports, "Removing job " JOB_ID_FORMAT ", which has reached DAGMAN_MAX_JOB_HOLDS",
                    JOB_ID_ARGS(id));
        VEC_PUSH(&engine->removals, id);
    }
    if (engine_node(engine, node)->scripts[SCRIPT_HOLD] && may_start(engine, node))
        scripts_add(engine->scripts, node, SCRIPT_HOLD);
}

void flow_job_changed(struct engine *engine, struct job_change change)
{
    uint32_t node = 0;
    struct node_job *job = node_jobs_find(engine->progress, change.job, &node);
    if (!job)
        return;
    if (change.has_provisioned && engine_node(engine, node)->kind == NODE_PROVISIONER &&
        !engine->run.is_provisioned) {
        engine->run.is_provisioned = true;
        gather_ready_nodes(engine);
    }
    enum job_status before = job->status;
    if (change.status == before)
        return;
    node_jobs_set_status(engine->progress, node, job, change.status);
    if (!before)
        return; /* it is only now heard of */
    REPORT(engine, STEP_JOB_STATUS, node, .proc = change.job.proc, .value = (int32_t)change.status,
           .status_before = before);
    if (change.status == JOB_HELD)
        after_hold(engine, node, change.job, job);
}

static void start_node(struct engine *engine, uint32_t node)
{
    const struct dag_node *described = engine_node(engine, node);
    struct node_progress *own = &engine->progress->nodes[node];
    struct error err;
    if (described->save_point && !own->retry && !own->is_past_pre &&
        !rescue_write_save_point(engine->settings, engine->progress, node, &err))
        reports_say(engine->reports, "Warning: %s", err.text);
    if (described->scripts[SCRIPT_PRE] && !own->is_past_pre) {
        run_script(engine, node, SCRIPT_PRE);
    } else if (described->is_noop) {
        rescue_print_noop_events(engine->dag, node, &engine->ledger.events);
        REPORT(engine, STEP_JOB_SUBMITTED, node);
        REPORT(engine, STEP_JOB_ENDED, node);
        REPORT(engine, STEP_JOBS_ENDED, node);
        after_jobs(engine, node);
    } else {
        ready_line_add(engine->line, node,
                       engine_knob(engine, KNOB_DAGMAN_SUBMIT_DEPTH_FIRST) ||
                           (own->retry && engine_knob(engine, KNOB_DAGMAN_RETRY_NODE_FIRST)));
    }
}

void flow_start_nodes(struct engine *engine)
{
    while (!engine->is_halted && engine->started < engine->starting.count &&
           engine->ledger.events.size < EVENT_BYTES_AT_ONCE)
        start_node(engine, engine->starting.items[engine->started++]);
    if (engine->started == engine->starting.count)
        engine->started = engine->starting.count = 0;
}

static void stop_node(struct engine *engine, uint32_t node)
{
    enum node_state state = engine->progress->nodes[node].state;
    if (state == NODE_SUBMITTED)
        remove_jobs(engine, node);
    if (state == NODE_POSTRUN || (state != NODE_UNREADY && !node_state_is_final(state) &&
                                  engine_node(engine, node)->kind == NODE_FINAL))
        give_up(engine, node);
    else if (state == NODE_PRERUN)
        dag_progress_set(engine->progress, node, NODE_READY);
}

void flow_stop(struct engine *engine, enum dag_status status, int32_t exit_code)
{
    if (engine->run.is_over)
        return;
    if (!engine->run.is_stopped || status == DAG_REMOVED) {
        engine->progress->status = status;
        engine->run.exit_code = exit_code;
    }
    engine->run.is_stopped = true;
    engine->is_halted = false;
    engine->wants_rescue_file = engine->run.exit_code;
    engine->stop_by = clock_steady_ms() + STOP_PATIENCE_MS;
    engine->started = engine->starting.count = 0;
    ready_line_clear(engine->line);
    scripts_drop_all(engine->scripts);
    for (uint32_t node = 0; node < engine->dag->nodes.count; node++)
        stop_node(engine, node);
}

void flow_begin(struct engine *engine)
{
    struct dag_progress *progress = engine->progress;
    progress->on_change = on_change;
    progress->context = engine;
    engine->stop_by = clock_steady_ms() + STOP_PATIENCE_MS;
    gather_ready_nodes(engine);
    for (uint32_t node = 0; node < engine->dag->nodes.count; node++) {
        enum node_state state = progress->nodes[node].state;
        enum script_kind kind = state == NODE_PRERUN ? SCRIPT_PRE : SCRIPT_POST;
        if (state == NODE_SUBMITTED)
            ready_line_count_queued(engine->line, node, 1);
        if (!may_start(engine, node))
            stop_node(engine, node);
        else if ((state == NODE_PRERUN || (state == NODE_POSTRUN && !progress->nodes[node].is_past_post)) &&
                 engine_node(engine, node)->scripts[kind])
            scripts_add(engine->scripts, node, kind);
        else if (state == NODE_PRERUN) /* the DAG has been edited */
            make_ready(engine, node);
        else if (state == NODE_POSTRUN)
            judge(engine, node);
    }
    for (uint32_t node = 0; node < engine->dag->nodes.count; node++)
        if (progress->nodes[node].state == NODE_SUBMITTED)
            review_jobs(engine, node);
}

static int32_t final_exit_code(const struct engine *engine)
{
    const struct dag_progress *progress = engine->progress;
    const struct dag_node *final = engine->dag->final;
    if (final)
        return progress->nodes[dag_index(engine->dag, final)].state == NODE_DONE ? 0 : EXIT_DAG_FAILED;
    if (engine->run.is_stopped)
        return engine->run.exit_code;
    return progress->in_state[NODE_DONE] == progress->total ? 0 : EXIT_DAG_FAILED;
}

static void end_run(struct engine *engine)
{
    struct dag_progress *progress = engine->progress;
    for (uint32_t node = 0; node < engine->dag->nodes.count; node++) {
        if (progress->nodes[node].state != NODE_SUBMITTED)
            continue;
        remove_jobs(engine, node);
        if (engine_node(engine, node)->kind == NODE_SERVICE)
            settle(engine, node, NODE_DONE);
        else
            give_up(engine, node);
    }
    engine->run.exit_code = final_exit_code(engine);
    engine->run.is_over = true;
}

bool flow_can_halt(const struct engine *engine)
{
    const struct dag_node *final = engine->dag->final;
    return !engine->run.is_stopped &&
           (!final || engine->progress->nodes[dag_index(engine->dag, final)].state == NODE_UNREADY);
}

void flow_conclude(struct engine *engine, int64_t now)
{
    const struct dag_progress *progress = engine->progress;
    const struct dag_node *final = engine->dag->final;
    enum node_state of_final = final ? progress->nodes[dag_index(engine->dag, final)].state : NODE_DONE;
    bool has_given_up = engine->run.is_stopped && now >= engine->stop_by;
    if (engine->run.is_over || (progress->in_state[NODE_SUBMITTED] && !has_given_up) ||
        scripts_count(engine->scripts, SCRIPT_POST) || scripts_running(engine->scripts, SCRIPT_PRE) ||
        scripts_running(engine->scripts, SCRIPT_HOLD))
        return;
    bool has_work =
        !engine->run.is_stopped && progress->in_state[NODE_READY] + progress->in_state[NODE_PRERUN];
    if (engine->is_halted && has_work) {
        reports_say(engine->reports, "Exiting because DAG is halted and no jobs or scripts are running");
        flow_stop(engine, DAG_HALTED, EXIT_DAG_FAILED);
    } else if (has_work) {
        return;
    } else if (of_final == NODE_UNREADY) {
        if (engine->is_halted)
            engine->progress->status = DAG_HALTED;
        engine->is_halted = false;
        dag_progress_set(engine->progress, dag_index(engine->dag, final), NODE_READY);
    } else if (node_state_is_final(of_final)) {
        end_run(engine);
    }
}

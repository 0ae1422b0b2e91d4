#include "dagman/ledger.h"

#include "base/clock.h"
#include "dag/node_jobs.h"
#include "dagman/dag_ad.h"
#include "dagman/flow.h"
#include "dagman/node_draft.h"

enum {
    NODES_AT_ONCE = 128,
    JOBS_AT_ONCE = 1000,
    COUNTS_INTERVAL_MS = 20,
    FIRST_RETRY_MS = 250,
    MOST_DOUBLINGS = 10,
    LIMIT_RETRY_MS = 500
};

void ledger_release(struct ledger *ledger)
{
    buffer_release(&ledger->opening);
    buffer_release(&ledger->events);
    buffer_release(&ledger->run);
    buffer_release(&ledger->sent_run);
    VEC_RELEASE(&ledger->nodes);
    VEC_RELEASE(&ledger->submitted);
    free(ledger->is_noted);
    classad_unref(ledger->edits);
    classad_unref(ledger->sent_changes);
}

void ledger_note_node(struct ledger *ledger, uint32_t node)
{
    if (!ledger->is_noted[node])
        VEC_PUSH(&ledger->nodes, node);
    ledger->is_noted[node] = true;
}

static bool has_room(const struct engine *engine)
{
    const struct dag_progress *progress = engine->progress;
    const struct dag_node *provisioner = engine->dag->provisioner;
    int64_t queued =
        progress->in_state[NODE_SUBMITTED] -
        (provisioner && progress->nodes[dag_index(engine->dag, provisioner)].state == NODE_SUBMITTED);
    int64_t waiting = progress->jobs.idle + progress->jobs.held;
    return engine->run.is_stopped || (!engine->is_halted && throttle_allows(engine, THROTTLE_NODES, queued) &&
                                      throttle_allows(engine, THROTTLE_IDLE_JOBS, waiting));
}

/* What is wrong with a description stays wrong, but a file may only be slow to show. */
static void after_failure(struct engine *engine, uint32_t node, const struct error *why)
{
    int64_t failures = ready_line_count_failure(engine->line, node);
    if ((why->kind != ERROR_SYSTEM && why->kind != ERROR_LIMIT && !why->os_errno) ||
        failures >= config_int(engine->settings->config, KNOB_DAGMAN_MAX_SUBMIT_ATTEMPTS)) {
        flow_submit_failed(engine, node, why->text);
        return;
    }
    if (failures == 1)
        reports_say(engine->reports, "Warning: node %s could not be submitted, and will be tried again: %s",
                    engine_node(engine, node)->name, why->text);
    ready_line_put_back(engine->line, node,
                        clock_steady_ms() + ((int64_t)FIRST_RETRY_MS << MIN(failures - 1, MOST_DOUBLINGS)));
}

static bool send_draft(struct submission *submission, const struct node_draft *draft, struct error *err)
{
    bool is_sent = submission_set_cluster(submission, draft->cluster_ad, err);
    VEC_FOREACH (job, &draft->jobs)
        is_sent = is_sent && submission_add_job(submission, *job, err);
    return is_sent;
}

/* The node counts as submitted from here on, so that the throttles and the commit's records see it. */
static void enter_draft(struct engine *engine, uint32_t node, const struct node_draft *draft)
{
    struct dag_progress *progress = engine->progress;
    node_jobs_add(progress, node, draft->cluster, (int32_t)draft->jobs.count);
    bool join_at_once = !classad_has(draft->cluster_ad, ATTR("JobMaterializeLimit")) &&
                        !classad_has(draft->cluster_ad, ATTR("JobMaterializeMaxIdle"));
    for (size_t proc = 0; proc < (join_at_once ? draft->jobs.count : 1); proc++)
        node_jobs_set_status(
            progress, node, &progress->nodes[node].jobs->of[proc],
            classad_get_int(draft->jobs.items[proc], ATTR("JobStatus"), 0) == JOB_HELD ? JOB_HELD : JOB_IDLE);
    dag_progress_set(progress, node, NODE_SUBMITTED);
    VEC_PUSH(&engine->ledger.submitted, node);
}

/* Returns false only if the link fails. */
static bool add_node(struct engine *engine, uint32_t node, struct error *err)
{
    __attribute__((cleanup(node_draft_release))) struct node_draft draft = {0};
    if (node_draft_make(engine, node, &draft, err)) {
        enter_draft(engine, node, &draft);
        return send_draft(engine->link->submission, &draft, err);
    }
    if (draft.has_lost_link)
        ready_line_put_back(engine->line, node, 0);
    else
        after_failure(engine, node, err);
    return !draft.has_lost_link;
}

static bool add_nodes(struct engine *engine, int64_t now, struct error *err)
{
    struct ledger *ledger = &engine->ledger;
    int64_t delay_ms = 1000 * MIN(config_int(engine->settings->config, KNOB_DAGMAN_SUBMIT_DELAY), INT32_MAX);
    int64_t last_job = engine->progress->jobs.submitted + JOBS_AT_ONCE;
    uint32_t node = 0;
    for (int tried = 0;
         tried < NODES_AT_ONCE && engine->progress->jobs.submitted < last_job && now >= ledger->submits_due &&
         has_room(engine) && ready_line_take(engine->line, now, &node);
         tried++) {
        ledger->submits_due = now + delay_ms;
        if (!add_node(engine, node, err))
            return false;
        if (ledger->to_go_alone) {
            ledger->to_go_alone--;
            break;
        }
    }
    return true;
}

static void print_run(const struct engine *engine, struct buffer *out)
{
    struct dag_run run = engine->run;
    run.status = engine->progress->status;
    buffer_truncate(out, 0);
    record_run(out, &run);
}

static bool is_committed(const struct ledger *ledger, const struct buffer *run)
{
    return run->size == ledger->run.size && !memcmp(run->data, ledger->run.data, run->size);
}

bool ledger_is_settled(const struct engine *engine)
{
    const struct ledger *ledger = &engine->ledger;
    if (ledger->nodes.count || ledger->opening.size || ledger->events.size)
        return false;
    AUTO_BUFFER struct buffer run = {0};
    print_run(engine, &run);
    return is_committed(ledger, &run);
}

static bool send_notes(struct engine *engine, struct error *err)
{
    struct ledger *ledger = &engine->ledger;
    AUTO_BUFFER struct buffer records = {0};
    buffer_add(&records, ledger->opening.data, ledger->opening.size);
    VEC_FOREACH (node, &ledger->nodes)
        record_node(&records, engine->progress, *node);
    print_run(engine, &ledger->sent_run);
    if (ledger->opening.size || !is_committed(ledger, &ledger->sent_run))
        buffer_add(&records, ledger->sent_run.data, ledger->sent_run.size);
    if (records.size || ledger->events.size)
        record_commit(&records, ledger->mark);
    classad_unref(ledger->sent_changes);
    ledger->sent_changes = dag_ad_changes(engine);
    return link_note(engine->link,
                     (struct msg_dag_note){.records = buffer_bytes(&records),
                                           .changes = ledger->sent_changes,
                                           .log = engine->settings->nodes_log,
                                           .events = buffer_bytes(&ledger->events)},
                     err);
}

static void after_commit(struct engine *engine)
{
    struct ledger *ledger = &engine->ledger;
    VEC_FOREACH (node, &ledger->submitted)
        for (int32_t proc = 0; proc < engine->progress->nodes[*node].job_count; proc++)
            REPORT(engine, STEP_JOB_SUBMITTED, *node, .proc = proc);
    VEC_FOREACH (node, &ledger->nodes)
        ledger->is_noted[*node] = false;
    ledger->nodes.count = ledger->submitted.count = 0;
    buffer_release(&ledger->opening);
    buffer_truncate(&ledger->events, 0);
    buffer_truncate(&ledger->run, 0);
    buffer_add(&ledger->run, ledger->sent_run.data, ledger->sent_run.size);
    classad_update(engine->job, ledger->sent_changes);
    classad_unref(TAKE(ledger->edits));
    ledger->counts_due = clock_steady_ms() + COUNTS_INTERVAL_MS;
    ledger->mark = 0;
}

bool ledger_commit(struct engine *engine, int64_t now, struct error *err)
{
    struct ledger *ledger = &engine->ledger;
    ledger->mark = engine->link->attachment + ++ledger->commits;
    if (!add_nodes(engine, now, err))
        return false;
    if (ledger_is_settled(engine) && (now < ledger->counts_due || !dag_ad_is_stale(engine))) {
        ledger->mark = 0;
        return true;
    }
    AUTO_STRINGS struct strings warnings = {0};
    if (!send_notes(engine, err) || !submission_commit_unchecked(engine->link->submission, &warnings, err))
        return false;
    VEC_FOREACH (warning, &warnings)
        reports_say(engine->reports, "Warning: %s", *warning);
    after_commit(engine);
    return true;
}

void ledger_resolve(struct engine *engine, struct bytes missed_records, const struct error *why)
{
    struct ledger *ledger = &engine->ledger;
    if (!ledger->mark)
        return;
    if (records_hold_commit(missed_records, ledger->mark)) {
        after_commit(engine);
        return;
    }
    VEC_FOREACH (node, &ledger->submitted) {
        node_jobs_withdraw(engine->progress, *node);
        dag_progress_set(engine->progress, *node, NODE_READY);
    }
    bool is_refusal = why->kind != ERROR_UNAVAILABLE && !why->os_errno;
    /* The DAG's own jobs may be what fills the queue. */
    bool waits_for_room =
        is_refusal && why->kind == ERROR_LIMIT && engine->progress->in_state[NODE_SUBMITTED];
    if (is_refusal && !waits_for_room && ledger->submitted.count == 1) {
        after_failure(engine, ledger->submitted.items[0], why);
    } else {
        VEC_FOREACH (node, &ledger->submitted)
            ready_line_put_back(engine->line, *node, 0);
        ledger->to_go_alone = is_refusal ? ledger->submitted.count : ledger->to_go_alone;
        if (waits_for_room && ledger->submitted.count == 1)
            ledger->submits_due = clock_steady_ms() + LIMIT_RETRY_MS;
    }
    ledger->submitted.count = 0;
    ledger->mark = 0;
}

int64_t ledger_due(const struct engine *engine)
{
    const struct ledger *ledger = &engine->ledger;
    if (!ledger_is_settled(engine))
        return 0;
    int64_t submitting =
        has_room(engine) ? MAX(ready_line_due(engine->line), ledger->submits_due) : INT64_MAX;
    return dag_ad_is_stale(engine) ? MIN(submitting, ledger->counts_due) : submitting;
}

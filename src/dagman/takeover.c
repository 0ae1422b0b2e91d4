#include "dagman/takeover.h"

#include <fcntl.h>

#include "base/file.h"
#include "classad/eval.h"
#include "dag/node_jobs.h"
#include "dagman/rescue.h"

/* A node's latest cluster in the queue. */
struct queued_try {
    int32_t cluster, count;
    bool grows;     /* some of its jobs may have yet to join */
    int32_t joined; /* one more than the highest number seen */
};

struct takeover {
    struct engine *engine;
    struct queued_try *queued; /* by node */
    struct intmap present;     /* the jobs in the queue */
    VEC(struct job_end) ends;
    int64_t traced; /* nodes that are known to have begun */
};

bool takeover_applies(const struct engine *engine)
{
    return classad_get_bool(engine->job, ATTR("DAG_TakenOver"), false);
}

static bool note_queued_job(struct classad *ad, void *context)
{
    struct takeover *takeover = context;
    const struct dag *dag = takeover->engine->dag;
    const struct dag_node *node = dag_find(dag, classad_get_string(ad, ATTR("DAGNodeName"), ""));
    struct job_id id = {(int32_t)classad_get_int(ad, ATTR("ClusterId"), 0),
                        (int32_t)classad_get_int(ad, ATTR("ProcId"), 0)};
    struct queued_try *queued = node ? &takeover->queued[dag_index(dag, node)] : NULL;
    if (!queued || id.cluster < queued->cluster || id.proc == INT32_MAX)
        return true;
    if (id.cluster > queued->cluster)
        *queued = (struct queued_try){id.cluster, (int32_t)classad_get_int(ad, ATTR("TotalSubmitProcs"), 0),
                                      classad_has(ad, ATTR("JobMaterializeLimit")), 0};
    queued->joined = MAX(queued->joined, id.proc + 1);
    intmap_put(&takeover->present, job_id_key(id), takeover);
    int64_t status = classad_get_int(ad, ATTR("JobStatus"), 0);
    if (status == JOB_COMPLETED || status == JOB_REMOVED)
        VEC_PUSH(&takeover->ends, job_end_of(id, ad));
    return true;
}

static void end_job(struct engine *engine, struct job_end end)
{
    if (node_jobs_end(engine->progress, end, &(uint32_t){0}))
        job_end_pack_record(&engine->ledger.opening, end);
}

/* A job that is neither in the queue nor shown to have ended was left behind, and counts as removed. */
static void adopt_jobs(struct takeover *takeover, uint32_t node, const struct logged_try *try)
{
    struct engine *engine = takeover->engine;
    struct queued_try queued = takeover->queued[node];
    if (queued.cluster != try->cluster)
        queued = (struct queued_try){0};
    int32_t joined = MAX((int32_t)try->submitted, queued.joined);
    node_jobs_add(engine->progress, node, try->cluster, queued.grows ? MAX(queued.count, joined) : joined);
    dag_progress_set(engine->progress, node, NODE_SUBMITTED);
    record_node(&engine->ledger.opening, engine->progress, node);
    VEC_FOREACH (end, &try->ends)
        end_job(engine, *end);
    for (struct job_id id = {try->cluster, 0}; id.proc < (queued.grows ? queued.joined : joined); id.proc++)
        if (!intmap_get(&takeover->present, job_id_key(id)))
            end_job(engine, (struct job_end){.job = id, .was_removed = true});
}

static void adopt_verdict(struct engine *engine, uint32_t node, const struct logged_try *try)
{
    struct node_progress *own = &engine->progress->nodes[node];
    own->cluster = try->cluster;
    own->job_count = (int32_t)try->submitted;
    own->value = try->verdict;
    own->is_past_post = true;
    if (try->verdict)
        own->failure = xasprintf("its POST script returned %d", try->verdict);
    dag_progress_set(engine->progress, node, NODE_POSTRUN);
}

static void adopt_node(uint32_t node, const struct logged_try *logged, void *context)
{
    struct takeover *takeover = context;
    struct engine *engine = takeover->engine;
    struct node_progress *own = &engine->progress->nodes[node];
    /* A crash may have kept the last submission out of the log. */
    const struct logged_try unlogged = {.cluster = takeover->queued[node].cluster,
                                        .retry = logged->retry + (logged->cluster > 0)};
    const struct logged_try *try = unlogged.cluster > logged->cluster ? &unlogged : logged;
    if (own->state == NODE_DONE || try->has_succeeded) {
        dag_progress_set(engine->progress, node, NODE_DONE);
        record_node(&engine->ledger.opening, engine->progress, node);
    } else if (try->cluster > engine->id.cluster) { /* an earlier one is of an earlier submission */
        own->retry = MIN(try->retry, engine_node(engine, node)->retries);
        own->is_past_pre = true;
        own->pre_value = engine_node(engine, node)->scripts[SCRIPT_PRE] ? 0 : -1;
        engine->run.is_stopped |= engine_node(engine, node)->kind == NODE_FINAL;
        engine->run.is_provisioned |= engine_node(engine, node)->kind != NODE_PROVISIONER;
        if (try->has_verdict)
            adopt_verdict(engine, node, try);
        else
            adopt_jobs(takeover, node, try);
    } else {
        return;
    }
    takeover->traced++;
}

/* Without its log, a DAG would run again all that it has done. */
static bool check_traced(const struct takeover *takeover, struct error *err)
{
    const struct engine *engine = takeover->engine;
    int64_t done = classad_get_int(engine->job, ATTR("DAG_NodesDone"), 0);
    return takeover->traced >= done ||
           error_set(err, ERROR_INVALID,
                     "HTCondor had done %lld nodes, but '%s' and the rescue file show only %lld: restore "
                     "them or, to run the others again, set DAG_NodesDone to 0; then release the DAG",
                     (long long)done, engine->settings->nodes_log, (long long)takeover->traced);
}

/* "htcondor dag halt" leaves no file. */
static bool stay_halted(const struct engine *engine, struct error *err)
{
    if (classad_get_int(engine->job, ATTR("DAG_Status"), DAG_OK) != DAG_HALTED)
        return true;
    const char *path = engine->settings->halt_file;
    AUTO_FD int file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    return file >= 0 || error_from_errno(err, "the DAG is halted: cannot create '%s'", path);
}

/* The queue is read first: a job leaves it only once its end is in the log. */
bool takeover_begin(struct engine *engine, struct error *err)
{
    struct takeover takeover = {.engine = engine,
                                .queued = xcalloc(engine->dag->nodes.count + 1, sizeof *takeover.queued)};
    reports_say(engine->reports, "Taking over from HTCondor, by %s", engine->settings->nodes_log);
    bool is_done = link_visit_jobs(engine->link, note_queued_job, &takeover, err) &&
                   rescue_read_tries(engine->settings, engine->dag, adopt_node, &takeover, err) &&
                   check_traced(&takeover, err) && stay_halted(engine, err);
    VEC_FOREACH (end, &takeover.ends)
        end_job(engine, *end);
    free(takeover.queued);
    intmap_release(&takeover.present);
    VEC_RELEASE(&takeover.ends);
    return is_done;
}

void takeover_recall_ends(struct engine *engine, struct bytes records)
{
    struct unpacker in = unpacker_of(records);
    for (struct record record; record_next(&in, &record);)
        if (record.kind == RECORD_JOB_ENDED)
            (void)node_jobs_end(engine->progress, job_end_unpack(&record.fields), &(uint32_t){0});
}

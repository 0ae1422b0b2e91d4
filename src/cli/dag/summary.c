#include "cli/dag/summary.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "classad/eval.h"
#include "client/json_text.h"
#include "client/workflow.h"

enum {
    TAIL_BYTES = 2048,
    TAIL_LINES = 8,
    MOST_DEPTH = 32
};

struct survey {
    struct channel *channel;
    int64_t failures_left, holds_left;
    int depth;
};

static json_t *summarize(struct survey *survey, const struct found_job *job, struct error *err);

static void put(json_t *object, const char *name, json_t *value)
{
    (void)json_object_set_new(object, name, value);
}

static json_t *job_value(struct job_id id)
{
    return json_sprintf(JOB_ID_FORMAT, JOB_ID_ARGS(id));
}

static json_t *last_lines(struct bytes text)
{
    json_t *lines = json_array();
    for (const char *at = text.data, *end = text.data + text.size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)) ?: end;
        AUTO_BUFFER struct buffer line = {0};
        text_add_harmless(&line, (struct bytes){at, (size_t)(newline - at)});
        while (line.size && line.data[line.size - 1] == ' ')
            buffer_truncate(&line, line.size - 1);
        if (line.size)
            (void)json_array_append_new(lines, json_of_text(line.data));
        if (json_array_size(lines) > TAIL_LINES)
            (void)json_array_remove(lines, 0);
        at = newline + (newline < end);
    }
    return lines;
}

/* "name" is from the job's directory. Returns whether the file has anything to show. */
static bool put_tail(json_t *object, const struct classad *job, const char *name)
{
    if (text_equal(name, NULL_FILE))
        return false;
    AUTO_FREE char *path = path_join(classad_get_string(job, ATTR("Iwd"), "/"), name);
    put(object, "stderr_file", json_of_text(path));
    struct stat file;
    AUTO_FD int fd =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    char tail[TAIL_BYTES];
    ssize_t size = fd < 0 ? -1 : pread(fd, tail, sizeof tail, MAX(file.st_size - TAIL_BYTES, 0));
    ssize_t start = 0;
    while (start < size && (tail[start] & 0xc0) == 0x80) /* the rest of a character */
        start++;
    put(object, "stderr",
        size < 0 ? json_null() : last_lines((struct bytes){tail + start, (size_t)(size - start)}));
    return size > 0;
}

static bool put_stderr(json_t *object, const struct classad *job)
{
    return put_tail(object, job, classad_get_string(job, ATTR("Err"), NULL_FILE));
}

/* Adds what the queue or history knows of a node's job: its stderr or, of a sub-DAG, its summary. */
static bool put_job(struct survey *survey, json_t *entry, struct job_id id, bool is_subdag, struct error *err)
{
    struct found_job job;
    put(entry, "job", job_value(id));
    if (!find_job(survey->channel, id, &job, err))
        return false;
    AUTO_AD struct classad *ad = job.ad;
    if (ad && !is_subdag)
        put_stderr(entry, ad);
    if (!ad || !is_subdag || survey->depth >= MOST_DEPTH)
        return true;
    survey->depth++;
    json_t *inner = summarize(survey, &job, err);
    survey->depth--;
    if (inner)
        put(entry, "subdag", inner);
    return inner;
}

static json_t *add_entry(json_t *summary, const char *list, const char *node)
{
    json_t *entry = json_object();
    put(entry, "node", json_of_text(node));
    (void)json_array_append_new(json_object_get(summary, list), entry);
    return entry;
}

static void count_omitted(json_t *summary, const char *name)
{
    json_t *count = json_object_get(summary, name);
    (void)json_integer_set(count, json_integer_value(count) + 1);
}

static bool add_failure(struct survey *survey, json_t *summary, const struct dag_progress *progress,
                        uint32_t index, struct error *err)
{
    const struct dag_node *node = &progress->dag->nodes.items[index];
    const struct node_progress *state = &progress->nodes[index];
    if (survey->failures_left <= 0) {
        count_omitted(summary, "failed_omitted");
        return true;
    }
    json_t *entry = add_entry(summary, "failed", node->name);
    if (!state->was_stopped && state->value > RETURN_NOT_SUBMITTED)
        put(entry, state->value < 0 ? "signal" : "exit_code", json_integer(abs(state->value)));
    put(entry, "retries", json_integer(state->retry));
    put(entry, "stopped", json_boolean(state->was_stopped));
    put(entry, "reason", json_of_text(state->failure ?: ""));
    bool is_subdag = node->kind == NODE_SUBDAG;
    bool has_job = state->cluster > 0 && (is_subdag || state->failed_proc >= 0);
    /* A sub-DAG is charged afterwards, so that the last one shown still shows its cause. */
    bool ok = !has_job || put_job(survey, entry, (struct job_id){state->cluster, MAX(state->failed_proc, 0)},
                                  is_subdag, err);
    survey->failures_left--;
    return ok;
}

static bool has_trouble(const json_t *summary)
{
    return json_array_size(json_object_get(summary, "failed")) ||
           json_array_size(json_object_get(summary, "held")) ||
           json_array_size(json_object_get(summary, "troubled_subdags"));
}

static bool add_running_subdag(struct survey *survey, json_t *summary, const struct dag_progress *progress,
                               uint32_t index, struct error *err)
{
    json_t *entry = add_entry(summary, "troubled_subdags", progress->dag->nodes.items[index].name);
    json_t *list = json_object_get(summary, "troubled_subdags");
    if (!put_job(survey, entry, (struct job_id){progress->nodes[index].cluster, 0}, true, err))
        return false;
    if (!has_trouble(json_object_get(entry, "subdag")))
        (void)json_array_remove(list, json_array_size(list) - 1);
    return true;
}

/* Nodes that were only stopped come last: the cause is among the others. */
static bool add_nodes(struct survey *survey, json_t *summary, const struct dag_progress *progress,
                      struct error *err)
{
    static const char *const names[NODE_STATE_COUNT] = {"unready", "ready", "pre",    "queued",
                                                        "post",    "done",  "failed", "futile"};
    json_t *counts = json_object();
    put(counts, "total", json_integer(progress->total));
    for (size_t state = 0; state < NODE_STATE_COUNT; state++)
        put(counts, names[state], json_integer(progress->in_state[state]));
    put(summary, "nodes", counts);
    bool ok = true;
    for (int stopped = 0; stopped <= 1; stopped++) {
        for (uint32_t i = 0; ok && i < progress->dag->nodes.count; i++) {
            const struct node_progress *node = &progress->nodes[i];
            if (node->state == NODE_FAILED && node->was_stopped == stopped)
                ok = add_failure(survey, summary, progress, i, err);
            else if (stopped && node->state == NODE_SUBMITTED && node->cluster > 0 &&
                     progress->dag->nodes.items[i].kind == NODE_SUBDAG)
                ok = add_running_subdag(survey, summary, progress, i, err);
        }
    }
    return ok;
}

struct held_listing {
    struct survey *survey;
    json_t *summary;
};

static bool add_held_job(struct classad *ad, void *context)
{
    struct held_listing *listing = context;
    if (listing->survey->holds_left-- <= 0) {
        count_omitted(listing->summary, "held_omitted");
        return true;
    }
    json_t *entry = add_entry(listing->summary, "held", classad_get_string(ad, ATTR("DAGNodeName"), ""));
    put(entry, "job", job_value(job_id_of(ad)));
    put(entry, "reason", json_of_text(classad_get_string(ad, ATTR("HoldReason"), "")));
    return true;
}

/* The count in the DAG's ad spares a scan of the queue, while there is an engine to keep it. */
static bool add_held(struct survey *survey, json_t *summary, const struct classad *job, struct error *err)
{
    if (classad_get_int(job, ATTR("JobStatus"), 0) == JOB_RUNNING &&
        !classad_get_int(job, ATTR("DAG_JobsHeld"), 1))
        return true;
    AUTO_FREE char *constraint =
        xasprintf("JobStatus == %d && DAGManJobId == %d", JOB_HELD, job_id_of(job).cluster);
    struct msg_query query = {.source = QUERY_QUEUE,
                              .constraint = constraint,
                              .projection = "ClusterId ProcId DAGNodeName HoldReason"};
    return client_query(survey->channel, &query, add_held_job, &(struct held_listing){survey, summary}, NULL,
                        err);
}

static const char *state_of(const struct classad *job, const struct dag_progress *progress)
{
    switch (classad_get_int(job, ATTR("JobStatus"), 0)) {
    case JOB_IDLE:
        return "idle";
    case JOB_HELD:
        return "held";
    case JOB_REMOVED:
        return "removed";
    case JOB_COMPLETED:
        return classad_get_int(job, ATTR("ExitCode"), 1) ? "failed" : "succeeded";
    default:
        return progress && progress->status == DAG_HALTED ? "halted" : "running";
    }
}

static json_t *summarize(struct survey *survey, const struct found_job *job, struct error *err)
{
    __attribute__((cleanup(dag_view_release))) struct dag_view view = {0};
    if (!dag_view_load(survey->channel, job->ad, &view, err))
        return NULL;
    AUTO_FREE char *file = job_dag_file(job->ad);
    const char *state = state_of(job->ad, view.progress);
    json_auto_t *summary =
        json_pack("{s:i, s:o, s:s, s:[], s:i, s:[], s:i, s:[]}", "id", job_id_of(job->ad).cluster, "file",
                  json_of_text(file ?: ""), "state", state, "failed", "failed_omitted", 0, "held",
                  "held_omitted", 0, "troubled_subdags");
    if (text_equal(state, "held"))
        put(summary, "reason", json_of_text(classad_get_string(job->ad, ATTR("HoldReason"), "")));
    else if (view.progress && view.progress->status == DAG_ABORTED)
        put(summary, "reason", json_string("ABORT-DAG-ON"));
    if ((view.progress && !add_nodes(survey, summary, view.progress, err)) ||
        (job->is_queued && !add_held(survey, summary, job->ad, err)))
        return NULL;
    /* If no node is at fault, the engine has said what is. */
    bool blames_node = view.progress && view.progress->in_state[NODE_FAILED];
    if (text_equal(state, "failed") && !blames_node && !put_stderr(summary, job->ad) && file) {
        AUTO_FREE char *log = xasprintf("%s.dagman.out", file);
        put_tail(summary, job->ad, log);
    }
    return TAKE(summary);
}

json_t *dag_summarize(struct channel *channel, const struct found_job *job, int64_t limit, struct error *err)
{
    return summarize(&(struct survey){channel, limit, limit, 0}, job, err);
}

#include "dag/records.h"

#include "dag/node_jobs.h"

/* MAX_JOBS_PER_SUBMISSION may be set higher, but no queue would hold them. */
enum {
    MOST_JOBS_OF_NODE = 200 * 1000 * 1000
};

bool record_next(struct unpacker *in, struct record *record)
{
    if (!unpacker_has_more(in))
        return false;
    record->kind = (enum record_kind)(unpack_uint(in) & UINT8_MAX);
    record->fields = unpacker_of(unpack_bytes(in));
    return !in->failed;
}

static void add_record(struct buffer *out, enum record_kind kind, const struct buffer *fields)
{
    pack_uint(out, kind);
    pack_bytes(out, buffer_bytes(fields));
}

static void pack_numbers(struct buffer *out, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pack_int(out, numbers[i]);
}

void record_run_begun(struct buffer *out)
{
    add_record(out, RECORD_RUN_BEGUN, &(struct buffer){0});
}

void record_run(struct buffer *out, const struct dag_run *run)
{
    AUTO_BUFFER struct buffer fields = {0};
    const int64_t numbers[] = {run->started_at, run->rescue_number,  run->next_rescue_number,
                               run->status,     run->is_provisioned, run->is_stopped,
                               run->is_over,    run->exit_code,      run->completions};
    pack_text(&fields, run->rescue_file);
    pack_numbers(&fields, numbers, COUNT_OF(numbers));
    add_record(out, RECORD_RUN, &fields);
}

static char *unpack_optional_text(struct unpacker *in)
{
    const char *text = unpack_text(in);
    return *text ? xstrdup(text) : NULL;
}

static void unpack_run(struct unpacker *in, struct dag_run *run)
{
    free(run->rescue_file);
    run->rescue_file = unpack_optional_text(in);
    run->started_at = unpack_int(in);
    run->rescue_number = unpack_int(in);
    run->next_rescue_number = unpack_int(in);
    run->status = (enum dag_status)((uint64_t)unpack_int(in) % (DAG_HALTED + 1));
    run->is_provisioned = unpack_int(in);
    run->is_stopped = unpack_int(in);
    run->is_over = unpack_int(in);
    run->exit_code = (int32_t)unpack_int(in);
    run->completions = unpack_int(in);
}

void record_shape(struct buffer *out, const struct dag *dag)
{
    AUTO_BUFFER struct buffer fields = {0};
    dag_encode_shape(dag, &fields);
    add_record(out, RECORD_SHAPE, &fields);
}

void record_node(struct buffer *out, const struct dag_progress *progress, uint32_t node)
{
    const struct node_progress *own = &progress->nodes[node];
    AUTO_BUFFER struct buffer fields = {0};
    const int64_t numbers[] = {own->state,     own->cluster,     own->job_count,
                               own->retry,     own->failed_proc, own->value,
                               own->pre_value, own->is_past_pre, own->was_stopped};
    pack_text(&fields, progress->dag->nodes.items[node].name);
    pack_numbers(&fields, numbers, COUNT_OF(numbers));
    pack_text(&fields, own->failure);
    add_record(out, RECORD_NODE, &fields);
}

static void restore_node(struct unpacker *in, struct dag_progress *progress, bool with_jobs)
{
    const struct dag_node *described = dag_find(progress->dag, unpack_text(in));
    uint32_t node = described ? dag_index(progress->dag, described) : 0;
    struct node_progress *own = &progress->nodes[node];
    uint64_t state = (uint64_t)unpack_int(in);
    int32_t cluster = (int32_t)unpack_int(in), job_count = (int32_t)unpack_int(in);
    if (!described || node_state_is_final(own->state) || state >= NODE_FUTILE || job_count < 0 ||
        job_count > MOST_JOBS_OF_NODE)
        return;
    if (cluster != own->cluster || (state != NODE_SUBMITTED && state != NODE_POSTRUN))
        node_jobs_forget(progress, node);
    if (with_jobs && state == NODE_SUBMITTED && !own->jobs)
        node_jobs_add(progress, node, cluster, job_count);
    if (!own->jobs) {
        own->cluster = cluster;
        own->job_count = job_count;
    }
    own->retry = (int32_t)unpack_int(in);
    own->failed_proc = (int32_t)unpack_int(in);
    own->value = (int32_t)unpack_int(in);
    own->pre_value = (int32_t)unpack_int(in);
    own->is_past_pre = unpack_int(in);
    own->was_stopped = unpack_int(in);
    free(own->failure);
    own->failure = unpack_optional_text(in);
    dag_progress_set(progress, node,
                     state == NODE_READY && own->unmet ? NODE_UNREADY : (enum node_state)state);
}

void record_commit(struct buffer *out, uint64_t mark)
{
    AUTO_BUFFER struct buffer fields = {0};
    pack_uint(&fields, mark);
    add_record(out, RECORD_COMMIT, &fields);
}

bool records_hold_commit(struct bytes records, uint64_t mark)
{
    struct unpacker in = unpacker_of(records);
    for (struct record record; record_next(&in, &record);)
        if (record.kind == RECORD_COMMIT && unpack_uint(&record.fields) == mark)
            return true;
    return false;
}

static struct bytes rest_of(const struct unpacker *in)
{
    return (struct bytes){in->next, (size_t)(in->end - in->next)};
}

struct run_records records_of_last_run(struct bytes records)
{
    struct run_records last = {0};
    struct unpacker in = unpacker_of(records);
    for (struct record record; record_next(&in, &record);) {
        if (record.kind == RECORD_RUN_BEGUN) {
            last.has_begun = true;
            last.records = rest_of(&in);
        } else if (record.kind == RECORD_SHAPE) {
            last.shape = rest_of(&record.fields);
        } else if (record.kind == RECORD_RUN) {
            unpack_run(&record.fields, &last.run);
        }
    }
    return last;
}

static void restore(const struct run_records *last, struct dag_progress *progress, bool with_jobs)
{
    struct unpacker in = unpacker_of(last->records);
    uint32_t node = 0;
    for (struct record record; record_next(&in, &record);) {
        if (record.kind == RECORD_NODE)
            restore_node(&record.fields, progress, with_jobs);
        else if (record.kind == RECORD_JOB_ENDED)
            (void)node_jobs_end(progress, job_end_unpack(&record.fields), &node);
    }
    progress->status = last->run.status;
    progress->started_at = last->run.started_at;
}

void records_restore(const struct run_records *last, struct dag_progress *progress)
{
    restore(last, progress, true);
}

bool dag_records_view(struct bytes records, struct dag **dag, struct dag_progress **progress,
                      struct error *err)
{
    struct run_records last = records_of_last_run(records);
    free(TAKE(last.run.rescue_file));
    if (!last.has_begun)
        return error_set(err, ERROR_NOT_FOUND, "the DAG has not begun");
    struct dag *shape = dag_decode_shape(last.shape, err);
    if (!shape)
        return false;
    *dag = shape;
    *progress = dag_progress_new(shape);
    restore(&last, *progress, false);
    return true;
}

/* The nodes' log: the events that the engine adds, and what the whole says of each node's last try. */
#include <errno.h>

#include "base/clock.h"
#include "dagman/rescue.h"
#include "eventlog/details.h"
#include "eventlog/follower.h"

static void print_event(const struct dag *dag, uint32_t node, struct log_event event, int32_t value,
                        struct buffer *out)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    bool by_signal = return_is_signal(value);
    classad_set_string(ad, ATTR("DAGNodeName"), dag->nodes.items[node].name);
    classad_set_bool(ad, ATTR("ExitBySignal"), by_signal);
    classad_set_int(ad, by_signal ? ATTR("ExitSignal") : ATTR("ExitCode"), by_signal ? -value : value);
    if (event.job.cluster <= 0) { /* HTCondor then knows the node by the last part of the id */
        event.job = NO_JOB;
        event.subproc = (int32_t)node + 1;
    }
    event.ad = ad;
    event.time = clock_wall_seconds();
    log_event_print(&event, &(struct event_clock){0}, out);
}

void rescue_print_post_event(const struct dag *dag, uint32_t node, struct job_id job, int32_t value,
                             struct buffer *out)
{
    print_event(dag, node, (struct log_event){.type = EVENT_POST_SCRIPT, .job = job}, value, out);
}

void rescue_print_skip_event(const struct dag *dag, uint32_t node, struct buffer *out)
{
    print_event(dag, node, (struct log_event){.type = EVENT_PRE_SKIP}, 0, out);
}

void rescue_print_noop_events(const struct dag *dag, uint32_t node, struct buffer *out)
{
    struct log_event event = {.type = EVENT_SUBMIT, .host = "<dummy-submit-for-noop-job>"};
    print_event(dag, node, event, 0, out);
    event.type = EVENT_TERMINATED;
    print_event(dag, node, event, 0, out);
}

struct log_reading {
    const struct dag *dag;
    struct logged_try *tries;
    struct intmap queued;  /* from a job to its node's try */
    struct intmap growing; /* the clusters of which more jobs may yet be made */
};

/* HTCondor's newer submit events have it in an ad. */
static char *node_name(const struct log_record *record)
{
    char *name = log_record_text(record, "\n    DAG Node: ");
    if (name || !(name = log_record_text(record, " DAGNodeName = \"")))
        return name;
    char *to = name;
    for (const char *from = name; *from && *from != '"'; from++) {
        from += *from == '\\' && from[1];
        *to++ = *from;
    }
    *to = '\0';
    return name;
}

static struct logged_try *named_try(const struct log_reading *reading, const struct log_record *record)
{
    AUTO_FREE char *name = node_name(record);
    const struct dag_node *node = name ? dag_find(reading->dag, name) : NULL;
    return node ? &reading->tries[dag_index(reading->dag, node)] : NULL;
}

static uint64_t key_of(const struct log_record *record)
{
    return job_id_key(record->job.cluster ? record->job : (struct job_id){0, record->subproc});
}

/* The exit code, or minus the signal. */
static int32_t value_of(const struct log_record *record)
{
    int64_t number = 0;
    if (record->type == EVENT_ABORTED)
        return RETURN_REMOVED;
    if (log_record_number(record, "\n\t(1) Normal termination (return value", &number))
        return (int32_t)MAX(MIN(number, INT32_MAX), -INT32_MAX);
    return log_record_number(record, "\n\t(0) Abnormal termination (signal", &number) && number > 0
               ? -(int32_t)MIN(number, INT32_MAX)
               : RETURN_REMOVED;
}

static void begin_try(struct logged_try *try, int32_t cluster)
{
    VEC_RELEASE(&try->ends);
    *try = (struct logged_try){.cluster = cluster, .retry = try->retry + (try->submitted > 0)};
}

static void note_event(const struct log_record *record, void *context)
{
    struct log_reading *reading = context;
    struct logged_try *try = NULL;
    switch (record->type) {
    case EVENT_SUBMIT:
        if (!(try = named_try(reading, record)))
            break;
        if (try->cluster != record->job.cluster || !try->cluster)
            begin_try(try, record->job.cluster);
        try->submitted += !intmap_put(&reading->queued, key_of(record), try) || !try->submitted;
        break;
    case EVENT_TERMINATED:
    case EVENT_ABORTED:
        try = intmap_remove(&reading->queued, key_of(record));
        if (try && try->cluster == record->job.cluster) {
            int32_t value = value_of(record);
            VEC_PUSH(&try->ends, (struct job_end){record->job, value == RETURN_REMOVED, value});
            try->failed += value != 0;
        }
        break;
    case EVENT_POST_SCRIPT:
    case EVENT_PRE_SKIP:
        if ((try = named_try(reading, record))) {
            try->has_verdict = true;
            try->verdict = record->type == EVENT_PRE_SKIP ? 0 : value_of(record);
        }
        break;
    case EVENT_CLUSTER_SUBMIT:
        intmap_put(&reading->growing, (uint32_t)record->job.cluster, reading);
        break;
    case EVENT_CLUSTER_REMOVE:
        if (memmem(record->text.data, record->text.size, "\tComplete", strlen("\tComplete")))
            intmap_remove(&reading->growing, (uint32_t)record->job.cluster);
        break;
    default:
        break;
    }
}

static bool has_succeeded(const struct dag_settings *settings, const struct log_reading *reading,
                          uint32_t index)
{
    const struct dag_node *node = &reading->dag->nodes.items[index];
    const struct logged_try *try = &reading->tries[index];
    if (try->has_verdict || node->scripts[SCRIPT_POST])
        return try->has_verdict && !try->verdict;
    int64_t configured = config_int(settings->config, KNOB_DAGMAN_NODE_JOB_FAILURE_TOLERANCE);
    return try->ends.count == try->submitted &&
           try->failed <= dag_tolerated_failures(node, try->submitted, configured) &&
           !intmap_get(&reading->growing, (uint32_t)try->cluster);
}

bool rescue_read_tries(const struct dag_settings *settings, const struct dag *dag, try_visitor *visit,
                       void *context, struct error *err)
{
    CLEANUP(log_follower_free) struct log_follower *log = log_follower_open(settings->nodes_log, err);
    struct log_reading reading = {.dag = dag, .tries = xcalloc(dag->nodes.count + 1, sizeof *reading.tries)};
    bool ok = log ? log_follower_drain(log, note_event, &reading, err) : err->os_errno == ENOENT;
    for (uint32_t i = 0; i < dag->nodes.count; i++) {
        struct logged_try *try = &reading.tries[i];
        try->has_succeeded = dag_is_ordinary(&dag->nodes.items[i]) && has_succeeded(settings, &reading, i);
        if (ok)
            visit(i, try, context);
        VEC_RELEASE(&try->ends);
    }
    free(reading.tries);
    intmap_release(&reading.queued);
    intmap_release(&reading.growing);
    return ok;
}

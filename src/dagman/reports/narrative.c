#include "dagman/reports/narrative.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"

enum {
    MOST_FAILURES_LISTED = 100
};

void narrative_release(struct narrative *narrative)
{
    appended_file_release(&narrative->file);
    buffer_release(&narrative->scratch);
}

static const char *stamp(struct narrative *narrative)
{
    int64_t now = clock_wall_seconds();
    if (now != narrative->stamped_at) {
        struct tm local = {0};
        (void)localtime_r(&(time_t){now}, &local);
        (void)snprintf(narrative->stamp, sizeof narrative->stamp, "%02u/%02u/%02u %02u:%02u:%02u ",
                       (uint8_t)(local.tm_mon + 1), (uint8_t)local.tm_mday, (uint8_t)(local.tm_year % 100),
                       (uint8_t)local.tm_hour, (uint8_t)local.tm_min, (uint8_t)local.tm_sec);
        narrative->stamped_at = now;
    }
    return narrative->stamp;
}

void narrative_vsay(struct narrative *narrative, enum verbosity level, const char *format, va_list args)
{
    if (narrative->run->settings->verbosity < level)
        return;
    buffer_truncate(&narrative->scratch, 0);
    buffer_vprintf(&narrative->scratch, format, args);
    struct buffer *out = &narrative->file.pending;
    const char *margin = "";
    for (const char *line = buffer_text(&narrative->scratch); *line; margin = "  | ") {
        size_t length = strcspn(line, "\n");
        buffer_add_text(out, stamp(narrative));
        buffer_add_text(out, margin);
        text_add_harmless(out, (struct bytes){line, length});
        buffer_add_char(out, '\n');
        line += length + (line[length] == '\n');
    }
}

void narrative_say(struct narrative *narrative, enum verbosity level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    narrative_vsay(narrative, level, format, args);
    va_end(args);
}

void narrative_open(struct narrative *narrative)
{
    static const char rule[] = "******************************************************";
    const struct reported_run *run = narrative->run;
    narrative_say(narrative, SAY_ERRORS, "%s", rule);
    narrative_say(narrative, SAY_ERRORS,
                  "** condor_scheduniv_exec." JOB_ID_FORMAT " (CONDOR_DAGMAN) STARTING UP",
                  JOB_ID_ARGS(run->job));
    narrative_say(narrative, SAY_ERRORS, "** " CONDOR_VERSION_STRING);
    narrative_say(narrative, SAY_ERRORS, "** PID = %d", (int)getpid());
    narrative_say(narrative, SAY_ERRORS, "%s", rule);
    narrative_say(narrative, SAY_STEPS, "Default node log file is: <%s>", run->settings->nodes_log);
    VEC_FOREACH (path, run->settings->files.paths)
        narrative_say(narrative, SAY_STEPS, "Parsing %s ...", *path);
}

void narrative_begin(struct narrative *narrative)
{
    const struct reported_run *run = narrative->run;
    narrative_say(narrative, SAY_STEPS, "Dag contains %lld total nodes", (long long)run->progress->total);
    if (run->resumes)
        narrative_say(narrative, SAY_STEPS, "Going on from where this job stopped.");
    narrative_say(narrative, SAY_STEPS, "Number of pre-completed nodes: %lld",
                  (long long)run->progress->in_state[NODE_DONE]);
}

struct outcome {
    char text[48];
};

static struct outcome outcome_of(int32_t value)
{
    struct outcome outcome = {"completed successfully"};
    bool is_signal = return_is_signal(value);
    if (value == RETURN_REMOVED)
        return (struct outcome){"was removed"};
    if (value)
        (void)snprintf(outcome.text, sizeof outcome.text, "failed with %s %d",
                       is_signal ? "signal" : "status", is_signal ? -value : value);
    return outcome;
}

static const char *failure_of(const struct node_progress *node)
{
    return node->failure ?: node->was_stopped ? "the DAG was stopped" : "the cause is not known";
}

static void say_state(struct narrative *narrative, uint32_t index)
{
    static const char *const states[NODE_STATE_COUNT] = {
        "waits for its parents", "is ready", "is at its PRE script", "is at its jobs",
        "is at its POST script", "is done",  "has failed",           "will not run"};
    const struct dag_progress *progress = narrative->run->progress;
    const struct node_progress *node = &progress->nodes[index];
    const char *name = progress->dag->nodes.items[index].name;
    if (node->state == NODE_FAILED)
        narrative_say(narrative, SAY_ERRORS, "ERROR: node %s failed: %s", name, failure_of(node));
    else
        narrative_say(narrative, node->state == NODE_DONE ? SAY_STEPS : SAY_DETAILS, "Node %s %s.", name,
                      states[node->state]);
}

void narrative_step(struct narrative *narrative, const struct step *step)
{
    const struct dag_progress *progress = narrative->run->progress;
    const struct dag_node *node = &progress->dag->nodes.items[step->node];
    const struct node_progress *state = &progress->nodes[step->node];
    struct job_id job = step_job(progress, step);
    enum verbosity level = step->value ? SAY_WARNINGS : SAY_STEPS;
    if (step->kind == STEP_JOB_SUBMITTED && !step->proc)
        narrative_say(narrative, SAY_STEPS, "Submitting HTCondor Node %s job(s)...", node->name);
    const char *event = step_event_name(step);
    if (event)
        narrative_say(narrative, SAY_STEPS,
                      "Event: ULOG_%s for HTCondor Node %s (" JOB_ID_FORMAT ".0) {%.17s}", event, node->name,
                      JOB_ID_ARGS(job), stamp(narrative));
    switch (step->kind) {
    case STEP_SCRIPT_STARTED:
        narrative_say(narrative, SAY_STEPS, "Running %s script of Node %s...", script_kind_name(step->script),
                      node->name);
        break;
    case STEP_SCRIPT_DEFERRED:
        narrative_say(narrative, SAY_STEPS, "Node %s will run its %s script again in %d s.", node->name,
                      script_kind_name(step->script), node->scripts[step->script]->defer_seconds);
        break;
    case STEP_SCRIPT_ENDED:
        narrative_say(narrative, level, "%s Script of node %s %s.", script_kind_name(step->script),
                      node->name, outcome_of(step->value).text);
        break;
    case STEP_SUBMIT_FAILED:
        narrative_say(narrative, SAY_ERRORS, "ERROR: submit attempt failed for node %s: %s", node->name,
                      failure_of(state));
        break;
    case STEP_JOB_ENDED:
        narrative_say(narrative, level, "Node %s job proc (" JOB_ID_FORMAT ".0) %s.", node->name,
                      JOB_ID_ARGS(job), outcome_of(step->value).text);
        break;
    case STEP_RETRY:
        narrative_say(narrative, SAY_WARNINGS, "Retrying node %s (retry #%d of %d)...\n%s", node->name,
                      state->retry, node->retries, state->failure ?: "");
        break;
    case STEP_NODE_STATE:
        say_state(narrative, step->node);
        break;
    default:
        break;
    }
}

void narrative_table(struct narrative *narrative)
{
    static const char *const statuses[] = {"OK", "ERROR", "NODE_FAILED", "ABORT", "RM", "CYCLE", "HALTED"};
    const struct dag_progress *progress = narrative->run->progress;
    const int64_t *in = progress->in_state;
    narrative_say(narrative, SAY_STEPS, "DAG status: %d (DAG_STATUS_%s)", (int)progress->status,
                  statuses[progress->status]);
    narrative_say(narrative, SAY_STEPS, "Of %lld nodes total:", (long long)progress->total);
    narrative_say(narrative, SAY_STEPS,
                  " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile");
    narrative_say(narrative, SAY_STEPS,
                  "  ===     ===      ===     ===     ===        ===      ===      ===");
    narrative_say(narrative, SAY_STEPS, "%5lld %7lld %8lld %7lld %7lld %10lld %8lld %8lld",
                  (long long)in[NODE_DONE], (long long)in[NODE_PRERUN], (long long)in[NODE_SUBMITTED],
                  (long long)in[NODE_POSTRUN], (long long)in[NODE_READY], (long long)in[NODE_UNREADY],
                  (long long)in[NODE_FAILED], (long long)in[NODE_FUTILE]);
    narrative_say(narrative, SAY_STEPS, "%lld job proc(s) currently held", (long long)progress->jobs.held);
}

static void list_failures(struct narrative *narrative)
{
    const struct dag_progress *progress = narrative->run->progress;
    size_t count = 0;
    for (uint32_t i = 0; i < progress->dag->nodes.count; i++) {
        if (progress->nodes[i].state != NODE_FAILED)
            continue;
        if (!count)
            narrative_say(narrative, SAY_ERRORS, "ERROR: the following job(s) failed:");
        if (count++ < MOST_FAILURES_LISTED)
            narrative_say(narrative, SAY_ERRORS, "  Node Name: %s%s\n%s", progress->dag->nodes.items[i].name,
                          dag_progress_is_excused(progress, i) ? " (its children went on without it)" : "",
                          failure_of(&progress->nodes[i]));
    }
    if (count > MOST_FAILURES_LISTED)
        narrative_say(narrative, SAY_ERRORS, "  and %zu more, each named above",
                      count - MOST_FAILURES_LISTED);
    if (count)
        narrative_say(narrative, SAY_ERRORS, "To see what they wrote to stderr: kuntur dag status %d",
                      narrative->run->job.cluster);
}

void narrative_close(struct narrative *narrative)
{
    const struct reported_run *run = narrative->run;
    if (run->progress)
        narrative_table(narrative);
    if (run->progress && run->is_over)
        list_failures(narrative);
    if (run->is_over && run->progress && !run->exit_code && run->progress->status != DAG_ABORTED &&
        (run->progress->dag->final || run->progress->in_state[NODE_DONE] == run->progress->total))
        narrative_say(narrative, SAY_ERRORS, "All jobs Completed!");
    narrative_say(narrative, SAY_ERRORS,
                  "**** condor_scheduniv_exec." JOB_ID_FORMAT
                  " (condor_DAGMAN) pid %d EXITING WITH STATUS %d",
                  JOB_ID_ARGS(run->job), (int)getpid(), run->exit_code);
}

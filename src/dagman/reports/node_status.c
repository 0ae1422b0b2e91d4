#include "dagman/reports/node_status.h"

#include "base/clock.h"
#include "classad/print.h"
#include "dagman/reports/run.h"

static const char *const state_names[NODE_STATE_COUNT] = {
    "STATUS_NOT_READY", "STATUS_READY", "STATUS_PRERUN", "STATUS_SUBMITTED",
    "STATUS_POSTRUN",   "STATUS_DONE",  "STATUS_ERROR",  "STATUS_FUTILE"};

/* The file has a fixed order and comments, which scripts rely on, so it is not printed from ads. */
struct writer {
    struct buffer text;
    FILE *out;
};

static void add_quoted(const char *text, struct buffer *out)
{
    value_print((struct value){.type = VALUE_STRING, .string = text}, CLASSAD_NEW, out);
}

static void begin_attr(struct writer *writer, attr_id attr)
{
    buffer_add_text(&writer->text, "  ");
    buffer_add_text(&writer->text, attr_name(attr));
    buffer_add_text(&writer->text, " = ");
}

static void put_text(struct writer *writer, attr_id attr, const char *value)
{
    begin_attr(writer, attr);
    add_quoted(value, &writer->text);
    buffer_add_text(&writer->text, ";\n");
}

/* The comment may be NULL. */
static void put_number(struct writer *writer, attr_id attr, int64_t value, const char *comment)
{
    begin_attr(writer, attr);
    buffer_add_int(&writer->text, value);
    if (comment)
        buffer_printf(&writer->text, "; /* \"%s\" */\n", comment);
    else
        buffer_add_text(&writer->text, ";\n");
}

static void put_list(struct writer *writer, attr_id attr, const struct strings *items)
{
    AUTO_BUFFER struct buffer list = {0};
    VEC_FOREACH (item, items) {
        buffer_add_text(&list, list.size ? ",\n    " : "{\n    ");
        add_quoted(*item, &list);
    }
    buffer_add_text(&list, "\n  }");
    begin_attr(writer, attr);
    buffer_printf(&writer->text, "%s;\n", buffer_text(&list));
}

static void begin_ad(struct writer *writer, const char *type)
{
    buffer_add_text(&writer->text, "[\n");
    put_text(writer, ATTR("Type"), type);
}

static void end_ad(struct writer *writer)
{
    buffer_add_text(&writer->text, "]\n");
    (void)fwrite(buffer_text(&writer->text), 1, writer->text.size, writer->out);
    buffer_truncate(&writer->text, 0);
}

static bool is_under_way(enum node_state state)
{
    return state >= NODE_PRERUN && state <= NODE_POSTRUN;
}

static const char *dag_note(const struct reported_run *run)
{
    if (run->progress->status == DAG_REMOVED)
        return "removed";
    if (run->is_over && !run->exit_code)
        return "success";
    if (run->progress->status == DAG_ABORTED)
        return "aborted";
    return run->is_over ? "failed" : run->is_leaving ? "held" : "";
}

/* Once the DAG is over, what was still under way counts as failed. */
static void put_dag(struct writer *writer, const struct reported_run *run, int64_t now)
{
    const struct dag_progress *progress = run->progress;
    const int64_t *in = progress->in_state;
    int64_t cut_short = run->is_over ? in[NODE_PRERUN] + in[NODE_SUBMITTED] + in[NODE_POSTRUN] : 0;
    enum node_state state = !run->is_over ? NODE_SUBMITTED : run->exit_code ? NODE_FAILED : NODE_DONE;
    AUTO_FREE char *comment = xasprintf("%s (%s)", state_names[state], dag_note(run));
    begin_ad(writer, "DagStatus");
    put_list(writer, ATTR("DagFiles"), run->settings->files.paths);
    put_number(writer, ATTR("Timestamp"), now, time_text_of(now).text);
    put_number(writer, ATTR("DagStatus"), state, comment);
    put_number(writer, ATTR("NodesTotal"), progress->total, NULL);
    put_number(writer, ATTR("NodesDone"), in[NODE_DONE], NULL);
    put_number(writer, ATTR("NodesPre"), run->is_over ? 0 : in[NODE_PRERUN], NULL);
    put_number(writer, ATTR("NodesQueued"), run->is_over ? 0 : in[NODE_SUBMITTED], NULL);
    put_number(writer, ATTR("NodesPost"), run->is_over ? 0 : in[NODE_POSTRUN], NULL);
    put_number(writer, ATTR("NodesReady"), in[NODE_READY], NULL);
    put_number(writer, ATTR("NodesUnready"), in[NODE_UNREADY], NULL);
    put_number(writer, ATTR("NodesFutile"), in[NODE_FUTILE], NULL);
    put_number(writer, ATTR("NodesFailed"), in[NODE_FAILED] + cut_short, NULL);
    put_number(writer, ATTR("JobProcsHeld"), run->is_over ? 0 : progress->jobs.held, NULL);
    put_number(writer, ATTR("JobProcsIdle"), run->is_over ? 0 : progress->jobs.idle + progress->jobs.held,
               NULL);
    end_ad(writer);
}

static const char *node_details(const struct dag_node *node, const struct node_progress *progress)
{
    switch (progress->state) {
    case NODE_SUBMITTED:
        return progress->jobs && progress->jobs->counts.running ? "not_idle" : "idle";
    case NODE_FAILED:
        return progress->failure ?: "";
    case NODE_FUTILE:
        return "An ancestor failed";
    case NODE_DONE:
        return node->is_done ? "Marked as done" : "";
    default:
        return "";
    }
}

static void put_node(struct writer *writer, const struct reported_run *run, uint32_t index)
{
    const struct dag_node *node = &run->progress->dag->nodes.items[index];
    const struct node_progress *progress = &run->progress->nodes[index];
    bool was_cut_short = run->is_over && is_under_way(progress->state);
    enum node_state state = was_cut_short ? NODE_FAILED : progress->state;
    struct job_counts jobs =
        progress->jobs && !run->is_over ? progress->jobs->counts : (struct job_counts){0};
    begin_ad(writer, "NodeStatus");
    put_text(writer, ATTR("Node"), node->name);
    put_number(writer, ATTR("NodeStatus"), state, state_names[state]);
    put_text(writer, ATTR("StatusDetails"),
             was_cut_short ? "The DAG ended first" : node_details(node, progress));
    put_number(writer, ATTR("RetryCount"), progress->retry, NULL);
    put_number(writer, ATTR("JobProcsQueued"), jobs.submitted - jobs.succeeded - jobs.failed, NULL);
    put_number(writer, ATTR("JobProcsHeld"), jobs.held, NULL);
    end_ad(writer);
}

void node_status_print(const void *context, FILE *out)
{
    const struct reported_run *run = context;
    const struct dag *dag = run->progress->dag;
    struct writer writer = {.out = out};
    put_dag(&writer, run, clock_wall_seconds());
    for (uint32_t i = 0; i < dag->nodes.count; i++)
        if (dag->nodes.items[i].kind != NODE_SERVICE)
            put_node(&writer, run, i);
    int64_t now = clock_wall_seconds(), next = run->is_over ? 0 : now + dag->status_file.least_seconds;
    begin_ad(&writer, "StatusEnd");
    put_number(&writer, ATTR("EndTime"), now, time_text_of(now).text);
    put_number(&writer, ATTR("NextUpdate"), next, next ? time_text_of(next).text : "none");
    end_ad(&writer);
    buffer_release(&writer.text);
}

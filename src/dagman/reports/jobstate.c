#include "dagman/reports/jobstate.h"

#include "base/clock.h"
#include "base/file.h"
#include "config/source.h"
#include "dagman/reports/files.h"

struct jobstate {
    const struct reported_run *run;
    struct appended_file file;
    struct logged_node {
        char *tag;        /* NULL until its description has been read */
        int64_t sequence; /* of its present try; 0 until that has a line */
    } * nodes;
    int64_t last_sequence;
};

/* The last value that the description gives to "name", without quotes; NULL if none. */
static char *find_setting(struct bytes description, const char *name)
{
    AUTO_SOURCE struct source source = {0};
    struct error err;
    if (!source_from_text(&source, "", description, &err))
        return NULL;
    const char *found = NULL;
    for (const char *line = NULL; (line = source_next_statement(&source));) {
        const char *attribute = text_after(line, "+") ?: text_after_nocase(line, "My.");
        const char *rest = *name != '+' ? text_after_nocase(line, name)
                           : attribute  ? text_after_nocase(attribute, name + 1)
                                        : NULL;
        rest = rest ? text_after(rest + strspn(rest, " \t"), "=") : NULL;
        if (rest)
            found = rest + strspn(rest, " \t\"");
    }
    return found && *found ? xstrndup(found, strcspn(found, "\"")) : NULL;
}

/* NULL if the description cannot be read yet: a PRE script may write it. */
static char *read_tag(const struct dag_node *node)
{
    if (node->kind == NODE_SUBDAG || !node->description)
        return xstrdup("-");
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *path = path_join(*node->directory ? node->directory : ".", node->description->file);
    struct error err;
    if (node->description->text)
        buffer_add_text(&text, node->description->text);
    else if (!file_read(path, SOURCE_MAX_BYTES, &text, &err))
        return NULL;
    AUTO_FREE char *name = find_setting(buffer_bytes(&text), "+job_tag_name");
    AUTO_FREE char *value = find_setting(buffer_bytes(&text), name ?: "+pegasus_site");
    struct buffer tag = {0};
    text_add_harmless(&tag, bytes_of_text(value ?: "-"));
    for (size_t i = 0; i < tag.size; i++)
        if (tag.data[i] == ' ')
            tag.data[i] = '_';
    return buffer_take(&tag);
}

static void add_internal(struct jobstate *log, const char *text)
{
    buffer_printf(&log->file.pending, "%lld INTERNAL *** %s ***\n", (long long)clock_wall_seconds(), text);
}

/* Tries are numbered on from an earlier run's, and those still under way keep their numbers. */
static void read_sequences(struct jobstate *log)
{
    const struct dag_progress *progress = log->run->progress;
    FILE *in = fopen(log->file.path, "re");
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; in && getline(&line, &capacity, in) > 0;) {
        AUTO_STRINGS struct strings fields = {0};
        strings_split(&fields, line, " \n");
        int64_t sequence = 0;
        if (fields.count != 7 || !text_to_int(fields.items[6], &sequence) || sequence < 1 ||
            sequence > INT32_MAX)
            continue;
        log->last_sequence = MAX(log->last_sequence, sequence);
        const struct dag_node *node = dag_find(progress->dag, fields.items[1]);
        const struct node_progress *state = node ? &progress->nodes[dag_index(progress->dag, node)] : NULL;
        if (state && (state->state > NODE_READY || state->is_past_pre))
            log->nodes[dag_index(progress->dag, node)].sequence = sequence;
    }
    if (in)
        (void)fclose(in);
}

struct jobstate *jobstate_new(const struct reported_run *run)
{
    struct jobstate *log = NEW(struct jobstate);
    log->run = run;
    log->file.path = run->progress->dag->jobstate_log;
    log->nodes = xcalloc(run->progress->dag->nodes.count + 1, sizeof *log->nodes);
    bool recovers = run->resumes || run->settings->recovers;
    if (recovers || run->rescue_number || run->settings->rescue_file)
        read_sequences(log);
    AUTO_FREE char *started = xasprintf("DAGMAN_STARTED " JOB_ID_FORMAT, JOB_ID_ARGS(run->job));
    add_internal(log, started);
    if (recovers) {
        add_internal(log, "RECOVERY_STARTED");
        add_internal(log, "RECOVERY_FINISHED");
    }
    return log;
}

void jobstate_free(struct jobstate *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->run->progress->dag->nodes.count; i++)
        free(log->nodes[i].tag);
    appended_file_release(&log->file);
    free(log->nodes);
    free(log);
}

static void add_event(struct jobstate *log, uint32_t index, const char *event, const char *subject)
{
    const struct dag_node *node = &log->run->progress->dag->nodes.items[index];
    struct logged_node *logged = &log->nodes[index];
    if (!logged->tag)
        logged->tag = read_tag(node);
    if (!logged->sequence)
        logged->sequence = ++log->last_sequence;
    buffer_printf(&log->file.pending, "%lld %s %s %s %s - %lld\n", (long long)clock_wall_seconds(),
                  node->name, event, subject, logged->tag ?: "-", (long long)logged->sequence);
}

static void add_script_event(struct jobstate *log, const struct step *step, const char *job)
{
    static const char *const events[][3] = {
        [SCRIPT_PRE] = {"PRE_SCRIPT_STARTED", "PRE_SCRIPT_SUCCESS", "PRE_SCRIPT_FAILURE"},
        [SCRIPT_POST] = {"POST_SCRIPT_STARTED", "POST_SCRIPT_SUCCESS", "POST_SCRIPT_FAILURE"}};
    if (step->script == SCRIPT_HOLD)
        return;
    bool is_pre = step->script == SCRIPT_PRE, has_ended = step->kind == STEP_SCRIPT_ENDED;
    add_event(log, step->node,
              events[step->script][!has_ended    ? 0
                                   : step->value ? 2
                                                 : 1],
              is_pre ? "-" : job);
    if (is_pre && has_ended && step->value &&
        step->value == log->run->progress->dag->nodes.items[step->node].pre_skip)
        add_event(log, step->node, "PRESKIP", job);
}

void jobstate_step(struct jobstate *log, const struct step *step)
{
    if (step->kind == STEP_NODE_STATE)
        return;
    char subject[32];
    (void)snprintf(subject, sizeof subject, JOB_ID_FORMAT, JOB_ID_ARGS(step_job(log->run->progress, step)));
    const char *event = step_event_name(step);
    if (event)
        add_event(log, step->node, event, subject);
    if (step->kind == STEP_SCRIPT_STARTED || step->kind == STEP_SCRIPT_ENDED) {
        add_script_event(log, step, subject);
    } else if (step->kind == STEP_SUBMIT_FAILED) {
        add_event(log, step->node, "SUBMIT_FAILURE", "-");
    } else if (step->kind == STEP_JOBS_ENDED) {
        (void)snprintf(subject, sizeof subject, "%d", step->value);
        add_event(log, step->node, step->value ? "JOB_FAILURE" : "JOB_SUCCESS", subject);
    } else if (step->kind == STEP_RETRY) {
        log->nodes[step->node].sequence = 0;
    }
}

void jobstate_finish(struct jobstate *log)
{
    AUTO_FREE char *finished = xasprintf("DAGMAN_FINISHED %d", log->run->exit_code);
    add_internal(log, finished);
}

bool jobstate_flush(struct jobstate *log, struct error *err)
{
    return appended_file_flush(&log->file, err);
}

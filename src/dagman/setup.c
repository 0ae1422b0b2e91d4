#include "dagman/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/file.h"
#include "dagman/rescue.h"
#include "dagman/takeover.h"

bool setup_is_new_round(const struct engine *engine, const struct dag_run *run)
{
    return run->is_over && classad_get_int(engine->job, ATTR("NumJobCompletions"), 0) > run->completions &&
           classad_get_int(engine->job, ATTR("ExitCode"), -1) == run->exit_code;
}

static bool take_lock(struct engine *engine, int flags, struct error *err)
{
    const char *path = engine->settings->lock_file;
    engine->lock_fd = open(path, O_RDWR | O_CLOEXEC | flags, 0666);
    if (engine->lock_fd < 0)
        return (errno == ENOENT && !flags) || error_from_errno(err, "cannot create the lock file '%s'", path);
    return flock(engine->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           !engine_knob(engine, KNOB_DAGMAN_ABORT_DUPLICATES) ||
           error_set(err, ERROR_DENIED,
                     "this DAG is already running, and holds '%s'; wait for it, or remove it", path);
}

static void pass_on(const struct engine *engine, const struct strings *warnings)
{
    VEC_FOREACH (warning, warnings)
        reports_say(engine->reports, "Warning: %s", *warning);
}

static void mark_done(uint32_t node, const struct logged_try *try, void *context)
{
    ((struct dag *)context)->nodes.items[node].is_done |= try->has_succeeded;
}

/* A lock file that nobody holds means that the last run left no rescue file, and that the log is its own. So
 * the log is emptied before the lock file is made. */
static bool find_start(struct engine *engine, bool takes_over, struct strings *warnings, struct error *err)
{
    const struct dag_settings *settings = engine->settings;
    struct rescue_plan plan = {0};
    if (!take_lock(engine, 0, err) || !rescue_choose(settings, &plan, err))
        return false;
    engine->run = (struct dag_run){.started_at = clock_wall_seconds(),
                                   .rescue_file = plan.file,
                                   .rescue_number = plan.number,
                                   .next_rescue_number = plan.next_number};
    if (plan.file)
        reports_say(engine->reports, "Using rescue DAG %s", plan.file);
    if (plan.file && !dag_apply_rescue(engine->dag, plan.file, warnings, err))
        return false;
    if (takes_over)
        return true;
    (void)unlink(settings->halt_file);
    bool is_told_where = settings->rescue_number || settings->rescue_file;
    if (settings->recovers || (engine->lock_fd >= 0 && !is_told_where)) {
        reports_say(engine->reports, "Running in RECOVERY mode, from %s", settings->nodes_log);
        return rescue_read_tries(settings, engine->dag, mark_done, engine->dag, err);
    }
    AUTO_FD int log = open(settings->nodes_log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return log >= 0 || error_from_errno(err, "cannot write the nodes' log '%s'", settings->nodes_log);
}

/* What the rescue file marked as done is in the records, so only its retries are lost with it. */
static void take_up_run(struct engine *engine, const struct run_records *last, struct strings *warnings)
{
    engine->run = last->run;
    engine->run.rescue_file = last->run.rescue_file ? xstrdup(last->run.rescue_file) : NULL;
    if (engine->run.rescue_file)
        (void)dag_apply_rescue(engine->dag, engine->run.rescue_file, warnings, &(struct error){0});
}

static void open_ledger(struct engine *engine, const struct run_records *last)
{
    struct ledger *ledger = &engine->ledger;
    ledger->is_noted = xcalloc(engine->dag->nodes.count + 1, sizeof *ledger->is_noted);
    AUTO_BUFFER struct buffer shape = {0};
    if (last)
        dag_encode_shape(engine->dag, &shape);
    else
        record_run_begun(&ledger->opening);
    if (!last || shape.size != last->shape.size ||
        memcmp(buffer_text(&shape), last->shape.data, shape.size) != 0)
        record_shape(&ledger->opening, engine->dag);
    for (uint32_t node = 0; !last && node < engine->dag->nodes.count; node++)
        if (engine_node(engine, node)->is_done)
            ledger_note_node(ledger, node);
}

bool setup_workflow(struct engine *engine, const struct run_records *last, bool takes_over, struct error *err)
{
    AUTO_STRINGS struct strings warnings = {0};
    pass_on(engine, &engine->settings->warnings);
    if (!(engine->dag = dag_parse(&engine->settings->files, &warnings, err)))
        return false;
    if (last)
        take_up_run(engine, last, &warnings);
    else if (!find_start(engine, takes_over, &warnings, err))
        return false;
    pass_on(engine, &warnings);
    if (engine->lock_fd < 0 && !take_lock(engine, O_CREAT, err))
        return false;
    VEC_FOREACH (node, &engine->dag->nodes)
        node->is_done &= dag_is_ordinary(node);
    engine->progress = dag_progress_new(engine->dag);
    engine->progress->started_at = engine->run.started_at;
    if (last)
        records_restore(last, engine->progress);
    open_ledger(engine, last);
    return !takes_over || takeover_begin(engine, err);
}

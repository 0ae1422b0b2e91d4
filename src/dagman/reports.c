/* Lines are appended at every flush. What has to be written whole is a snapshot: it is paced, so that however
 * large the DAG, it takes a small share of the engine's time. */
#include "dagman/reports.h"

#include "base/clock.h"
#include "dagman/reports/drawing.h"
#include "dagman/reports/jobstate.h"
#include "dagman/reports/metrics.h"
#include "dagman/reports/narrative.h"
#include "dagman/reports/node_status.h"

enum {
    LEAST_PAUSE_MS = 1000,
    PAUSE_PER_WORK = 20
};

enum snapshot_kind {
    SNAPSHOT_TABLE,
    SNAPSHOT_STATUS,
    SNAPSHOT_DRAWING,
    SNAPSHOT_COUNT
};

struct snapshot {
    int64_t pause_ms, not_before_ms;
    bool is_stale, follows_changes, repeats, is_failing;
};

struct reports {
    struct reported_run run;
    struct narrative narrative;
    struct jobstate *jobstate; /* may be NULL */
    struct snapshot snapshots[SNAPSHOT_COUNT];
    uint32_t drawing_serial;
};

static void warn(struct reports *reports, const struct error *err)
{
    narrative_say(&reports->narrative, SAY_WARNINGS, "Warning: %s", err->text);
}

static void flush_lines(struct reports *reports)
{
    struct error err;
    if (reports->jobstate && !jobstate_flush(reports->jobstate, &err))
        warn(reports, &err);
    if (!appended_file_flush(&reports->narrative.file, &err))
        (void)fprintf(stderr, "Warning: %s\n", err.text);
}

struct reports *reports_new(const struct dag_settings *settings, struct job_id dag_job)
{
    struct reports *reports = NEW(struct reports);
    reports->run = (struct reported_run){.settings = settings, .job = dag_job, .started_ms = clock_wall_ms()};
    reports->narrative = (struct narrative){.run = &reports->run, .file.path = settings->debug_log};
    narrative_open(&reports->narrative);
    flush_lines(reports);
    return reports;
}

void reports_set_parent(struct reports *reports, int32_t cluster)
{
    reports->run.parent = cluster;
}

void reports_say(struct reports *reports, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    narrative_vsay(&reports->narrative, SAY_ERRORS, format, args);
    va_end(args);
}

static void write_snapshot(struct reports *reports, enum snapshot_kind kind)
{
    struct snapshot *snapshot = &reports->snapshots[kind];
    const struct dag_progress *progress = reports->run.progress;
    int64_t began = clock_steady_ms();
    struct error err;
    bool ok = true;
    if (kind == SNAPSHOT_TABLE)
        narrative_table(&reports->narrative);
    else if (kind == SNAPSHOT_STATUS)
        ok = file_print_anew(progress->dag->status_file.path, node_status_print, &reports->run, &err);
    else
        ok = drawing_write(progress, &reports->drawing_serial, &err);
    if (!ok && !snapshot->is_failing)
        warn(reports, &err);
    snapshot->is_failing = !ok;
    snapshot->is_stale = snapshot->repeats;
    int64_t now = clock_steady_ms();
    snapshot->not_before_ms =
        now + MAX(MAX(snapshot->pause_ms, LEAST_PAUSE_MS), (now - began) * PAUSE_PER_WORK);
}

void reports_begin(struct reports *reports, const struct dag_progress *progress, int64_t rescue_number,
                   bool resumes)
{
    const struct dag *dag = progress->dag;
    reports->run.progress = progress;
    reports->run.rescue_number = rescue_number;
    reports->run.resumes = resumes;
    if (resumes && progress->started_at)
        reports->run.started_ms = progress->started_at * 1000;
    narrative_begin(&reports->narrative);
    if (dag->jobstate_log)
        reports->jobstate = jobstate_new(&reports->run);
    reports->snapshots[SNAPSHOT_TABLE] = (struct snapshot){.is_stale = true, .follows_changes = true};
    if (dag->status_file.path)
        reports->snapshots[SNAPSHOT_STATUS] =
            (struct snapshot){.pause_ms = (int64_t)dag->status_file.least_seconds * 1000,
                              .is_stale = true,
                              .follows_changes = true,
                              .repeats = dag->status_file.always_updates};
    if (dag->dot_file.path) {
        reports->snapshots[SNAPSHOT_DRAWING].follows_changes = dag->dot_file.updates;
        write_snapshot(reports, SNAPSHOT_DRAWING);
    }
}

void reports_step(struct reports *reports, const struct step *step)
{
    narrative_step(&reports->narrative, step);
    if (reports->jobstate)
        jobstate_step(reports->jobstate, step);
    for (size_t kind = 0; kind < SNAPSHOT_COUNT; kind++)
        if (kind != SNAPSHOT_DRAWING || step->kind == STEP_NODE_STATE)
            reports->snapshots[kind].is_stale |= reports->snapshots[kind].follows_changes;
}

int64_t reports_flush(struct reports *reports)
{
    int64_t now = clock_steady_ms(), next = INT64_MAX;
    for (enum snapshot_kind kind = 0; kind < SNAPSHOT_COUNT; kind++) {
        const struct snapshot *snapshot = &reports->snapshots[kind];
        if (snapshot->is_stale && snapshot->not_before_ms <= now)
            write_snapshot(reports, kind);
        if (snapshot->is_stale)
            next = MIN(next, snapshot->not_before_ms);
    }
    flush_lines(reports);
    return next == INT64_MAX ? -1 : MAX(next - clock_steady_ms(), 0);
}

void reports_finish(struct reports *reports, int exit_code, bool is_over)
{
    struct reported_run *run = &reports->run;
    run->is_leaving = true;
    run->is_over = is_over;
    run->exit_code = exit_code;
    if (reports->snapshots[SNAPSHOT_STATUS].follows_changes)
        write_snapshot(reports, SNAPSHOT_STATUS);
    if (reports->snapshots[SNAPSHOT_DRAWING].is_stale)
        write_snapshot(reports, SNAPSHOT_DRAWING);
    struct error err;
    if (run->progress && is_over && !file_print_anew(run->settings->metrics_file, metrics_print, run, &err))
        warn(reports, &err);
    if (reports->jobstate) {
        jobstate_finish(reports->jobstate);
        flush_lines(reports);
    }
    narrative_close(&reports->narrative);
    flush_lines(reports);
    jobstate_free(reports->jobstate);
    narrative_release(&reports->narrative);
    free(reports);
}

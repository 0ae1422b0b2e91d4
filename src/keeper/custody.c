/* custody.c: the phases of a job, and the deadlines of one that runs. */
#include "keeper/custody.h"

#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "keeper/container.h"
#include "keeper/launch.h"
#include "keeper/meter.h"
#include "keeper/orphans.h"
#include "keeper/view.h"
#include "keeper/wrapper.h"
#include "keeper_protocol/record.h"
#include "protocol/terms.h"

#define NEVER INT64_MAX
#define LEASE_ENDED "the job's lease ran out"

enum {
    /* A job that ends sooner than this costs the daemon one status, not two. */
    ANNOUNCE_DELAY_MS = 10,
    KILL_AGAIN_MS = 100,
    LEAVE_CONTAINER_MS = 5000,
    LONGEST_DOUBT_MS = 1000,
    DOUBT_DIVISOR = 100
};

struct custody {
    int result_fd;
    bool is_pilot, is_alone;
    struct trash trash;
    struct sandbox *sandbox;
    struct view view;
    struct error fault; /* why no job can be tracked here; its text is "" if they can */

    struct keeper_status status; /* its texts are the two buffers', and the tracker's */
    struct buffer sandbox_path, reason;
    bool has_news, is_saved;
    struct buffer staged_order; /* kept until ORDER_RUN */

    struct tracker tracker;
    struct wrapping wrapping;
    bool is_evicted;
    bool is_contained, is_leaving_container;
    struct meter meter;
    int64_t announce_at, kill_at;
    int64_t believes_at; /* that the job has ended; NEVER while it has processes */
};

static const char *set_text(struct buffer *buffer, const char *text)
{
    buffer_truncate(buffer, 0);
    buffer_add_text(buffer, text);
    return buffer_text(buffer);
}

static void save(struct custody *custody)
{
    AUTO_BUFFER struct buffer encoded = {0};
    status_encode(&custody->status, &encoded);
    custody->is_saved = record_write(custody->result_fd, &(off_t){0}, buffer_bytes(&encoded));
}

static void publish(struct custody *custody, enum keeper_phase phase)
{
    custody->status.phase = phase;
    custody->has_news = true;
    save(custody);
}

/* A staged job's sandbox is kept for its output. */
static void leave_sandbox(struct custody *custody)
{
    struct keeper_status *status = &custody->status;
    struct extent found = {0};
    status->disk_free_kb = status->pid ? sandbox_disk_free_kb(custody->sandbox) : -1;
    bool is_complete = status->staged ? status->pid && sandbox_measure(custody->sandbox, &found)
                                      : sandbox_close(custody->sandbox, &found);
    meter_note_extent(&status->usage, found, is_complete);
}

static void conclude(struct custody *custody, enum attempt_outcome outcome, const char *reason)
{
    struct keeper_status *status = &custody->status;
    status->outcome = outcome;
    status->suspended = false;
    status->reason = set_text(&custody->reason, reason);
    buffer_release(&custody->staged_order);
    publish(custody, PHASE_ENDED);
}

static void end(struct custody *custody, enum attempt_outcome outcome, const char *reason)
{
    leave_sandbox(custody);
    conclude(custody, outcome, reason);
}

static void start(struct custody *custody, const struct job_order *job)
{
    struct keeper_status *status = &custody->status;
    int64_t now = clock_steady_ms();
    if (now >= status->lease_end) {
        end(custody, OUTCOME_EVICTED, LEASE_ENDED);
        return;
    }
    status->phase = PHASE_RUNNING;
    status->started_at = status->started_at ?: now;
    save(custody);

    struct error err;
    wrapping_begin(&custody->wrapping, job, status->sandbox);
    const struct cgroup_entrance *entrance = tracker_prepare(&custody->tracker, &job->limits);
    status->cgroup_fault = custody->tracker.cgroup_fault;
    status->memory_limit_kb = job->limits.memory_kb;
    status->pid = launch_job(job, status->sandbox, entrance, custody->view.fd, &status->hold_code, &err);
    if (!status->pid) {
        status->hold_subcode = err.os_errno;
        end(custody, status->hold_code ? OUTCOME_HELD : OUTCOME_MACHINE_FAULT, err.text);
        return;
    }
    tracker_begin(&custody->tracker, (pid_t)status->pid);
    custody->tracker.reaped.user_cpu_us = status->usage.user_cpu_us;
    custody->tracker.reaped.system_cpu_us = status->usage.system_cpu_us;
    custody->is_evicted = custody->is_leaving_container = false;
    custody->is_contained = job->is_contained;
    custody->announce_at = now + ANNOUNCE_DELAY_MS;
    meter_begin(&custody->meter, now);
    custody->kill_at = custody->believes_at = NEVER;
}

static void take_job(struct custody *custody, const struct job_order *job, struct bytes frame)
{
    struct keeper_status *status = &custody->status;
    const struct keeper_status last = *status;
    bool keeps_sandbox = job->resumes && job->staged;
    if (!keeps_sandbox)
        (void)sandbox_close(custody->sandbox, NULL);
    *status =
        (struct keeper_status){.serial = job->serial, .lease_end = job->lease_end, .staged = job->staged};
    if (job->resumes) {
        status->usage = last.usage;
        status->started_at = last.started_at;
        status->resumptions = last.resumptions + 1;
    }
    struct error err;
    if (*custody->fault.text) {
        end(custody, OUTCOME_MACHINE_FAULT, custody->fault.text);
        return;
    }
    if ((!keeps_sandbox && !sandbox_open(custody->sandbox, job, &err)) ||
        !view_prepare(&custody->view, job, custody->sandbox, &err)) {
        end(custody, OUTCOME_MACHINE_FAULT, err.text);
        return;
    }
    status->sandbox = set_text(&custody->sandbox_path, sandbox_path(custody->sandbox));
    if (job->staged && !job->resumes) {
        buffer_truncate(&custody->staged_order, 0);
        buffer_add(&custody->staged_order, frame.data, frame.size);
        publish(custody, PHASE_PREPARED);
    } else {
        start(custody, job);
    }
}

static void run_staged(struct custody *custody)
{
    AUTO_BUFFER struct buffer frame = custody->staged_order;
    custody->staged_order = (struct buffer){0};
    struct order order;
    if (order_decode(buffer_bytes(&frame), &order))
        start(custody, &order.job);
}

static void set_suspended(struct custody *custody, bool suspended)
{
    if (custody->status.suspended == suspended)
        return;
    tracker_set_frozen(&custody->tracker, suspended);
    custody->status.suspended = suspended;
    publish(custody, PHASE_RUNNING);
}

/* A job whose first process has already ended by itself keeps its result. */
static void stop(struct custody *custody, const struct stop_order *order)
{
    if (custody->tracker.leader_ended)
        return;
    if (!custody->is_evicted && order->grace_ms > 0)
        tracker_signal_leader(&custody->tracker, (int)order->signal);
    set_suspended(custody, false);
    custody->is_evicted = true;
    custody->kill_at = MIN(custody->kill_at, clock_steady_ms() + order->grace_ms);
}

/* Starting a process in a frozen cgroup would hold us up too. */
static void enter(struct custody *custody, const struct job_order *visitor)
{
    const struct tracker *tracker = &custody->tracker;
    if (visitor->serial == custody->status.serial && !custody->status.suspended && !tracker->leader_ended)
        (void)launch_job(visitor, custody->status.sandbox,
                         tracker->cgroup ? cgroup_entrance(tracker->cgroup) : NULL, custody->view.fd,
                         &(int64_t){0}, &(struct error){0});
}

static void obey_between_jobs(struct custody *custody, const struct order *order, struct bytes frame)
{
    bool is_prepared = custody->status.phase == PHASE_PREPARED;
    if (order->type == ORDER_JOB) {
        take_job(custody, &order->job, frame);
    } else if (order->type == ORDER_RUN && is_prepared) {
        run_staged(custody);
    } else if (order->type == ORDER_CLEAR) {
        view_release(&custody->view);
        sandbox_discard(custody->sandbox);
        custody->status = (struct keeper_status){0};
        tracker_clear(&custody->tracker);
        save(custody);
    }
}

void custody_obey(struct custody *custody, const struct order *order, struct bytes frame)
{
    struct keeper_status *status = &custody->status;
    if (order->type == ORDER_LEASE && clock_steady_ms() < status->lease_end)
        status->lease_end = MAX(status->lease_end, order->lease_end);
    else if (status->phase != PHASE_RUNNING)
        obey_between_jobs(custody, order, frame);
    else if (order->type == ORDER_MEASURE)
        meter_hurry(&custody->meter);
    else if (order->type == ORDER_ENTER)
        enter(custody, &order->job);
    else if (order->type == ORDER_STOP)
        stop(custody, &order->stop);
    else if ((order->type == ORDER_SUSPEND && custody->kill_at == NEVER) || order->type == ORDER_CONTINUE)
        set_suspended(custody, order->type == ORDER_SUSPEND);
}

void custody_regain_daemon(struct custody *custody)
{
    custody->is_alone = false;
}

void custody_lose_daemon(struct custody *custody)
{
    custody->is_alone = true;
    if (custody->status.phase == PHASE_PREPARED)
        end(custody, OUTCOME_EVICTED, "the execute daemon stopped before the job had its input");
}

/* A job that was already being stopped is not blamed. */
static void evict_for_memory(struct custody *custody, enum memory_end why)
{
    if (!custody->is_evicted)
        custody->status.memory_end = why;
    custody->is_evicted = true;
    if (!custody->is_leaving_container)
        custody->kill_at = 0;
}

static void end_run(struct custody *custody, int64_t now)
{
    struct keeper_status *status = &custody->status;
    status_set_exit(status, custody->tracker.wait_status);
    struct error err;
    enum attempt_outcome outcome =
        custody->is_evicted ? OUTCOME_EVICTED : wrapping_judge(&custody->wrapping, status, &err);
    if (custody->is_contained && outcome != OUTCOME_MACHINE_FAULT)
        outcome = container_judge(status, &err);

    leave_sandbox(custody);
    enum memory_end memory_end = tracker_finish(&custody->tracker, &status->usage);
    if (memory_end != MEMORY_SUFFICED)
        evict_for_memory(custody, memory_end);
    if (custody->is_evicted)
        conclude(custody, OUTCOME_EVICTED, now >= status->lease_end ? LEASE_ENDED : "");
    else
        conclude(custody, outcome, outcome == OUTCOME_EXITED ? "" : err.text);
}

static void watch_usage(struct custody *custody, int64_t now)
{
    struct usage *usage = &custody->status.usage;
    enum memory_end memory_end = meter_advance(&custody->meter, &custody->tracker, custody->sandbox, usage);
    if (memory_end != MEMORY_SUFFICED && !custody->tracker.leader_ended)
        evict_for_memory(custody, memory_end);
    custody->has_news |= meter_take_news(&custody->meter, usage, now);
}

/* A runtime that is killed leaves its container's files behind, so it first gets a moment to remove them. */
static void kill_job(struct custody *custody, int64_t now)
{
    if (custody->is_contained && !custody->tracker.leader_ended && !custody->is_leaving_container) {
        tracker_signal_leader(&custody->tracker, CONTAINER_KILL_SIGNAL);
        set_suspended(custody, false);
        custody->is_leaving_container = true;
        custody->kill_at = now + LEAVE_CONTAINER_MS;
        return;
    }
    tracker_kill_all(&custody->tracker);
    custody->kill_at = now + KILL_AGAIN_MS;
}

/* When a pilot is cancelled, or a host shuts down with no daemon to evict its jobs, a job may get the signal
 * before we do, and seem to have ended by itself. So the result waits for long enough that the signal would
 * end us too, and the job run again. A success waits for only a small share of the job's time. */
static int64_t doubt_ms(const struct custody *custody)
{
    const struct keeper_status *status = &custody->status;
    if (!(custody->is_pilot || custody->is_alone) || custody->is_evicted)
        return 0;
    return custody->tracker.wait_status
               ? LONGEST_DOUBT_MS
               : MIN((status->ended_at - status->started_at) / DOUBT_DIVISOR, LONGEST_DOUBT_MS);
}

static void watch_job(struct custody *custody, bool child_ended)
{
    int64_t now = clock_steady_ms();
    if (now >= custody->status.lease_end) {
        custody->is_evicted = true;
        custody->kill_at = MIN(custody->kill_at, now);
    }
    if (custody->believes_at == NEVER && child_ended && !tracker_reap(&custody->tracker)) {
        custody->status.ended_at = now;
        custody->believes_at = now + doubt_ms(custody);
    }
    if (custody->believes_at != NEVER) {
        if (now >= custody->believes_at)
            end_run(custody, now);
        return;
    }
    if (now >= custody->kill_at || (child_ended && custody->tracker.leader_ended))
        kill_job(custody, now);
    if (now >= custody->announce_at) {
        custody->announce_at = NEVER;
        publish(custody, PHASE_RUNNING);
    }
    watch_usage(custody, now);
}

void custody_advance(struct custody *custody, bool child_ended)
{
    if (custody->status.phase == PHASE_RUNNING)
        watch_job(custody, child_ended);
    trash_advance(&custody->trash);
}

int64_t custody_due_at(const struct custody *custody)
{
    if (!trash_is_empty(&custody->trash))
        return 0;
    if (custody->status.phase != PHASE_RUNNING)
        return NEVER;
    if (custody->believes_at != NEVER)
        return custody->believes_at;
    int64_t lease_end = custody->status.lease_end > clock_steady_ms() || !custody->is_evicted
                            ? custody->status.lease_end
                            : NEVER;
    return MIN(MIN(custody->announce_at, custody->kill_at), MIN(meter_due_at(&custody->meter), lease_end));
}

/* The recorded session is trusted only if its number has had no time to be reused. */
static void succeed(struct custody *custody, bool just_died)
{
    struct keeper_status *status = &custody->status;
    AUTO_BUFFER struct buffer saved = {0};
    if (!record_read(custody->result_fd, &(off_t){0}, &saved) || !status_decode(buffer_bytes(&saved), status))
        *status = (struct keeper_status){.sandbox = "", .reason = ""};
    status->sandbox = set_text(&custody->sandbox_path, status->sandbox);
    status->reason = set_text(&custody->reason, status->reason);
    status->cgroup_fault = NULL;
    custody->is_saved = true;

    if (status->phase == PHASE_RUNNING)
        orphans_kill(status->sandbox, just_died ? (pid_t)status->pid : 0);
    sandbox_inherit(custody->sandbox,
                    status->staged || status->phase == PHASE_RUNNING ? status->sandbox : "");
    if (status->phase == PHASE_RUNNING || status->phase == PHASE_PREPARED) {
        status->ended_at = just_died ? clock_steady_ms() : status->started_at;
        end(custody, just_died && !custody->is_pilot ? OUTCOME_MACHINE_FAULT : OUTCOME_EVICTED,
            "the job's keeper process died");
    }
}

struct custody *custody_new(const struct setup_order *setup, int result_fd)
{
    struct custody *custody = NEW(struct custody);
    custody->result_fd = result_fd;
    custody->is_pilot = setup->is_pilot;
    custody->trash.fd = custody->view.fd = -1;
    custody->sandbox = sandbox_new(setup, &custody->trash);
    (void)tracker_set_up(&custody->tracker, setup, &custody->fault);
    if (setup->succeeds)
        succeed(custody, setup->just_died);
    return custody;
}

void custody_free(struct custody *custody)
{
    if (!custody)
        return;
    tracker_release(&custody->tracker);
    view_release(&custody->view);
    if (!*sandbox_path(custody->sandbox))
        sandbox_discard(custody->sandbox);
    sandbox_free(custody->sandbox);
    while (!trash_is_empty(&custody->trash))
        trash_advance(&custody->trash);
    trash_release(&custody->trash);
    wrapping_release(&custody->wrapping);
    buffer_release(&custody->sandbox_path);
    buffer_release(&custody->reason);
    buffer_release(&custody->staged_order);
    fd_release(&custody->result_fd);
    free(custody);
}

const struct keeper_status *custody_status(const struct custody *custody)
{
    return &custody->status;
}

bool custody_take_news(struct custody *custody)
{
    bool has_news = custody->has_news;
    custody->has_news = false;
    return has_news;
}

bool custody_can_leave(const struct custody *custody)
{
    const struct keeper_status *status = &custody->status;
    return status->phase == PHASE_IDLE || (status->phase == PHASE_ENDED && custody->is_saved);
}

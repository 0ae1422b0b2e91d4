/* The engine's life: it starts, takes turns of hearing news and acting on it, and ends. */
#include "dagman/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "client/jobs.h"
#include "client/workflow.h"
#include "dagman/dag_ad.h"
#include "dagman/dagman.h"
#include "dagman/flow.h"
#include "dagman/rescue.h"
#include "dagman/setup.h"
#include "dagman/takeover.h"

enum {
    FIRST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 500,
    LONGEST_TURN_MS = 1000, /* only so is a halt file noticed */
    LONGEST_REST_MS = 300 * 1000,
    NEWS_AT_ONCE = 64
};

struct process {
    struct engine engine;
    int signal_fd;
    bool is_interrupted, is_told_of_removal, has_children;
    int64_t pause_ms; /* before the next try to reach the access point */
};

bool engine_in_directory(const struct engine *engine, uint32_t node,
                         bool (*call)(void *context, struct error *err), void *context, struct error *err)
{
    const char *directory = engine_node(engine, node)->directory;
    if (!*directory)
        return call(context, err);
    if (chdir(directory) < 0)
        return error_from_errno(err, "cannot enter the node's directory '%s'", directory);
    bool is_done = call(context, err);
    if (fchdir(engine->directory_fd) < 0) {
        perror("cannot return to the DAG's directory");
        exit(EXIT_DAG_INTERRUPTED);
    }
    return is_done;
}

/* "news" may be -1. */
static void await(struct process *process, int news, int64_t ms)
{
    struct pollfd fds[] = {{process->signal_fd, POLLIN, 0}, {news, POLLIN, 0}};
    (void)poll(fds, COUNT_OF(fds), (int)MAX(ms, 0));
    for (struct signalfd_siginfo info; fds[0].revents && read(process->signal_fd, &info, sizeof info) > 0;) {
        process->has_children |= info.ssi_signo == SIGCHLD;
        process->is_told_of_removal |= info.ssi_signo == SIGUSR1;
        process->is_interrupted |= info.ssi_signo != SIGCHLD && info.ssi_signo != SIGUSR1;
    }
}

static void back_off(struct process *process)
{
    await(process, -1, process->pause_ms);
    process->pause_ms = MIN(MAX(2 * process->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
}

/* Waits for the access point for as long as it takes, and fetches the records that we have not seen. Fails if
 * we are interrupted, or it will not have us. */
static bool attach(struct process *process, struct buffer *records, struct error *err)
{
    struct engine *engine = &process->engine;
    do {
        link_close(TAKE(engine->link));
        buffer_truncate(records, 0);
        back_off(process);
        engine->link = link_open(engine->settings->config, engine->id.cluster, err);
        if (engine->link && workflow_read_records(engine->link->requests, engine->id.cluster,
                                                  engine->ledger.seen, engine->link->end, records, err)) {
            engine->ledger.seen = engine->link->end;
            return true;
        }
    } while (!process->is_interrupted && (err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_SYSTEM));
    return false;
}

static void heed_removal(struct engine *engine, bool is_told)
{
    if (engine->is_removed || (!is_told && classad_get_int(engine->job, ATTR("JobStatus"), 0) != JOB_REMOVED))
        return;
    engine->is_removed = true;
    reports_say(engine->reports, "Aborting DAG because its job was removed");
    flow_stop(engine, DAG_REMOVED, EXIT_DAG_REMOVED);
}

static void take_records(struct engine *engine, struct bytes records)
{
    heed_removal(engine, false); /* jobs that were removed with their DAG have not failed */
    struct unpacker in = unpacker_of(records);
    for (struct record record; record_next(&in, &record);)
        if (record.kind == RECORD_JOB_ENDED)
            flow_job_ended(engine, job_end_unpack(&record.fields));
}

static bool take_queued_job(struct classad *ad, void *context)
{
    struct job_id id = job_id_of(ad);
    int64_t status = classad_get_int(ad, ATTR("JobStatus"), 0);
    if (status != JOB_COMPLETED && status != JOB_REMOVED)
        flow_job_changed(context, (struct job_change){id, (enum job_status)status,
                                                      classad_get_int(ad, ATTR("ProvisionerState"), 0) >=
                                                          PROVISIONING_COMPLETE});
    return true;
}

static bool look_at_queue(struct engine *engine, struct error *err)
{
    return !MAP_COUNT(&engine->progress->by_cluster) ||
           link_visit_jobs(engine->link, take_queued_job, engine, err);
}

/* "err" comes with why the link failed. */
static bool reattach(struct process *process, struct error *err)
{
    struct engine *engine = &process->engine;
    do {
        const struct error why = *err;
        AUTO_BUFFER struct buffer missed = {0};
        if (!process->pause_ms &&
            (why.kind == ERROR_UNAVAILABLE || why.os_errno || !engine->ledger.submitted.count))
            reports_say(engine->reports, "Waiting for the access point: %s", why.text);
        (void)reports_flush(engine->reports);
        if (!attach(process, &missed, err))
            return false;
        ledger_resolve(engine, buffer_bytes(&missed), &why);
        dag_ad_take(engine, engine->link->job);
        take_records(engine, buffer_bytes(&missed));
    } while (!look_at_queue(engine, err));
    return true;
}

static bool hear_news(struct engine *engine, struct error *err)
{
    for (int heard = 0; heard < NEWS_AT_ONCE && channel_has_input(engine->link->news); heard++) {
        const struct message *message = channel_expect(engine->link->news, MSG_DAG_NEWS, err);
        if (!message)
            return false;
        const struct msg_dag_news *news = &message->dag_news;
        if (classad_own_count(news->job))
            dag_ad_take(engine, news->job);
        for (struct unpacker in = unpacker_of(news->changes); unpacker_has_more(&in) && !in.failed;)
            flow_job_changed(engine, job_change_unpack(&in));
        take_records(engine, news->records);
        engine->ledger.seen = MAX(engine->ledger.seen, news->end);
    }
    return true;
}

static void heed_orders(struct process *process)
{
    struct engine *engine = &process->engine;
    heed_removal(engine, process->is_told_of_removal);
    bool is_halted = flow_can_halt(engine) && access(engine->settings->halt_file, F_OK) == 0;
    if (is_halted != engine->is_halted)
        reports_say(engine->reports,
                    is_halted ? "DAG is halted because %s exists" : "DAG goes on, because %s has gone",
                    engine->settings->halt_file);
    engine->is_halted = is_halted;
}

static bool write_rescue_file(struct engine *engine)
{
    struct error err;
    engine->wants_rescue_file = false;
    if (!engine->run.next_rescue_number)
        return true;
    AUTO_FREE char *path = dag_rescue_path(engine->settings, engine->run.next_rescue_number);
    reports_say(engine->reports, "Writing Rescue DAG to %s...", path);
    if (rescue_write(engine->settings, engine->progress, engine->run.next_rescue_number, &err))
        return true;
    reports_say(engine->reports, "ERROR: %s", err.text);
    return false;
}

/* Only once what led to it is durable. */
static bool act(struct engine *engine, struct error *err)
{
    if (!link_act(engine->link, ACTION_REMOVE, engine->removals.items, engine->removals.count,
                  "removed by its DAG", err))
        return false;
    engine->removals.count = 0;
    if (engine->wants_rescue_file && !engine->run.is_over)
        (void)write_rescue_file(engine);
    if (!engine->run.is_over)
        scripts_start(engine->scripts, clock_steady_ms());
    return true;
}

static void await_work(struct process *process)
{
    struct engine *engine = &process->engine;
    int64_t now = clock_steady_ms();
    int64_t ms = MIN(MIN(ledger_due(engine), scripts_due(engine->scripts)) - now, LONGEST_TURN_MS);
    int64_t reports_ms = reports_flush(engine->reports);
    if ((engine->started < engine->starting.count && !engine->is_halted) || engine->removals.count ||
        channel_has_input(engine->link->news))
        ms = 0;
    await(process, channel_fd(engine->link->news), reports_ms < 0 ? ms : MIN(ms, reports_ms));
}

static bool take_turn(struct process *process, struct error *err)
{
    struct engine *engine = &process->engine;
    if (!hear_news(engine, err))
        return false;
    if (process->has_children)
        scripts_reap(engine->scripts);
    process->has_children = false;
    heed_orders(process);
    if (process->is_interrupted || classad_get_int(engine->job, ATTR("JobStatus"), 0) == JOB_HELD) {
        engine->ledger.submits_due = INT64_MAX;
        process->is_interrupted = true;
        return ledger_commit(engine, clock_steady_ms(), err);
    }
    flow_start_nodes(engine);
    flow_conclude(engine, clock_steady_ms());
    if (engine->run.is_over) {
        engine->run.completions = classad_get_int(engine->job, ATTR("NumJobCompletions"), 0);
        engine->ledger.submits_due = INT64_MAX;
    }
    if (!ledger_commit(engine, clock_steady_ms(), err) || !act(engine, err))
        return false;
    process->pause_ms = 0;
    flow_conclude(engine, clock_steady_ms());
    return true;
}

/* Returns whether the run is over, and that is durable. */
static bool serve(struct process *process, struct error *err)
{
    struct engine *engine = &process->engine;
    for (bool is_linked = look_at_queue(engine, err);;) {
        if (!is_linked && (process->is_interrupted || !reattach(process, err)))
            return false;
        if (!(is_linked = take_turn(process, err)))
            continue;
        if (process->is_interrupted)
            return error_set(err, ERROR_UNAVAILABLE, "its job is being held or stopped");
        if (engine->run.is_over && ledger_is_settled(engine) && !engine->removals.count)
            return true;
        await_work(process);
    }
}

static int finish(struct engine *engine, int exit_code, bool is_over)
{
    reports_finish(TAKE(engine->reports), exit_code, is_over);
    return exit_code;
}

/* A DAG that is under way is held rather than given up, so that its files can be mended. */
static int refuse(struct process *process, bool is_under_way, const struct error *why)
{
    struct engine *engine = &process->engine;
    (void)fprintf(stderr, "ERROR: %s\n", why->text);
    reports_say(engine->reports, "ERROR: %s", why->text);
    if (!is_under_way)
        return finish(engine, EXIT_DAG_FAILED, true);
    (void)link_act(engine->link, ACTION_HOLD, &engine->id, 1, why->text, &(struct error){0});
    return finish(engine, EXIT_DAG_INTERRUPTED, false);
}

/* A DAG that aborts at once must not spin. */
static void rest_before_new_round(struct process *process)
{
    int64_t rounds = classad_get_int(process->engine.job, ATTR("NumJobCompletions"), 1);
    int64_t until = clock_steady_ms() + MIN((int64_t)1000 << MIN(MAX(rounds - 1, 0), 10), LONGEST_REST_MS);
    while (!process->is_interrupted && !process->is_told_of_removal && clock_steady_ms() < until)
        await(process, -1, until - clock_steady_ms());
}

/* Returns the exit code if the workflow cannot begin, else -1. */
static int begin(struct process *process)
{
    struct engine *engine = &process->engine;
    struct error err;
    AUTO_BUFFER struct buffer records = {0};
    if (!attach(process, &records, &err)) {
        reports_say(engine->reports, "ERROR: cannot attach to the access point: %s", err.text);
        bool may_heal = err.kind != ERROR_DENIED;
        return finish(engine, may_heal ? EXIT_DAG_INTERRUPTED : EXIT_DAG_FAILED, !may_heal);
    }
    dag_ad_take(engine, engine->link->job);
    struct run_records last = records_of_last_run(buffer_bytes(&records));
    __attribute__((unused)) AUTO_FREE char *rescue_file = last.run.rescue_file;
    bool resumes = last.has_begun && !setup_is_new_round(engine, &last.run);
    if (last.has_begun && !resumes)
        rest_before_new_round(process);
    bool takes_over = !last.has_begun && takeover_applies(engine);
    if (!setup_workflow(engine, resumes ? &last : NULL, takes_over, &err))
        return refuse(process, resumes || takes_over, &err);
    if (takeover_applies(engine))
        takeover_recall_ends(engine, buffer_bytes(&records));
    engine->line = ready_line_new(engine->dag);
    engine->scripts = scripts_new(engine);
    reports_set_parent(engine->reports, (int32_t)classad_get_int(engine->job, ATTR("DAGManJobId"), 0));
    reports_begin(engine->reports, engine->progress, engine->run.rescue_number, resumes || takes_over);
    flow_begin(engine);
    return -1;
}

static int run(struct process *process)
{
    struct engine *engine = &process->engine;
    struct error err;
    int refusal = begin(process);
    if (refusal >= 0)
        return refusal;
    if (!serve(process, &err)) {
        reports_say(engine->reports, "Leaving off, to go on when the job next starts: %s", err.text);
        return finish(engine, EXIT_DAG_INTERRUPTED, false);
    }
    const struct dag_progress *progress = engine->progress;
    bool is_saved_by_final =
        engine->dag->final && progress->status != DAG_OK && progress->in_state[NODE_DONE] < progress->total;
    /* Without a rescue file, the lock file stays to send the next submission to the nodes' log. */
    if ((!engine->run.exit_code && !is_saved_by_final) || write_rescue_file(engine))
        (void)unlink(engine->settings->lock_file);
    return finish(engine, engine->run.exit_code, true);
}

static void release(struct process *process)
{
    struct engine *engine = &process->engine;
    scripts_free(engine->scripts);
    ready_line_free(engine->line);
    ledger_release(&engine->ledger);
    link_close(engine->link);
    dag_progress_free(engine->progress);
    dag_free(engine->dag);
    VEC_RELEASE(&engine->starting);
    VEC_RELEASE(&engine->removals);
    free(engine->run.rescue_file);
    free(engine->directory);
    classad_unref(engine->job);
    dag_settings_free(engine->settings);
    fd_release(&engine->lock_fd);
    fd_release(&engine->directory_fd);
    fd_release(&process->signal_fd);
}

static int take_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGUSR1, SIGTERM, SIGINT, SIGQUIT};
    sigset_t set;
    (void)sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        (void)sigaddset(&set, numbers[i]);
    (void)sigprocmask(SIG_BLOCK, &set, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

int dagman_run(const struct dag_options *options, struct job_id job)
{
    struct process process = {.engine = {.options = options, .id = job, .lock_fd = -1},
                              .signal_fd = take_signals()};
    struct engine *engine = &process.engine;
    struct error err;
    if (!(engine->settings = dag_settings_load(options, &err))) {
        (void)fprintf(stderr, "ERROR: %s\n", err.text);
        return EXIT_DAG_FAILED;
    }
    fd_raise_limit();
    engine->reports = reports_new(engine->settings, job);
    engine->directory = getcwd(NULL, 0);
    engine->directory_fd = open(".", O_PATH | O_CLOEXEC);
    bool is_ready = (engine->directory && engine->directory_fd >= 0 && process.signal_fd >= 0) ||
                    error_from_errno(&err, "cannot take hold of the DAG's directory");
    int exit_code = is_ready ? run(&process) : refuse(&process, false, &err);
    release(&process);
    return exit_code;
}

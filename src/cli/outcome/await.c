#include "cli/outcome/await.h"

#include <stdio.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "cli/command.h"
#include "cli/outcome/jobs.h"
#include "cli/outcome/verdict.h"
#include "cli/progress.h"

enum {
    LONGEST_PAUSE_MS = 1000,
    PAUSES_PER_WAIT = 16,
    OUTAGE_PATIENCE_MS = 5 * 60 * 1000,
};

struct vigil {
    const struct awaited *awaited;
    struct progress progress;
    bool knows_of_hold, is_over;
    int64_t submitted;
    struct verdict verdict;
};

struct timespec pause_after(int64_t waited_ms, int64_t longest_ms)
{
    int64_t ms = MAX(1, MIN(waited_ms / PAUSES_PER_WAIT, longest_ms));
    return (struct timespec){ms / 1000, ms % 1000 * 1000000};
}

static bool warn_of_hold(struct classad *job, void *context)
{
    struct vigil *vigil = context;
    progress_clear(&vigil->progress);
    tell_of_hold(
        (struct job_id){vigil->awaited->id.cluster, (int32_t)classad_get_int(job, ATTR("ProcId"), 0)},
        "waits to be released", classad_get_string(job, ATTR("HoldReason"), ""));
    return true;
}

static bool look(struct vigil *vigil, struct channel *channel, struct error *err)
{
    AUTO_FREE char *target = job_id_target(vigil->awaited->id);
    AUTO_FREE char *cluster = job_id_target((struct job_id){vigil->awaited->id.cluster, -1});
    struct msg_query query = {.source = QUERY_QUEUE, .targets = target, .only_totals = true};
    AUTO_FREE char *is_to_come = xasprintf("JobMaterializeNextProcId <= %d",
                                           vigil->awaited->id.proc < 0 ? INT32_MAX : vigil->awaited->id.proc);
    bool are_to_come = false;
    AUTO_AD struct classad *totals = NULL;
    if (!jobs_are_to_come(channel, (struct msg_query){.targets = cluster, .constraint = is_to_come},
                          &are_to_come, err) ||
        !client_query(channel, &query, warn_of_hold, vigil, &totals, err))
        return false;
    long long held = classad_get_int(totals, ATTR("Held"), 0),
              running = classad_get_int(totals, ATTR("Running"), 0),
              left = classad_get_int(totals, ATTR("Jobs"), 0) -
                     classad_get_int(totals, ATTR("Completed"), 0) -
                     classad_get_int(totals, ATTR("Removed"), 0);
    vigil->is_over = !left && !are_to_come;
    progress_show(&vigil->progress, "Waiting for %lld job(s): %lld running, %lld held", left, running, held);
    bool is_news = held && !vigil->knows_of_hold;
    vigil->knows_of_hold = held;
    query = (struct msg_query){.source = QUERY_QUEUE,
                               .targets = target,
                               .constraint = "JobStatus == 5",
                               .projection = "ProcId HoldReason",
                               .limit = 1};
    return !is_news || client_query(channel, &query, warn_of_hold, vigil, NULL, err);
}

static bool judge(struct classad *job, void *context)
{
    struct vigil *vigil = context;
    vigil->submitted = classad_get_int(job, ATTR("TotalSubmitProcs"), 0);
    if (job_has_failed(job))
        VEC_PUSH(&vigil->verdict.failures, ending_of_ad(vigil->verdict.cluster, job));
    else if (job_has_ended(job))
        vigil->verdict.succeeded++;
    else
        vigil->verdict.unfinished++;
    return true;
}

static bool conclude(struct vigil *vigil, struct channel *channel, struct error *err)
{
    struct verdict *verdict = &vigil->verdict;
    struct job_id id = vigil->awaited->id;
    verdict_release(verdict);
    *verdict = (struct verdict){.cluster = id.cluster};
    if (!jobs_visit(channel, id, OUTCOME_ATTRIBUTES " TotalSubmitProcs", judge, vigil, err))
        return false;
    int64_t unseen =
        vigil->submitted - verdict->succeeded - verdict->unfinished - (int64_t)verdict->failures.count;
    if (id.proc < 0 && unseen > 0)
        *(vigil->is_over ? &verdict->missing : &verdict->unfinished) += unseen;
    return true;
}

/* Jobs outlive a restart of their access point, and so does the wait for them. */
static bool keep_vigil(struct vigil *vigil, const struct config *config, struct error *err)
{
    const struct awaited *awaited = vigil->awaited;
    AUTO_CHANNEL struct channel *channel = client_open_access(config, awaited->pool, awaited->name, err);
    if (!channel)
        return false;
    for (int64_t began = clock_steady_ms(), heard = began;;) {
        int64_t now = clock_steady_ms();
        bool is_late = awaited->seconds >= 0 && now - began >= 1000 * awaited->seconds;
        bool answered = channel && look(vigil, channel, err);
        if (answered && (vigil->is_over || is_late) && (answered = conclude(vigil, channel, err)))
            return true;
        if (answered)
            heard = now;
        else if (is_late || now - heard > OUTAGE_PATIENCE_MS || (channel && err->kind == ERROR_NOT_FOUND))
            return false;
        struct timespec pause = pause_after(now - began, LONGEST_PAUSE_MS);
        (void)nanosleep(&pause, NULL);
        if (!answered) {
            channel_close(channel);
            channel = client_open_access(config, awaited->pool, awaited->name, err);
        }
    }
}

int await_jobs(const struct config *config, const struct awaited *awaited)
{
    struct vigil vigil = {.awaited = awaited, .progress = progress_begin()};
    struct error err;
    (void)fflush(stdout);
    bool ok = keep_vigil(&vigil, config, &err);
    progress_clear(&vigil.progress);
    if (ok && !awaited->as_json)
        (void)puts(vigil.is_over ? "All jobs done." : "Time expired.");
    int status = ok ? verdict_tell(&vigil.verdict, awaited->as_json) : command_fail(&err);
    verdict_release(&vigil.verdict);
    return status;
}

#include "cli/reach/reach.h"

#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "client/client.h"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 640
};

const struct option_row reach_options[] = {
    {"name", 1, OPTION_REACH_NAME, "NAME", "The job is in this access point's queue"},
    {"pool", 1, OPTION_REACH_POOL, "HOST[:PORT]", "Look for that access point in this pool"},
    {"auto-retry", 1, OPTION_REACH_RETRY, "", "Wait for a job that is not running yet"},
    {0},
};

bool reach_apply(struct reach *reach, const struct option_use *use, struct error *err)
{
    reach->retries |= use->id == OPTION_REACH_RETRY;
    reach->name = use->id == OPTION_REACH_NAME ? use->arguments[0] : reach->name;
    reach->pool = use->id == OPTION_REACH_POOL ? use->arguments[0] : reach->pool;
    if (use->id != OPTION_OPERAND)
        return true;
    if (!job_id_parse(use->typed, &reach->job))
        return error_set(err, ERROR_INVALID, "'%.100s' is not a job's id, such as 12.0", use->typed);
    reach->job.proc = MAX(reach->job.proc, 0);
    return true;
}

static bool rest(int ms, struct error *err)
{
    sigset_t signals, blocked;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGINT);
    (void)sigaddset(&signals, SIGTERM);
    (void)sigaddset(&signals, SIGHUP);
    (void)sigprocmask(SIG_BLOCK, NULL, &blocked);
    (void)sigandset(&signals, &signals, &blocked);
    return sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = ms * 1000000L}) < 0 ||
           error_set(err, ERROR_INVALID, "interrupted while waiting for the job");
}

struct channel *reach_open(const struct reach *reach, const struct config *config,
                           enum stream_purpose purpose, struct error *err)
{
    if (!reach->job.cluster) {
        error_fill(err, ERROR_INVALID, "name a job, such as 12.0");
        return NULL;
    }
    for (int pause = FIRST_PAUSE_MS;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
        AUTO_CHANNEL struct channel *channel = client_open_access(config, reach->pool, reach->name, err);
        if (!channel)
            return NULL;
        if (client_call(channel, MSG(reach_job, .job = reach->job, .purpose = purpose), MSG_PARCEL, err))
            return TAKE(channel);
        if (!reach->retries || err->kind != ERROR_UNAVAILABLE)
            return NULL;
        if (pause == FIRST_PAUSE_MS)
            (void)fputs("Waiting for job to start...\n", stderr);
        if (!rest(pause, err))
            return NULL;
    }
}

bool reach_print(const struct msg_parcel *parcel, struct error *err)
{
    return (parcel->kind != PARCEL_DATA && parcel->kind != PARCEL_ERROR_DATA) ||
           fd_write_all(parcel->kind == PARCEL_DATA ? STDOUT_FILENO : STDERR_FILENO, parcel->bytes.data,
                        parcel->bytes.size) ||
           error_from_errno(err, "cannot write the output");
}

/* kuntur retry: queues a cluster's failed jobs again, as a new cluster. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/map.h"
#include "classad/eval.h"
#include "cli/command.h"
#include "cli/outcome/await.h"
#include "cli/outcome/fresh_ad.h"
#include "cli/outcome/jobs.h"
#include "cli/run/errand.h"
#include "cli/submit/jobs.h"
#include "client/ad_list.h"
#include "client/submission.h"

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    OPTION_WAIT,
    EXIT_ALREADY_RETRIED = 4
};

static const char usage[] =
    "[-wait] [-json] CLUSTER[.PROC]\n\n"
    "Queues the jobs that failed or were removed again, as a new cluster, each with its own arguments\n"
    "and files. A job is retried only once: if it fails again, retry the new cluster.\n"
    "Exits with 0 if jobs were queued or none had failed, and 4 if all had been retried before.\n\n"
    "Examples:\n"
    "  kuntur retry 12\n"
    "  kuntur wait 12 || kuntur retry --wait 12";

static const struct option_row options[] = {
    {"wait", 1, OPTION_WAIT, "", "Wait for the new jobs, and exit with 2 if one fails"},
    {"json", 1, OPTION_JSON, "", "Print a JSON object; with -wait, one of how the new jobs ended"},
    {0},
};

struct retry {
    struct job_id id;
    bool as_json, waits;
    struct ad_list failed;
    size_t unfinished, queued;
    struct intmap retried; /* a set of job numbers */
    int32_t earlier, cluster;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct retry *retry = context;
    retry->as_json |= use->id == OPTION_JSON;
    retry->waits |= use->id == OPTION_WAIT;
    return use->id != OPTION_OPERAND || jobs_take_operand(use->typed, &retry->id, err);
}

static int by_proc(const void *a, const void *b)
{
    return job_id_of(*(struct classad *const *)a).proc - job_id_of(*(struct classad *const *)b).proc;
}

static bool keep_if_failed(struct classad *job, void *context)
{
    struct retry *retry = context;
    retry->unfinished += !job_has_ended(job);
    return !job_has_failed(job) || ad_list_add(job, &retry->failed);
}

static bool note_retried(struct classad *job, void *context)
{
    struct retry *retry = context;
    int64_t proc = classad_get_int(job, ATTR("RetryOfProcId"), -1);
    intmap_put(&retry->retried, (uint64_t)proc, retry);
    if (retry->id.proc < 0 || retry->id.proc == proc)
        retry->earlier = MAX(retry->earlier, (int32_t)classad_get_int(job, ATTR("ClusterId"), 0));
    return true;
}

static bool find_retried(struct retry *retry, struct channel *channel, const char *owner, struct error *err)
{
    AUTO_FREE char *constraint =
        xasprintf("ClusterId > %d && RetryOfClusterId == %d", retry->id.cluster, retry->id.cluster);
    struct msg_query query = {.source = QUERY_QUEUE,
                              .targets = owner,
                              .constraint = constraint,
                              .projection = "ClusterId RetryOfProcId"};
    bool are_to_come = false;
    if (!jobs_are_to_come(channel, query, &are_to_come, err) ||
        !client_query(channel, &query, note_retried, retry, NULL, err))
        return false;
    if (are_to_come)
        return error_set(err, ERROR_UNAVAILABLE,
                         "the jobs of an earlier retry are still joining the queue: wait for them first");
    query.source = QUERY_HISTORY;
    return client_query(channel, &query, note_retried, retry, NULL, err);
}

static bool can_be_retried(const struct classad *job, struct error *err)
{
    if (classad_has(job, ATTR("DAGManJobId")))
        return error_set(err, ERROR_INVALID,
                         "these jobs are a DAG's nodes: submit the DAG again, which runs only what is left");
    if (classad_has(job, ATTR("StageInStart")) || classad_has(job, ATTR("StageInFinish")))
        return error_set(err, ERROR_UNSUPPORTED,
                         "these jobs' input was spooled, and is not kept for a retry: submit them again");
    return true;
}

/* Nobody is there to pass its output on, so that goes to files. */
static void redirect_errand(struct classad *job, struct job_id id)
{
    AUTO_FREE char *output = xasprintf("run-" JOB_ID_FORMAT ".out", JOB_ID_ARGS(id));
    AUTO_FREE char *errors = xasprintf("run-" JOB_ID_FORMAT ".err", JOB_ID_ARGS(id));
    classad_set_string(job, ATTR("Out"), output);
    classad_set_string(job, ATTR("Err"), errors);
    classad_inherit(job, ATTR("UserLog"));
    classad_inherit(job, ATTR(ERRAND_MARK));
}

static bool begin_cluster(struct retry *retry, struct submission *submission, const char *owner,
                          struct error *err)
{
    const struct msg_cluster_reserved *reserved = submission_new_cluster(submission, err);
    if (!reserved)
        return false;
    retry->cluster = (int32_t)reserved->cluster;
    return text_equal(reserved->owner, owner) ||
           error_set(err, ERROR_DENIED, "cluster %d is %s's, and only its owner can retry it",
                     retry->id.cluster, owner);
}

static bool queue_again(struct retry *retry, struct submission *submission, const char *owner,
                        struct error *err)
{
    AUTO_AD struct classad *cluster = NULL;
    __attribute__((cleanup(job_traces_release))) struct job_traces traces = job_traces_list();
    VEC_FOREACH (failed, &retry->failed) {
        struct job_id id = job_id_of(*failed);
        if (intmap_get(&retry->retried, (uint64_t)id.proc))
            continue;
        AUTO_AD struct classad *job = fresh_ad_of(*failed, &traces);
        classad_set_int(job, ATTR("RetryOfClusterId"), id.cluster);
        classad_set_int(job, ATTR("RetryOfProcId"), id.proc);
        if (classad_has(job, ATTR(ERRAND_MARK)))
            redirect_errand(job, id);
        if (!cluster && !(begin_cluster(retry, submission, owner, err) &&
                          submission_set_cluster(submission, cluster = classad_ref(job), err)))
            return false;
        AUTO_AD struct classad *own = classad_difference(job, cluster);
        if (!submission_add_job(submission, own, err))
            return false;
        retry->queued++;
    }
    AUTO_STRINGS struct strings warnings = {0};
    bool ok = !cluster || submission_commit(submission, &warnings, err);
    submit_print_warnings(&warnings);
    return ok;
}

static bool perform(struct retry *retry, const struct config *config, struct error *err)
{
    CLEANUP(submission_free) struct submission *submission = submission_open(config, NULL, NULL, err);
    if (!submission || !jobs_visit(submission_channel(submission), retry->id, "", keep_if_failed, retry, err))
        return false;
    if (!retry->failed.count)
        return true;
    qsort(retry->failed.items, retry->failed.count, sizeof(struct classad *), by_proc);
    const struct classad *first = *retry->failed.items;
    if (classad_has(first, ATTR(ERRAND_MARK)) && classad_get_bool(first, ATTR("TransferExecutable"), true))
        return error_set(err, ERROR_UNSUPPORTED, "condor_run keeps no copy of its command: run it again");
    AUTO_FREE char *owner = xstrdup(classad_get_string(first, ATTR("Owner"), ""));
    /* Two retries at once take turns, so that the second sees the jobs of the first. */
    AUTO_FD int turn = open(classad_get_string(first, ATTR("Iwd"), "/"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn >= 0)
        (void)flock(turn, LOCK_EX);
    return can_be_retried(first, err) && find_retried(retry, submission_channel(submission), owner, err) &&
           queue_again(retry, submission, owner, err);
}

static void tell(const struct retry *retry)
{
    size_t before = retry->failed.count - retry->queued;
    if (retry->as_json) {
        AUTO_FREE char *cluster = retry->cluster ? xasprintf("%d", retry->cluster) : xstrdup("null");
        if (!retry->waits || !retry->queued)
            (void)printf("{\"cluster\": %s, \"jobs\": %zu, \"retried_before\": %zu, \"unfinished\": %zu}\n",
                         cluster, retry->queued, before, retry->unfinished);
        return;
    }
    if (!retry->failed.count)
        (void)puts("No job has failed, so nothing was queued.");
    if (retry->queued)
        (void)printf("%zu failed job(s) submitted to cluster %d.\n", retry->queued, retry->cluster);
    if (retry->queued && classad_has(*retry->failed.items, ATTR(ERRAND_MARK)))
        (void)printf("Their output goes to run-%d.*.out and .err, where 'kuntur run' was started.\n",
                     retry->id.cluster);
    if (before)
        (void)printf("%zu job(s) had been retried before. If they failed again: kuntur retry %d\n", before,
                     retry->earlier);
    if (retry->unfinished)
        (void)printf("%zu job(s) have not ended, and were left alone; 'kuntur release' frees held ones.\n",
                     retry->unfinished);
}

static int conclude(const struct retry *retry, const struct config *config)
{
    tell(retry);
    if (retry->waits && retry->queued)
        return await_jobs(
            config, &(struct awaited){.id = {retry->cluster, -1}, .seconds = -1, .as_json = retry->as_json});
    return retry->failed.count && !retry->queued ? EXIT_ALREADY_RETRIED : 0;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct retry retry = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, &retry, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("SUBMIT", &err);
    int status = config && perform(&retry, config, &err) ? conclude(&retry, config) : command_fail(&err);
    ad_list_release(&retry.failed);
    intmap_release(&retry.retried);
    return status;
}

const struct command command_retry = {
    .name = "retry",
    .summary = "Queue a cluster's failed jobs again",
    .run = run,
};

/* condor_transfer_data: fetches the results of jobs that were submitted with -spool or -remote. */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "classad/eval.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "cli/progress.h"
#include "client/ad_list.h"
#include "client/jobs.h"
#include "client/spool.h"

enum {
    OPTION_ALL = OPTION_FIRST_OWN,
    OPTION_CONSTRAINT,
    OPTION_NAME,
    OPTION_POOL,
};

static const struct option_row rows[] = {
    {"address", 2, OPTION_NAME, "ADDRESS", NULL},
    {"all", 1, OPTION_ALL, "", "All your spooled jobs"},
    {"constraint", 1, OPTION_CONSTRAINT, "EXPRESSION", "The jobs of which this is true"},
    {"name", 1, OPTION_NAME, "NAME", "Fetch from this access point"},
    {"pool", 1, OPTION_POOL, "HOST", "Look for that access point in this pool"},
    {0},
};

struct request {
    struct selection selection;
    bool all;
    const char *name, *pool;
    struct ad_list jobs;
};

static void request_release(struct request *request)
{
    selection_release(&request->selection);
    ad_list_release(&request->jobs);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    if (use->id == OPTION_OPERAND)
        return selection_add_target(&request->selection, use->typed, err);
    if (use->id == OPTION_CONSTRAINT)
        return selection_add_constraint(&request->selection, use->arguments[0], "-constraint", err);
    request->all |= use->id == OPTION_ALL;
    request->name = use->id == OPTION_NAME ? use->arguments[0] : request->name;
    request->pool = use->id == OPTION_POOL ? use->arguments[0] : request->pool;
    return true;
}

static bool find_jobs(struct request *request, struct channel *access, struct error *err)
{
    if (!selection_add_constraint(&request->selection, "StageInFinish > 0", "", err))
        return false;
    AUTO_FREE char *targets = selection_targets(&request->selection);
    AUTO_FREE char *constraint = selection_constraint(&request->selection);
    const struct msg_query query = {
        .source = QUERY_QUEUE, .targets = targets, .constraint = constraint, .only_mine = true};
    return client_query(access, &query, ad_list_add, &request->jobs, NULL, err) &&
           (request->jobs.count || request->all ||
            error_set(err, ERROR_NOT_FOUND,
                      "no such job of yours is in the queue with spooled files; only a job that was "
                      "submitted with -spool or -remote has any"));
}

/* A job's owner chooses where its files go, so root writes them with that owner's rights. */
static void write_as_owner(const struct classad *job)
{
    const struct passwd *owner = geteuid() == 0 ? getpwnam(classad_get_string(job, ATTR("Owner"), "")) : NULL;
    if (!owner)
        return;
    (void)initgroups(owner->pw_name, owner->pw_gid);
    (void)setfsgid(owner->pw_gid);
    (void)setfsuid(owner->pw_uid);
}

/* Goes on past a job that fails. */
static bool fetch_jobs(const struct request *request, struct spool_link *link, struct job_progress *progress)
{
    bool has_all = true;
    for (; progress->done < request->jobs.count; progress->done++) {
        const struct classad *job = request->jobs.items[progress->done];
        struct job_id id = job_id_of(job);
        struct error err;
        write_as_owner(job);
        bool is_fetched = spool_link_fetch(link, job, &err);
        if (is_fetched && classad_get_int(job, ATTR("JobStatus"), 0) == JOB_COMPLETED)
            continue;
        progress_clear(&progress->line);
        if (is_fetched) {
            (void)fprintf(stderr,
                          "WARNING: job " JOB_ID_FORMAT " has not completed; fetch it again when it has\n",
                          JOB_ID_ARGS(id));
            continue;
        }
        error_prefix(&err, "job " JOB_ID_FORMAT, JOB_ID_ARGS(id));
        (void)command_fail(&err);
        has_all = false;
        if (err.kind == ERROR_UNAVAILABLE)
            break;
    }
    progress_clear(&progress->line);
    return has_all;
}

static bool transfer_data(struct request *request, bool *has_all, struct error *err)
{
    if (!request->all && !request->selection.targets.count && !request->selection.constraints.count)
        return error_set(err, ERROR_INVALID,
                         "You did not specify any jobs: give job ids, clusters, users, -constraint or -all");
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_CHANNEL struct channel *access =
        config ? client_open_access(config, request->pool, request->name, err) : NULL;
    if (!access || !find_jobs(request, access, err))
        return false;
    (void)puts("Fetching data files...");
    (void)fflush(stdout);
    if (!request->jobs.count)
        return true;
    struct job_progress progress = {progress_begin(), "Fetching", .total = request->jobs.count};
    CLEANUP(spool_link_close)
    struct spool_link *link =
        spool_link_open(config, access, (struct spool_progress){job_progress_report, &progress}, err);
    if (!link)
        return false;
    *has_all = fetch_jobs(request, link, &progress);
    return spool_link_acknowledge(link, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[OPTION]... [CLUSTER | CLUSTER.PROC | USER]...", {rows, NULL}, apply};
    __attribute__((cleanup(request_release))) struct request request = {0};
    struct error err;
    bool has_all = true;
    if (!options_parse(&parser, argc, argv, &request, &err) || !transfer_data(&request, &has_all, &err))
        return command_fail(&err);
    return !has_all;
}

const struct command command_transfer_data = {
    .name = "transfer_data",
    .htcondor_name = "condor_transfer_data",
    .summary = "Fetch the results of spooled jobs",
    .run = run,
};

/* condor_q: the jobs in a queue. */
#include "cli/command.h"
#include "cli/queue/show.h"

struct q {
    struct queue_request request;
    enum job_view narrowed; /* by -run, -idle or -hold */
    enum job_clock clock;
    bool chose_batch, batch, dag, io;
};

enum {
    OPTION_NAME = OPTION_AFTER_LISTING,
    OPTION_GLOBAL,
    OPTION_ACCESS_CONSTRAINT,
    OPTION_SUBMITTER,
    OPTION_ALL_USERS,
    OPTION_BATCH,
    OPTION_NO_BATCH,
    OPTION_DAG,
    OPTION_RUN,
    OPTION_IDLE,
    OPTION_HOLD,
    OPTION_IO,
    OPTION_TOTALS,
    OPTION_CURRENT_RUN,
    OPTION_ALL_RUNS,
    OPTION_CPU_TIME,
};

static const struct option_row options[] = {
    {"allusers", 2, OPTION_ALL_USERS, "", "Show everyone's jobs, not only yours"},
    {"all-users", 2, OPTION_ALL_USERS, "", NULL},
    {"name", 1, OPTION_NAME, "NAME", "Ask this access point"},
    {"global", 1, OPTION_GLOBAL, "", "Ask every access point"},
    {"schedd-constraint", 5, OPTION_ACCESS_CONSTRAINT, "EXPR",
     "Ask every access point of which this is true"},
    {"submitter", 1, OPTION_SUBMITTER, "USER", "Ask every access point for this user's jobs"},
    {"jobads", 1, OPTION_FILE, "[:FORM] FILE", "Read the jobs from a file of ads"},
    {"batch", 2, OPTION_BATCH, "", "A line for each batch of jobs, as usual"},
    {"progress", 3, OPTION_BATCH, "", NULL},
    {"nobatch", 3, OPTION_NO_BATCH, "", "A line for each job"},
    {"stream-results", 2, OPTION_NO_BATCH, "", NULL},
    {"dag", 2, OPTION_DAG, "", "With -nobatch, put nodes beneath their DAG"},
    {"run", 1, OPTION_RUN, "", "Show running jobs, and where they run"},
    {"idle", 3, OPTION_IDLE, "", "Show idle jobs, and what they request"},
    {"hold", 2, OPTION_HOLD, "[:CODE/SUBCODE,...]", "Show held jobs, and why they are held"},
    {"held", 4, OPTION_HOLD, "[:]", NULL},
    {"io", 2, OPTION_IO, "", "Show jobs that are transferring files"},
    {"totals", 3, OPTION_TOTALS, "", "Print only the totals"},
    {"cputime", 2, OPTION_CPU_TIME, "", "Show CPU time in place of run time"},
    {"cumulative-time", 3, OPTION_ALL_RUNS, "", "Show the time of all runs, not only of the last"},
    {"currentrun", 3, OPTION_CURRENT_RUN, "", NULL},
    OPTION_LACKED("better-analyze", 2),
    OPTION_LACKED("better-analyse", 2),
    OPTION_LACKED("analyze", 2),
    OPTION_LACKED("analyse", 2),
    OPTION_LACKED("reverse-analyze", 3),
    OPTION_LACKED("unmatchable", 3),
    OPTION_LACKED("machine", 2),
    OPTION_LACKED("mconstraint", 2),
    OPTION_LACKED("slotconstraint", 5),
    OPTION_LACKED("slotads", 2),
    OPTION_LACKED("userprios", 5),
    OPTION_LACKED("nouserprios", 7),
    OPTION_LACKED("userlog", 1),
    OPTION_LACKED("address", 1),
    OPTION_LACKED("direct", 2),
    OPTION_LACKED("autocluster", 2),
    OPTION_LACKED("group-by", 3),
    OPTION_LACKED("grid", 2),
    OPTION_LACKED("factory", 4),
    OPTION_LACKED("jobset", 5),
    OPTION_LACKED("hold-codes", 5),
    OPTION_LACKED("holdcodes", 5),
    OPTION_LACKED("dry-run", 3),
    OPTION_LACKED("capture-raw-results", 7),
    {"verbose", 4, OPTION_IGNORED, "", NULL},
    {"profile", 4, OPTION_IGNORED, "[:]", NULL},
    {0},
};

/* "13/2,1" */
static bool select_hold_codes(struct selection *selection, const struct option_use *use, struct error *err)
{
    AUTO_STRINGS struct strings codes = {0};
    AUTO_BUFFER struct buffer any = {0};
    strings_split(&codes, use->modifiers, ",");
    VEC_FOREACH (text, &codes) {
        char *subcode_text = *text;
        int64_t code = 0, subcode = 0;
        if (!text_to_int(strsep(&subcode_text, "/"), &code) ||
            (subcode_text && !text_to_int(subcode_text, &subcode)))
            return error_set(err, ERROR_INVALID, "%.100s: give hold codes as in -hold:1,13/2", use->typed);
        buffer_printf(&any, "%sHoldReasonCode == %lld", any.size ? " || " : "", (long long)code);
        if (subcode_text)
            buffer_printf(&any, " && HoldReasonSubCode == %lld", (long long)subcode);
    }
    return !any.size || selection_add_constraint(selection, any.data, use->typed, err);
}

static bool narrow(struct q *q, enum job_view view, const char *constraint, struct error *err)
{
    if (q->narrowed && q->narrowed != view)
        return error_set(err, ERROR_INVALID, "-run, -idle and -hold are incompatible: choose one");
    q->narrowed = view;
    return selection_add_constraint(&q->request.listing.selection, constraint, "", err);
}

static bool apply_view(struct q *q, const struct option_use *use, struct error *err)
{
    struct selection *selection = &q->request.listing.selection;
    switch (use->id) {
    case OPTION_BATCH:
    case OPTION_NO_BATCH:
        q->chose_batch = true;
        q->batch = use->id == OPTION_BATCH;
        return true;
    case OPTION_DAG:
        q->dag = true;
        return true;
    case OPTION_RUN:
        return narrow(q, JOB_VIEW_RUNNING, "JobStatus == 2 || JobStatus == 6 || JobStatus == 7", err);
    case OPTION_IDLE:
        return narrow(q, JOB_VIEW_IDLE, "JobStatus == 1", err);
    case OPTION_HOLD:
        return narrow(q, JOB_VIEW_HELD, "JobStatus == 5", err) && select_hold_codes(selection, use, err);
    case OPTION_IO:
        q->io = true;
        return selection_add_constraint(
            selection, "TransferQueued =?= true || TransferringInput =?= true || TransferringOutput =?= true",
            "", err);
    case OPTION_TOTALS:
        q->request.only_totals = true;
        return true;
    case OPTION_CURRENT_RUN:
    case OPTION_ALL_RUNS:
    case OPTION_CPU_TIME:
        q->clock = use->id == OPTION_CPU_TIME   ? JOB_CLOCK_CPU
                   : use->id == OPTION_ALL_RUNS ? JOB_CLOCK_ALL_RUNS
                                                : JOB_CLOCK_CURRENT_RUN;
        return true;
    default:
        return listing_apply(&q->request.listing, use, err);
    }
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct queue_request *request = &((struct q *)context)->request;
    request->global |=
        use->id == OPTION_GLOBAL || use->id == OPTION_ACCESS_CONSTRAINT || use->id == OPTION_SUBMITTER;
    switch (use->id) {
    case OPTION_NAME:
        strings_add(&request->access_points, use->arguments[0]);
        return true;
    case OPTION_GLOBAL:
        return true;
    case OPTION_ACCESS_CONSTRAINT:
        return selection_add_constraint(&request->access_selection, use->arguments[0], use->typed, err);
    case OPTION_SUBMITTER:
        return selection_add_target(&request->listing.selection, use->arguments[0], err);
    case OPTION_ALL_USERS:
        request->all_users = true;
        return true;
    default:
        return apply_view(context, use, err);
    }
}

static enum job_view choose_view(const struct q *q)
{
    const struct listing *listing = &q->request.listing;
    if (q->chose_batch && q->batch)
        return JOB_VIEW_BATCHES;
    if (q->io)
        return JOB_VIEW_TRANSFERS;
    if (q->narrowed)
        return q->dag && q->narrowed != JOB_VIEW_HELD ? JOB_VIEW_TREE : q->narrowed;
    if (!q->chose_batch && !listing->appended.count &&
        config_bool(listing->config, KNOB_CONDOR_Q_DASH_BATCH_IS_DEFAULT))
        return JOB_VIEW_BATCHES;
    return q->dag ? JOB_VIEW_TREE : JOB_VIEW_JOBS;
}

static bool show(struct q *q, struct error *err)
{
    struct queue_request *request = &q->request;
    struct listing *listing = &request->listing;
    if (q->batch && (listing->output == OUTPUT_COLUMNS || listing->output == OUTPUT_PRINT_FORMAT ||
                     listing->appended.count))
        return error_set(err, ERROR_INVALID, "-batch conflicts with -af, -aaf, -format and -print-format");
    if (!listing_load(listing, err))
        return false;
    request->all_users |= !config_bool(listing->config, KNOB_CONDOR_Q_ONLY_MY_JOBS);
    request->view = choose_view(q);
    return (listing->output != OUTPUT_STANDARD || job_view_apply(listing, request->view, q->clock, err)) &&
           listing_append_columns(listing, err) && queue_show(request, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {
        "[CLUSTER | CLUSTER.PROC | USER]... [OPTION]...", {options, listing_options}, apply};
    struct q q = {.request.listing.source = QUERY_QUEUE};
    struct error err;
    bool answered;
    bool ok = options_parse(&parser, argc, argv, &q, &answered, &err) && (answered || show(&q, &err));
    listing_release(&q.request.listing);
    strings_release(&q.request.access_points);
    selection_release(&q.request.access_selection);
    return ok ? 0 : command_fail(&err);
}

const struct command command_q = {
    .name = "q",
    .htcondor_name = "condor_q",
    .summary = "List the jobs in the queue",
    .run = run,
};

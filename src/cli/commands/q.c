/* condor_q: the jobs in a queue. */
#include "cli/command.h"
#include "cli/queue/show.h"

struct q {
    struct queue_request request;
    enum job_view narrowed; /* by -run, -idle or -hold */
    enum job_clock clock;
    bool chose_batch, batch, dag, io, kinds, factories;
    struct strings machines;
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
    OPTION_FACTORY,
    OPTION_TOTALS,
    OPTION_CURRENT_RUN,
    OPTION_ALL_RUNS,
    OPTION_CPU_TIME,
    OPTION_HOLD_CODES,
    OPTION_KINDS,
    /* The rest are about analysis. */
    OPTION_ANALYZE,
    OPTION_BETTER_ANALYZE,
    OPTION_REVERSE,
    OPTION_UNMATCHABLE,
    OPTION_MACHINE,
    OPTION_SLOT_CONSTRAINT,
    OPTION_SLOT_FILE,
    OPTION_VERBOSE,
    OPTION_USUAL,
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
    {"factory", 4, OPTION_FACTORY, "", "Show clusters that have max_materialize or max_idle"},
    {"totals", 3, OPTION_TOTALS, "", "Print only the totals"},
    {"cputime", 2, OPTION_CPU_TIME, "", "Show CPU time in place of run time"},
    {"cumulative-time", 3, OPTION_ALL_RUNS, "", "Show the time of all runs, not only of the last"},
    {"currentrun", 3, OPTION_CURRENT_RUN, "", NULL},
    {"hold-codes", 5, OPTION_HOLD_CODES, "", "A line for each cause of holds"},
    {"holdcodes", 5, OPTION_HOLD_CODES, "", NULL},
    {"autocluster", 3, OPTION_KINDS, "", "A line for each kind of job that slots can tell apart"},
    {"better-analyze", 2, OPTION_BETTER_ANALYZE, "[:summary,reverse]",
     "Explain which slots each job matches"},
    {"better-analyse", 2, OPTION_BETTER_ANALYZE, "[:]", NULL},
    {"analyze", 2, OPTION_ANALYZE, "[:summary,reverse]", "The same, in brief for jobs that are not idle"},
    {"analyse", 2, OPTION_ANALYZE, "[:]", NULL},
    {"reverse-analyze", 3, OPTION_REVERSE, "", "Explain which jobs each slot matches"},
    {"unmatchable", 3, OPTION_UNMATCHABLE, "", "Show jobs that no slot could run"},
    {"machine", 2, OPTION_MACHINE, "NAME", "Analyze only this slot or machine"},
    {"mconstraint", 2, OPTION_SLOT_CONSTRAINT, "EXPR", "Analyze only slots of which this is true"},
    {"slotconstraint", 5, OPTION_SLOT_CONSTRAINT, "EXPR", NULL},
    {"slotads", 2, OPTION_SLOT_FILE, "[:FORM] FILE", "Read the slots from a file of ads"},
    {"verbose", 4, OPTION_VERBOSE, "", "Name the slots in an analysis"},
    {"nouserprios", 7, OPTION_USUAL, "", NULL},
    {"userlog", 1, OPTION_EVENT_LOG, "FILE", "Read the jobs from an event log"},
    {"address", 1, OPTION_NAME, "ADDRESS", NULL},
    OPTION_LACKED("userprios", 5),
    OPTION_LACKED("direct", 2),
    OPTION_LACKED("group-by", 3),
    OPTION_LACKED("grid", 2),
    OPTION_LACKED("jobset", 5),
    OPTION_LACKED("dry-run", 3),
    OPTION_LACKED("capture-raw-results", 7),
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
    case OPTION_HOLD_CODES:
        return narrow(q, JOB_VIEW_HOLD_CODES, "JobStatus == 5", err);
    case OPTION_FACTORY:
        q->factories = true;
        return true;
    case OPTION_KINDS:
        q->kinds = true;
        return true;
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

static bool qualify_analysis(struct analyze_request *analysis, const struct option_use *use,
                             struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, use->modifiers, ",:");
    VEC_FOREACH (word, &words) {
        if (text_after("summary", *word))
            analysis->summary = true;
        else if (text_after("reverse", *word))
            analysis->reverse = true;
        else
            return error_set(err, ERROR_UNSUPPORTED,
                             "%.100s is not supported: the qualifiers are summary and reverse", use->typed);
    }
    return true;
}

static bool apply_analysis(struct q *q, const struct option_use *use, struct error *err)
{
    struct analyze_request *analysis = &q->request.analysis;
    struct listing *slots = &analysis->slot_source;
    switch (use->id) {
    case OPTION_ANALYZE:
    case OPTION_BETTER_ANALYZE:
    case OPTION_REVERSE:
        analysis->reverse |= use->id == OPTION_REVERSE;
        analysis->depth = use->id == OPTION_ANALYZE ? ANALYZE_IDLE_JOBS : ANALYZE_ALL_JOBS;
        return qualify_analysis(analysis, use, err);
    case OPTION_MACHINE:
        strings_add(&q->machines, use->arguments[0]);
        return true;
    case OPTION_SLOT_CONSTRAINT:
        return selection_add_constraint(&slots->selection, use->arguments[0], use->typed, err);
    case OPTION_SLOT_FILE:
        slots->file = use->arguments[0];
        return listing_parse_form(use, &slots->file_format, &slots->knows_file_format, err);
    default:
        analysis->only_unmatchable |= use->id == OPTION_UNMATCHABLE;
        analysis->verbose |= use->id == OPTION_VERBOSE;
        return true;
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
        return (use->id >= OPTION_ANALYZE ? apply_analysis : apply_view)(context, use, err);
    }
}

static enum job_view choose_view(const struct q *q)
{
    const struct listing *listing = &q->request.listing;
    bool lists_jobs = q->request.analysis.only_unmatchable;
    if (q->factories)
        return JOB_VIEW_FACTORIES;
    if (q->kinds)
        return JOB_VIEW_KINDS;
    if (q->narrowed == JOB_VIEW_HOLD_CODES)
        return q->narrowed;
    if (q->chose_batch && q->batch && !lists_jobs)
        return JOB_VIEW_BATCHES;
    if (q->io)
        return JOB_VIEW_TRANSFERS;
    if (q->narrowed)
        return q->dag && q->narrowed != JOB_VIEW_HELD ? JOB_VIEW_TREE : q->narrowed;
    if (!q->chose_batch && !lists_jobs && !listing->appended.count &&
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
    if (request->analysis.depth && listing->output != OUTPUT_STANDARD)
        return error_set(err, ERROR_INVALID,
                         "an analysis has its own layout: leave out -long, -af and the like");
    if (!selection_add_names(&request->analysis.slot_source.selection, &q->machines, false, err) ||
        !listing_load(listing, err))
        return false;
    request->all_users |= !config_bool(listing->config, KNOB_CONDOR_Q_ONLY_MY_JOBS);
    request->with_nodes = q->dag;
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
    bool ok = options_parse(&parser, argc, argv, &q, &err) && show(&q, &err);
    listing_release(&q.request.listing);
    analyze_request_release(&q.request.analysis);
    strings_release(&q.machines);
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

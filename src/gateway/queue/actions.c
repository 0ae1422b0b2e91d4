/* Hold, release, remove and the like, with a result for each job or with totals. */
#include "base/pack.h"
#include "classad/print.h"
#include "gateway/commands.h"

enum result {
    RESULT_ERROR,
    RESULT_DONE,
    RESULT_NOT_FOUND,
    RESULT_WRONG_STATE,
    RESULT_ALREADY_DONE,
    RESULT_DENIED,
    RESULT_COUNT,
};

enum {
    FORM_EACH_JOB = 1,
    FORM_TOTALS = 2
};

static const struct {
    int64_t number;
    enum job_action action;
    const char *reason;
} actions[] = {
    {1, ACTION_HOLD, "HoldReason"},       {2, ACTION_RELEASE, "ReleaseReason"},
    {3, ACTION_REMOVE, "RemoveReason"},   {4, ACTION_FORCE_REMOVE, "RemoveReason"},
    {5, ACTION_VACATE, "VacateReason"},   {6, ACTION_VACATE_FAST, "VacateReason"},
    {8, ACTION_SUSPEND, "SuspendReason"}, {9, ACTION_CONTINUE, "ContinueReason"},
};

/* The answer is an ad, but is kept as lines, since names such as job_12_3 would fill the table of names. */
struct report {
    bool of_each_job;
    VEC(struct job_id) named;
    int64_t totals[RESULT_COUNT];
    struct strings lines;
};

static void note(struct report *report, struct job_id id, enum result result)
{
    if (report->of_each_job)
        VEC_PUSH(&report->lines, id.proc < 0 ? xasprintf("cluster_%d = %d", id.cluster, result)
                                             : xasprintf("job_%d_%d = %d", JOB_ID_ARGS(id), result));
}

static bool read_ids(const char *list, struct report *report, struct buffer *targets, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, list, LIST_SEPARATORS);
    if (words.count > MOST_OUTCOMES)
        return error_set(err, ERROR_LIMIT, "too many jobs are named: the limit is %d; use a constraint",
                         MOST_OUTCOMES);
    VEC_FOREACH (word, &words) {
        char *whole = strstr(*word, ".-1");
        if (whole && !whole[3])
            *whole = '\0';
        struct job_id id;
        if (!job_id_parse(*word, &id))
            return error_set(err, ERROR_INVALID, "'%.100s' is not a job's id", *word);
        VEC_PUSH(&report->named, id);
    }
    strings_join(&words, " ", targets);
    return true;
}

static void take_outcomes(struct report *report, struct bytes outcomes)
{
    static const enum result results[OUTCOME_COUNT] = {[OUTCOME_DONE] = RESULT_DONE,
                                                       [OUTCOME_ALREADY_DONE] = RESULT_ALREADY_DONE,
                                                       [OUTCOME_WRONG_STATE] = RESULT_WRONG_STATE,
                                                       [OUTCOME_DENIED] = RESULT_DENIED};
    struct intmap found = {0};
    for (struct unpacker in = unpacker_of(outcomes); unpacker_has_more(&in);) {
        struct job_id id = job_id_of_key(unpack_uint(&in));
        uint64_t outcome = unpack_uint(&in);
        enum result result = outcome < OUTCOME_COUNT ? results[outcome] : RESULT_ERROR;
        note(report, id, result);
        intmap_put(&found, job_id_key(id), report);
        intmap_put(&found, job_id_key((struct job_id){id.cluster, -1}), report);
    }
    VEC_FOREACH (id, &report->named) {
        if (intmap_get(&found, job_id_key(*id)))
            continue;
        note(report, *id, RESULT_NOT_FOUND);
        report->totals[RESULT_NOT_FOUND]++;
    }
    intmap_release(&found);
}

static bool read_action(const struct classad *request, struct msg_act *act, struct error *err)
{
    int64_t number = classad_get_int(request, ATTR("JobAction"), 0);
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (actions[i].number != number)
            continue;
        *act = (struct msg_act){.action = actions[i].action,
                                .reason = classad_get_string(request, attr_of(actions[i].reason), ""),
                                .subcode = classad_get_int(request, ATTR("HoldReasonSubCode"), 0)};
        return true;
    }
    return error_set(err, ERROR_UNSUPPORTED, "the action %lld is not supported", (long long)number);
}

static bool carry_out(struct call *call, const struct classad *request, struct report *report,
                      struct error *err)
{
    AUTO_BUFFER struct buffer targets = {0}, constraint = {0};
    struct msg_act act;
    if (!read_action(request, &act, err) ||
        !read_ids(classad_get_string(request, ATTR("ActionIds"), ""), report, &targets, err))
        return false;
    if (!classad_print_attr(request, ATTR("ActionConstraint"), CLASSAD_OLD, &constraint) && !targets.size)
        return error_set(err, ERROR_INVALID, "no job is named: give ids or a constraint");
    act.targets = buffer_text(&targets);
    act.constraint = buffer_text(&constraint);
    act.itemize = report->of_each_job || targets.size;
    struct channel *channel = call_channel(call, ROLE_ACCESS, err);
    struct msg_acted acted;
    if (!channel || !client_act(channel, &act, &acted, err))
        return false;
    take_outcomes(report, acted.outcomes);
    report->totals[RESULT_DONE] = (int64_t)acted.done;
    report->totals[RESULT_DENIED] = (int64_t)acted.denied;
    /* In HTCondor a constraint selects only the jobs that the action suits, and those already held. */
    report->totals[RESULT_WRONG_STATE] = targets.size ? (int64_t)acted.wrong_state : 0;
    report->totals[RESULT_ALREADY_DONE] =
        targets.size || act.action == ACTION_HOLD ? (int64_t)acted.already_done : 0;
    return true;
}

static void add_number(struct report *report, const char *name, int64_t number)
{
    VEC_PUSH(&report->lines, xasprintf("%s = %lld", name, (long long)number));
}

static void add_failure(struct report *report, const struct error *failure)
{
    struct buffer line = {0};
    buffer_add_text(&line, "ErrorString = ");
    value_print((struct value){.type = VALUE_STRING, .string = failure->text}, CLASSAD_OLD, &line);
    VEC_PUSH(&report->lines, buffer_take(&line));
    add_number(report, "ErrorCode", 1);
    enum result result = failure->kind == ERROR_DENIED ? RESULT_DENIED : RESULT_ERROR;
    report->totals[result] = (int64_t)MAX(report->named.count, (size_t)1);
    VEC_FOREACH (id, &report->named)
        note(report, *id, result);
}

static int64_t count_queue(struct call *call)
{
    struct error err;
    AUTO_AD struct classad *summary = NULL;
    struct channel *channel = call_channel(call, ROLE_ACCESS, &err);
    const struct msg_query query = {.source = QUERY_QUEUE, .only_totals = true};
    return channel && client_query(channel, &query, NULL, NULL, &summary, &err)
               ? classad_get_int(summary, ATTR("AllusersJobs"), 0)
               : 0;
}

static void put_report(struct cedar *stream, struct report *report)
{
    add_number(report, "ActionResultType", report->of_each_job ? FORM_EACH_JOB : FORM_TOTALS);
    add_number(report, "ActionResult", report->totals[RESULT_DONE] > 0);
    for (enum result result = 0; result < RESULT_COUNT; result++)
        VEC_PUSH(&report->lines,
                 xasprintf("result_total_%d = %lld", result, (long long)report->totals[result]));
    cedar_put_int(stream, (int64_t)report->lines.count);
    VEC_FOREACH (line, &report->lines)
        cedar_put_text(stream, *line);
    cedar_put_text(stream, "");
    cedar_put_text(stream, "");
}

bool serve_job_action(struct call *call, struct error *err)
{
    struct cedar *stream = call->stream;
    AUTO_AD struct classad *request = cedar_get_ad(stream);
    if (!cedar_finish(stream, err))
        return false;
    struct report report = {.of_each_job =
                                classad_get_int(request, ATTR("ActionResultType"), 0) == FORM_EACH_JOB};
    struct error failure;
    add_number(&report, "JobAction", classad_get_int(request, ATTR("JobAction"), 0));
    add_number(&report, "TotalJobAds", count_queue(call));
    if (!carry_out(call, request, &report, &failure))
        add_failure(&report, &failure);
    put_report(stream, &report);
    strings_release(&report.lines);
    VEC_RELEASE(&report.named);
    if (!report.totals[RESULT_DONE])
        return cedar_send(stream, err);

    /* The caller now asks for the commit, which has been made already. */
    if (!cedar_send(stream, err))
        return false;
    (void)cedar_get_int(stream);
    if (!cedar_finish(stream, err))
        return false;
    cedar_put_int(stream, 1);
    return cedar_send(stream, err);
}

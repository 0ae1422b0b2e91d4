/* job.c: finds the job, and tells of its earlier runs, whatever its state. */
#include <stdio.h>

#include "client/job_end.h"
#include "client/jobs.h"
#include "why/parts.h"

enum {
    MOST_READINGS = 5 /* of a job that changes between two questions */
};

struct classad *why_ask(struct channel *channel, const struct message *question, struct error *err)
{
    const struct message *answer = client_call(channel, question, MSG_EXPLANATION, err);
    return answer ? classad_ref(answer->explanation.facts) : NULL;
}

static bool choose_in_cluster(struct channel *access, struct job_id *id, struct error *err)
{
    static const struct {
        enum query_source source;
        const char *constraint;
    } order[] = {{QUERY_QUEUE, "JobStatus == 5"},
                 {QUERY_QUEUE, "JobStatus == 1"},
                 {QUERY_HISTORY, "JobStatus == 4 && " EXITED_BADLY},
                 {QUERY_QUEUE, ""},
                 {QUERY_HISTORY, "JobStatus == 3"},
                 {QUERY_HISTORY, ""}};
    AUTO_FREE char *target = xasprintf("%d", id->cluster);
    AUTO_AD struct classad *job = NULL;
    for (size_t i = 0; i < COUNT_OF(order) && !job; i++) {
        const struct msg_query query = {
            .source = order[i].source, .targets = target, .constraint = order[i].constraint};
        if (!client_query_first(access, query, &job, err))
            return false;
    }
    if (!job)
        return error_set(err, ERROR_NOT_FOUND, "no job of cluster %s is in the queue or in history", target);
    id->proc = (int32_t)number_in(job, ATTR("ProcId"));
    return true;
}

static bool read_job(struct channel *access, struct inquiry *inquiry, struct error *err)
{
    for (int reading = 0; reading < MOST_READINGS; reading++) {
        classad_unref(TAKE(inquiry->job));
        classad_unref(inquiry->facts);
        inquiry->facts = why_ask(access, MSG(explain_job, inquiry->id), err);
        if (!inquiry->facts || classad_has(inquiry->facts, ATTR("IsLatent")))
            return inquiry->facts != NULL;
        struct found_job found;
        if (!client_find_job(access, inquiry->id, NULL, &found, err))
            return false;
        inquiry->job = found.ad;
        if (!inquiry->job)
            return error_set(err, ERROR_NOT_FOUND, "job %s is neither in the queue nor in history",
                             inquiry->name);
        int64_t status = number_in(inquiry->job, ATTR("JobStatus"));
        if (status == classad_get_int(inquiry->facts, ATTR("JobStatus"), status))
            break;
    }
    return true;
}

static void explain_latent(const struct inquiry *inquiry)
{
    const struct classad *facts = inquiry->facts;
    struct why *why = inquiry->why;
    bool is_paused = number_in(facts, ATTR("JobMaterializePaused")) != 0;
    why_conclude(why, "not-materialized", is_paused ? WHY_STUCK : WHY_WAITING,
                 "Job %s has not joined the queue yet, because its cluster %s.", inquiry->name,
                 is_paused ? "is held" : "lets in only so many jobs at a time");
    if (number_in(facts, ATTR("JobMaterializeLimit")) > 0)
        why_detail(why, "Its max_materialize is %lld.",
                   (long long)number_in(facts, ATTR("JobMaterializeLimit")));
    if (number_in(facts, ATTR("JobMaterializeMaxIdle")) > 0)
        why_detail(why, "Its max_idle is %lld, which counts held jobs too.",
                   (long long)number_in(facts, ATTR("JobMaterializeMaxIdle")));
    why_advise(why, "See what the earlier jobs wait for: kuntur why %d", inquiry->id.cluster);
}

static void detail_text(struct why *why, const struct classad *job, attr_id attr, const char *words)
{
    const char *text = text_in(job, attr);
    if (*text)
        why_detail(why, "%s %s%s", words, text, text[strlen(text) - 1] == '.' ? "" : ".");
}

static void detail_past(const struct inquiry *inquiry)
{
    const struct classad *job = inquiry->job;
    struct why *why = inquiry->why;
    detail_text(why, job, ATTR("FailedStartMachines"), "It failed to start on");
    detail_text(why, job, ATTR("FailedStartReason"), "The last failure was:");
    if (number_in(job, ATTR("NumShadowStarts")) > 1)
        why_detail(why, "It has been sent to a machine %s.",
                   phrase_count(number_in(job, ATTR("NumShadowStarts")), "time").text);
    if (!universe_is_local(number_in(job, ATTR("JobUniverse"))))
        detail_text(why, job, ATTR("LastRemoteHost"), "Its last attempt was on");
    detail_text(why, job, ATTR("VacateReason"), "It once had to leave a machine:");
    detail_text(why, job, ATTR("RequeueReason"), "It was queued again:");
    detail_text(why, job, ATTR("LastHoldReason"), "It was held earlier:");
    if (classad_has(job, ATTR("DAG_NodesTotal")))
        why_advise(why, "It runs a workflow, whose nodes are shown by: kuntur dag status %d",
                   inquiry->id.cluster);
}

static bool explain(const struct inquiry *inquiry, struct error *err)
{
    if (!inquiry->job) {
        explain_latent(inquiry);
        return true;
    }
    int64_t status = number_in(inquiry->job, ATTR("JobStatus"));
    if (status == JOB_HELD)
        explain_held(inquiry);
    else if (status == JOB_COMPLETED || status == JOB_REMOVED)
        explain_ended(inquiry);
    else if (!(status == JOB_IDLE ? explain_idle : explain_running)(inquiry, err))
        return false;
    detail_past(inquiry);
    return true;
}

bool why_job(struct channel *access, struct channel *manager, struct job_id id, struct why *why,
             struct error *err)
{
    if (id.proc < 0 && !choose_in_cluster(access, &id, err))
        return false;
    struct inquiry inquiry = {.manager = manager, .id = id, .why = why};
    (void)snprintf(inquiry.name, sizeof inquiry.name, JOB_ID_FORMAT, JOB_ID_ARGS(id));
    bool ok = read_job(access, &inquiry, err) && explain(&inquiry, err);
    classad_unref(inquiry.job);
    classad_unref(inquiry.facts);
    return ok;
}

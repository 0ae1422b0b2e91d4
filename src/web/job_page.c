/* job_page.c: one job, with its timeline, its usage and the reason for its state. */
#include "classad/eval.h"
#include "web/job_facts.h"
#include "web/routes.h"
#include "web/sampler.h"
#include "why/why.h"

/* Events of the same second keep the order in which they were added. */
static void add_event(json_t *timeline, int64_t time, const char *event, const char *text, const char *detail)
{
    if (time <= 0)
        return;
    size_t place = json_array_size(timeline);
    while (place && json_integer_value(json_object_get(json_array_get(timeline, place - 1), "time")) > time)
        place--;
    json_t *entry = json_object();
    AUTO_FREE char *whole = xasprintf("%s%s%s", text, *detail ? ": " : "", detail);
    put_int(entry, "time", time);
    put_text(entry, "event", event);
    put_text(entry, "text", whole);
    json_array_insert_new(timeline, place, entry);
}

static void add_present_state(const struct classad *job, json_t *timeline)
{
    int64_t since = classad_get_int(job, ATTR("EnteredCurrentStatus"), 0);
    const char *status = job_status_word(job);
    if (text_equal(status, "held")) {
        add_event(timeline, since, status, "Held", classad_get_string(job, ATTR("HoldReason"), ""));
    } else if (text_equal(status, "removed")) {
        add_event(timeline, since, status, "Removed", classad_get_string(job, ATTR("RemoveReason"), ""));
    } else if (text_equal(status, "suspended")) {
        add_event(timeline, since, status, "Suspended", "");
    } else if (job_has_ended(job)) {
        bool by_signal = classad_get_bool(job, ATTR("ExitBySignal"), false);
        AUTO_FREE char *text =
            xasprintf("%s %lld", by_signal ? "Killed by signal" : "Exited with code",
                      (long long)classad_get_int(job, by_signal ? ATTR("ExitSignal") : ATTR("ExitCode"), 0));
        add_event(timeline, since, status, text, "");
    } else if (text_equal(status, "idle") && classad_get_int(job, ATTR("LastJobStatus"), 0) == JOB_HELD) {
        add_event(timeline, since, "released", "Released",
                  classad_get_string(job, ATTR("ReleaseReason"), ""));
    }
}

/* The ad keeps the first start, and the latest of everything else. */
static void trace(const struct classad *job, json_t *timeline)
{
    int64_t first = classad_get_int(job, ATTR("JobStartDate"), 0);
    int64_t latest = classad_get_int(job, ATTR("JobCurrentStartDate"), 0);
    int64_t executing = MAX(latest, classad_get_int(job, ATTR("JobCurrentStartExecutingDate"), 0));
    bool has_restarted = classad_get_int(job, ATTR("NumJobStarts"), 0) > 1;
    const char *slot =
        classad_get_string(job, ATTR("RemoteHost"), classad_get_string(job, ATTR("LastRemoteHost"), ""));
    int64_t vacated = classad_get_int(job, ATTR("LastVacateTime"), 0);
    const char *cause = classad_get_string(job, ATTR("VacateReason"), "");

    add_event(timeline, classad_get_int(job, ATTR("QDate"), 0), "submitted", "Submitted", "");
    if (has_restarted) {
        add_event(timeline, first, "started", "Started for the first time", "");
        add_event(timeline, vacated, "evicted", "Evicted", cause);
    }
    add_event(timeline, latest, "matched", "Sent to a machine", slot);
    add_event(timeline, classad_get_int(job, ATTR("TransferInFinished"), 0), "input", "Input transferred",
              "");
    if (classad_get_int(job, ATTR("NumJobStarts"), 0))
        add_event(timeline, executing, has_restarted ? "restarted" : "started",
                  has_restarted ? "Started again" : "Started", "");
    if (!has_restarted)
        add_event(timeline, vacated, "evicted", "Evicted", cause);
    add_event(timeline, classad_get_int(job, ATTR("TransferOutFinished"), 0), "output", "Output transferred",
              "");
    add_present_state(job, timeline);
}

bool get_job(struct call *call, struct error *err)
{
    bool is_queued = false;
    AUTO_AD struct classad *job = job_fetch(call, &is_queued, err);
    if (!job)
        return false;
    job_describe(job, put_object(call->answer, "job"));
    put_text(call->answer, "source", is_queued ? "queue" : "history");
    trace(job, put_array(call->answer, "timeline"));
    json_t *attributes = put_object(call->answer, "attributes");
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(job, &at));) {
        AUTO_BUFFER struct buffer text = {0};
        (void)classad_print_attr(job, attr, CLASSAD_OLD, &text);
        put_text(attributes, attr_name(attr), buffer_text(&text));
    }
    return true;
}

bool get_job_usage(struct call *call, struct error *err)
{
    AUTO_AD struct classad *job = job_fetch(call, NULL, err);
    if (job)
        sampler_describe_usage(call->sampler, job, call->answer);
    return job;
}

bool get_job_why(struct call *call, struct error *err)
{
    struct job_id id;
    AUTO_WHY struct why why = {0};
    struct channel *access = call_job_id(call, &id, err) ? call_channel(call, ROLE_ACCESS, err) : NULL;
    if (!access || !why_job(access, call_channel(call, ROLE_MANAGER, &(struct error){0}), id, &why, err))
        return false;
    json_object_update_new(call->answer, why_to_json(&why));
    return true;
}

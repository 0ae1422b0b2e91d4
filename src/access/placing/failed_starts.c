#include "access/placing/failed_starts.h"

#include <errno.h>

#include "access/journal.h"
#include "access/placing/demand.h"
#include "base/clock.h"
#include "service/alarm.h"

enum {
    MOST_AVOIDED = 20,
    REVIEW_MS = 10000,
    JOBS_AT_ONCE = 512
};

struct failed_starts {
    struct access *access;
    struct intmap watched; /* the ids of classes, as a set */
    struct alarm *review;
};

bool failed_starts_may_blame_machine(const struct msg_job_report *report)
{
    if (report->outcome != OUTCOME_HELD)
        return report->outcome == OUTCOME_MACHINE_FAULT;
    /* With no errno, or with too long a command line, the job itself is malformed. */
    if (report->stages & STAGE_EXECUTING || !report->hold_subcode || report->hold_subcode == E2BIG)
        return false;
    return report->hold_code == HOLD_FAILED_TO_CREATE_PROCESS ||
           report->hold_code == HOLD_UNABLE_TO_OPEN_INPUT ||
           report->hold_code == HOLD_UNABLE_TO_OPEN_OUTPUT || report->hold_code == HOLD_IWD_ERROR;
}

static struct strings machines_in(const char *list)
{
    struct strings machines = {0};
    strings_split(&machines, list, ",");
    return machines;
}

static struct strings machines_of(const struct job *job)
{
    return machines_in(classad_get_string(job->ad, ATTR("FailedStartMachines"), ""));
}

bool failed_starts_include(const char *machines, const char *machine)
{
    AUTO_STRINGS struct strings names = machines_in(machines);
    return strings_contain(&names, machine);
}

void failed_starts_forget(struct classad *job)
{
    if (!classad_delete(job, ATTR("FailedStartMachines")))
        return;
    classad_delete(job, ATTR("FailedStartReason"));
    classad_delete(job, ATTR("FailedStartCode"));
    classad_delete(job, ATTR("FailedStartSubCode"));
}

void failed_starts_note(struct access *access, struct job *job, const char *machine, struct hold why)
{
    AUTO_STRINGS struct strings machines = machines_of(job);
    strings_add(&machines, machine);
    /* Broken machines are the ones with free slots, so a job whose siblings have started is given longer. */
    int64_t tries = config_int(access->service->config, KNOB_FAILED_START_MACHINES);
    if (tries > MOST_AVOIDED || (tries > 1 && job->cluster->has_started))
        tries = MOST_AVOIDED;
    if (why.code && (int64_t)machines.count >= tries) {
        job_hold(access, job, why);
        return;
    }
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = machines.count - MIN(machines.count, MOST_AVOIDED); i < machines.count; i++)
        buffer_printf(&list, "%s%s", list.size ? "," : "", machines.items[i]);
    classad_set_string(job->ad, ATTR("FailedStartMachines"), buffer_text(&list));
    if (why.code) {
        classad_set_string(job->ad, ATTR("FailedStartReason"), why.reason);
        classad_set_int(job->ad, ATTR("FailedStartCode"), why.code);
        classad_set_int(job->ad, ATTR("FailedStartSubCode"), why.subcode);
    }
    job_set_status(access, job, JOB_IDLE);
}

/* One machine's word counts for little, and none's against a sibling that has started. */
static bool has_waited_enough(const struct access *access, const struct job *job)
{
    bool would_be_held = classad_has(job->ad, ATTR("FailedStartCode"));
    if (would_be_held && job->cluster->has_started)
        return false;
    AUTO_STRINGS struct strings machines = machines_of(job);
    enum knob_id limit =
        would_be_held && machines.count == 1 ? KNOB_FAILED_START_MAX_WAIT : KNOB_FAILED_START_PATIENCE;
    return clock_wall_seconds() - classad_get_int(job->ad, ATTR("EnteredCurrentStatus"), 0) >=
           config_int(access->service->config, limit);
}

/* Holds the job or, if only machines were at fault, lets it try them again. */
static void stop_waiting(struct access *access, struct job *job)
{
    struct hold why = {classad_get_string(job->ad, ATTR("FailedStartReason"), ""),
                       classad_get_int(job->ad, ATTR("FailedStartCode"), 0),
                       classad_get_int(job->ad, ATTR("FailedStartSubCode"), 0)};
    if (why.code)
        job_hold(access, job, why);
    failed_starts_forget(job->ad);
    journal_save_job(access->journal, job);
    job_settle(access, job);
}

static void hear_answer(struct access *access, uint64_t class_id, uint64_t has_alternative)
{
    const struct job_class *class = classes_find(access->classes, class_id);
    if (!class)
        return;
    struct job *jobs[JOBS_AT_ONCE];
    size_t count = MIN(class->idle.entries.count, JOBS_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        jobs[i] = class->idle.entries.items[i];
    for (size_t i = 0; i < count; i++)
        if (!has_alternative || has_waited_enough(access, jobs[i]))
            stop_waiting(access, jobs[i]);
    if (has_alternative)
        return;
    intmap_remove(&access->failed_starts->watched, class_id);
    if (class->idle.entries.count)
        failed_starts_watch(access->failed_starts, class);
}

void failed_starts_watch(struct failed_starts *starts, const struct job_class *class)
{
    if (intmap_put(&starts->watched, class->id, starts))
        return;
    demand_ask_alternative(starts->access->demand, class->ad, class->avoided, hear_answer, class->id);
    alarm_within(starts->review, REVIEW_MS);
}

static void review(void *context)
{
    struct failed_starts *starts = context;
    intmap_release(&starts->watched);
    const struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(classes_all(starts->access->classes), &at));)
        if (class->avoided && class->idle.entries.count)
            failed_starts_watch(starts, class);
}

void failed_starts_await_pool(struct failed_starts *starts)
{
    if (!MAP_COUNT(&starts->watched))
        return;
    alarm_cancel(starts->review);
    alarm_within(starts->review, REVIEW_MS);
}

struct failed_starts *failed_starts_new(struct access *access)
{
    struct failed_starts *starts = NEW(struct failed_starts);
    starts->access = access;
    starts->review = alarm_new(access->service->loop, review, starts);
    return starts;
}

void failed_starts_free(struct failed_starts *starts)
{
    intmap_release(&starts->watched);
    alarm_free(starts->review);
    free(starts);
}

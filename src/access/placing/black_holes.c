#include "access/placing/black_holes.h"

#include "access/placing/demand.h"
#include "access/placing/failed_starts.h"
#include "base/clock.h"
#include "classad/print.h"
#include "service/alarm.h"

enum {
    /* After this the manager grants the machine again, and is told again if need be. */
    SHUN_MS = 5000,
    /* The manager gives up on a grant that it has not heard of for longer. */
    LONGEST_PROBATION_SECONDS = 25
};

/* The classes that shun a machine while it is paused. */
struct pause {
    VEC(uint64_t) class_ids;
};

struct black_holes {
    struct access *access;
    struct suspect_rules rules;
    struct suspects *suspects;
    struct alarm *alarm;
    struct strmap pauses; /* by machine */
};

static void hear_answer(struct access *access, uint64_t question, uint64_t has_alternative)
{
    suspects_answer(access->black_holes->suspects, question, has_alternative);
}

static void ask(void *context, uint64_t question, struct classad *job, const char *except)
{
    const struct black_holes *holes = context;
    demand_ask_alternative(holes->access->demand, job, except, hear_answer, question);
}

static void report_suspicion(void *context, const struct msg_suspicion *suspicion)
{
    const struct black_holes *holes = context;
    demand_send(holes->access->demand, MSG_FROM(suspicion, *suspicion));
}

static void resume(void *context, const char *machine)
{
    struct black_holes *holes = context;
    struct pause *pause = strmap_remove(&holes->pauses, machine);
    if (!pause)
        return;
    VEC_FOREACH (id, &pause->class_ids)
        demand_send(holes->access->demand, MSG(shun, .class_id = *id, .machine = machine));
    VEC_RELEASE(&pause->class_ids);
    free(pause);
}

static void set_alarm(struct black_holes *holes, int64_t now)
{
    int64_t next_at = suspects_next_at(holes->suspects);
    if (next_at != INT64_MAX)
        alarm_within(holes->alarm, MAX(next_at - now, 0));
}

static void run_due(void *context)
{
    struct black_holes *holes = context;
    int64_t now = clock_steady_ms();
    suspects_run(holes->suspects, now);
    set_alarm(holes, now);
}

struct black_holes *black_holes_new(struct access *access)
{
    static const struct suspect_hooks hooks = {ask, report_suspicion, resume};
    struct black_holes *holes = NEW(struct black_holes);
    holes->access = access;
    holes->suspects = suspects_new(&hooks, holes);
    holes->alarm = alarm_new(access->service->loop, run_due, holes);
    black_holes_reconfigure(holes);
    return holes;
}

/* Every pause ends with its streak. */
void black_holes_free(struct black_holes *holes)
{
    suspects_free(holes->suspects);
    strmap_release(&holes->pauses);
    alarm_free(holes->alarm);
    free(holes);
}

void black_holes_reconfigure(struct black_holes *holes)
{
    const struct config *config = holes->access->service->config;
    holes->rules = (struct suspect_rules){
        .failures = MIN(config_int(config, KNOB_QUARANTINE_FAILURES), INT32_MAX),
        .quick_ms = 1000 * MIN(config_int(config, KNOB_QUARANTINE_QUICK_TIME), INT32_MAX),
        .probation_ms =
            (int64_t)(1000 *
                      MAX(MIN(config_real(config, KNOB_QUARANTINE_PROBATION), LONGEST_PROBATION_SECONDS), 0)),
        .probe_ms = 1000 * MIN(config_int(config, KNOB_QUARANTINE_TIME), INT32_MAX),
    };
    suspects_set_rules(holes->suspects, holes->rules);
}

/* A cluster that is too small to complete a streak goes with the like of it, as the nodes of a workflow do.
 */
static uint64_t family_of(const struct black_holes *holes, struct cluster *cluster)
{
    if (cluster->family)
        return cluster->family;
    if (classad_get_int(cluster->ad, ATTR("TotalSubmitProcs"), 1) > holes->rules.failures)
        return cluster->family = (uint64_t)cluster->id;
    AUTO_BUFFER struct buffer likeness = {0};
    buffer_add_text(&likeness, cluster->owner->name);
    classad_print_attr(cluster->ad, ATTR("Cmd"), CLASSAD_NEW, &likeness);
    classad_print_attr(cluster->ad, ATTR("Requirements"), CLASSAD_NEW, &likeness);
    return cluster->family = hash_bytes(likeness.data, likeness.size, false) | UINT64_C(1) << 63;
}

static void note_pause(struct black_holes *holes, uint64_t class_id, const char *machine)
{
    struct pause *pause = strmap_get(&holes->pauses, machine);
    if (!pause) {
        pause = NEW(struct pause);
        strmap_put(&holes->pauses, machine, pause);
    }
    VEC_FOREACH (id, &pause->class_ids)
        if (*id == class_id)
            return;
    VEC_PUSH(&pause->class_ids, class_id);
}

bool black_holes_admit(struct black_holes *holes, const struct job_class *class,
                       const struct machine *machine)
{
    const struct job *first = heap_first(&class->idle);
    if (!first)
        return true;
    if (!class->avoided || !failed_starts_include(class->avoided, machine->name)) {
        if (!suspects_exist(holes->suspects) ||
            suspects_admit(holes->suspects, family_of(holes, first->cluster), machine->name))
            return true;
        note_pause(holes, class->id, machine->name);
    }
    demand_send(holes->access->demand,
                MSG(shun, .class_id = class->id, .machine = machine->name, .ms = SHUN_MS));
    return false;
}

bool black_holes_hold_back(struct black_holes *holes, const struct job_class *class,
                           const struct machine *machine)
{
    const struct job *first = heap_first(&class->idle);
    return first && suspects_hold_back(holes->suspects, family_of(holes, first->cluster), machine->name,
                                       clock_steady_ms());
}

void black_holes_begin(struct black_holes *holes, struct attempt *attempt)
{
    attempt->demands = classad_ref(attempt->job->class->ad);
    trial_begin(holes->suspects, &attempt->trial, family_of(holes, attempt->job->cluster),
                attempt->machine->name);
}

static void note_failure(struct black_holes *holes, struct attempt *attempt,
                         const struct msg_job_report *report)
{
    struct job_id id = job_id_of(attempt->job);
    AUTO_FREE char *symptom =
        report->stages & STAGE_EXITED
            ? xasprintf("job " JOB_ID_FORMAT " ended with %s %lld", JOB_ID_ARGS(id),
                        report->by_signal ? "signal" : "exit code", (long long)report->exit_value)
            : xasprintf("job " JOB_ID_FORMAT ": %.250s", JOB_ID_ARGS(id), report->reason);
    int64_t now = clock_steady_ms();
    trial_fail(holes->suspects, &attempt->trial, attempt->demands, symptom, now);
    set_alarm(holes, now);
}

void black_holes_hear(struct black_holes *holes, struct attempt *attempt, const struct msg_job_report *report)
{
    if (attempt->trial.is_decided || !attempt->trial.record)
        return;
    bool has_exited = report->stages & STAGE_EXITED;
    bool exited_well = has_exited && !report->by_signal &&
                       report->exit_value == classad_get_int(attempt->job->ad, ATTR("JobSuccessExitCode"), 0);
    if (exited_well || report->running_ms > holes->rules.quick_ms) {
        trial_succeed(holes->suspects, &attempt->trial);
    } else if (!attempt->stopping && (has_exited || failed_starts_may_blame_machine(report))) {
        note_failure(holes, attempt, report);
    } else if (report->outcome == OUTCOME_NONE && report->stages & STAGE_EXECUTING) {
        int64_t now = clock_steady_ms();
        trial_execute(holes->suspects, &attempt->trial, now);
        set_alarm(holes, now);
    }
}

void black_holes_end(struct black_holes *holes, struct attempt *attempt)
{
    trial_end(holes->suspects, &attempt->trial);
    classad_unref(TAKE(attempt->demands));
}

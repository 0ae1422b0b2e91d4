#include "execute/jobs/limits.h"

#include <inttypes.h>

#include "base/log.h"
#include "cgroup/place.h"
#include "execute/jobs/job_site.h"
#include "execute/machine/sample.h"
#include "protocol/memory_request.h"

enum {
    REQUEST_STEP_MB = 128,
    HEADROOM_DIVISOR = 4,
    LARGEST_LIMIT_MB = 1 << 30
};

enum memory_policy limits_read_policy(const struct config *config)
{
    const char *text = config_string(config, KNOB_CGROUP_MEMORY_LIMIT_POLICY);
    if (text_equal_nocase(text, "hard"))
        return MEMORY_POLICY_HARD;
    if (text_equal_nocase(text, "none"))
        return MEMORY_POLICY_NONE;
    if (text_equal_nocase(text, "custom") && config_expr(config, KNOB_CGROUP_HARD_MEMORY_LIMIT_EXPR))
        return MEMORY_POLICY_CUSTOM;
    /* Old configurations say "soft", and expect that no job is held. */
    bool is_soft = text_equal_nocase(text, "soft");
    AUTO_FREE char *origin = config_origin(config, "CGROUP_MEMORY_LIMIT_POLICY");
    log_warning(
        "%s: CGROUP_MEMORY_LIMIT_POLICY = %s is not supported, and is taken as '%s'; write hard, none, or "
        "custom with a CGROUP_HARD_MEMORY_LIMIT_EXPR",
        origin, text, is_soft ? "none" : "hard");
    return is_soft ? MEMORY_POLICY_NONE : MEMORY_POLICY_HARD;
}

void limits_describe(struct execute *execute)
{
    static const char *const names[] = {"polling", "cgroup v1", "cgroup v2"};
    AUTO_PLACE struct cgroup_place place = cgroup_place_parse(getenv(CGROUP_PLACE_VARIABLE) ?: "");
    classad_set_string(execute->ad, ATTR("JobTracking"),
                       names[execute->has_cgroup_fault ? 0 : place.version]);
}

void limits_note_tracking(struct execute *execute, const struct keeper_status *status)
{
    bool has_fault = *status->cgroup_fault;
    if (!status->pid || has_fault == execute->has_cgroup_fault)
        return;
    if (has_fault)
        log_warning("jobs get no cgroups, and are polled: %s; start the master afresh", status->cgroup_fault);
    execute->has_cgroup_fault = has_fault;
    limits_describe(execute);
    slots_settle_all(execute);
}

static int64_t megabytes(int64_t kb)
{
    return (kb + 1023) / 1024;
}

static int64_t share_mb(const struct run *run)
{
    return MIN(MAX(run->claim->slot->free[RESOURCE_MEMORY].amount, 1), LARGEST_LIMIT_MB);
}

static int64_t machine_mb(const struct execute *execute)
{
    return classad_get_int(execute->ad, ATTR("TotalMemory"), 0);
}

static bool scratch_is_memory(const struct execute *execute)
{
    return classad_get_bool(execute->ad, ATTR("ExecuteDirInRam"), false);
}

/* A custom limit that is no positive number is none. */
static int64_t stated_limit_mb(const struct run *run)
{
    const struct execute *execute = run->claim->slot->execute;
    if (execute->site->memory_policy != MEMORY_POLICY_CUSTOM ||
        !config_expr(execute->service->config, KNOB_CGROUP_HARD_MEMORY_LIMIT_EXPR))
        return share_mb(run);
    int64_t mb = value_to_int(run_eval_knob(run, KNOB_CGROUP_HARD_MEMORY_LIMIT_EXPR), 0);
    return MAX(mb, 0);
}

struct job_limits limits_of_run(const struct run *run)
{
    const struct slot *slot = run->claim->slot;
    const struct execute *execute = slot->execute;
    struct job_limits limits = {.cores = slot->free[RESOURCE_CPUS].amount,
                                .may_swap = !config_bool(execute->service->config, KNOB_DISABLE_SWAP_FOR_JOB),
                                .scratch_is_memory = scratch_is_memory(execute)};
    if (execute->site->memory_policy == MEMORY_POLICY_NONE)
        return limits;
    int64_t mb =
        memory_request_is_stated(run->ad) ? stated_limit_mb(run) : MAX(machine_mb(execute), share_mb(run));
    limits.memory_kb = MIN(mb, LARGEST_LIMIT_MB) * 1024;
    limits.memory_share_kb = share_mb(run) * 1024;
    return limits;
}

/* Headroom alone must not keep a job from the machine that it may yet fit. */
static int64_t next_request_mb(int64_t seen_mb, int64_t largest_mb)
{
    int64_t mb = ((seen_mb + seen_mb / HEADROOM_DIVISOR) / REQUEST_STEP_MB + 1) * REQUEST_STEP_MB;
    return seen_mb < largest_mb ? MIN(mb, largest_mb) : mb;
}

static void describe_use(const struct run *run, struct buffer *text)
{
    buffer_printf(text, "Peak usage: %" PRId64 " MB", megabytes(run->usage.resident_kb));
    if (scratch_is_memory(run->claim->slot->execute) && run->usage.disk_now_kb >= 1024)
        buffer_printf(text,
                      ", counting %" PRId64
                      " MB of files in its scratch directory, which is in RAM on this machine",
                      run->usage.disk_now_kb / 1024);
}

static char *ask_for_more(struct run *run)
{
    run->needed_memory_mb = next_request_mb(megabytes(run->usage.resident_kb),
                                            slot_top(run->claim->slot)->capacity[RESOURCE_MEMORY]);
    struct buffer reason = {0};
    buffer_add_text(&reason, "The machine ran short of memory, and the job states no request_memory. ");
    describe_use(run, &reason);
    buffer_printf(&reason, ". It now asks for %" PRId64 " MB.", run->needed_memory_mb);
    log_info("job " JOB_ID_FORMAT " is evicted. %s", JOB_ID_ARGS(run->job), reason.data);
    return buffer_take(&reason);
}

static char *explain_hold(const struct run *run, int64_t limit_mb)
{
    struct buffer reason = {0};
    int64_t request_mb = classad_get_int(run->ad, ATTR("RequestMemory"), limit_mb);
    buffer_printf(&reason, "Job has gone over its memory limit of %" PRId64 " MB", limit_mb);
    if (request_mb != limit_mb)
        buffer_printf(&reason, " (it asked for %" PRId64 " MB)", request_mb);
    buffer_add_text(&reason, ". ");
    describe_use(run, &reason);
    buffer_add_text(&reason, ". Raise its RequestMemory with condor_qedit, and release it.");
    return buffer_take(&reason);
}

struct ending limits_judge(struct run *run, const struct keeper_status *status)
{
    bool is_over_limit = status->memory_end == MEMORY_OVER_LIMIT;
    if (memory_request_is_stated(run->ad)) {
        if (is_over_limit)
            return (struct ending){OUTCOME_HELD, HOLD_OUT_OF_RESOURCES, HOLD_SUBCODE_MEMORY,
                                   explain_hold(run, status->memory_limit_kb / 1024)};
    } else if (is_over_limit || megabytes(run->usage.resident_kb) > share_mb(run)) {
        return (struct ending){.outcome = OUTCOME_EVICTED, .reason = ask_for_more(run)};
    }
    return (struct ending){.outcome = OUTCOME_MACHINE_FAULT,
                           .reason = xstrdup("the machine ran out of memory, and its kernel killed the job")};
}

/* Nothing is done while the last one to be evicted still has its memory. */
void limits_relieve_memory(struct execute *execute)
{
    struct run *worst = NULL;
    int64_t used_kb = 0, worst_excess_kb = 0;
    const struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&execute->claims, &at));) {
        struct run *run = claim->run;
        if (!run || run->phase != RUN_EXECUTING)
            continue;
        if (run->needed_memory_mb)
            return;
        used_kb += run->usage.memory_now_kb;
        int64_t excess_kb = run->usage.memory_now_kb - share_mb(run) * 1024;
        if (excess_kb > worst_excess_kb && !memory_request_is_stated(run->ad)) {
            worst = run;
            worst_excess_kb = excess_kb;
        }
    }
    if (!worst || execute->site->memory_policy == MEMORY_POLICY_NONE ||
        (megabytes(used_kb) <= machine_mb(execute) && !sample_memory_is_short()))
        return;
    AUTO_FREE char *reason = ask_for_more(worst);
    run_stop(worst, &(struct stop_request){.mode = STOP_FAST, .reason = reason});
}

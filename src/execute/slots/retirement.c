#include "execute/slots/retirement.h"

#include "execute/jobs/run.h"
#include "execute/machine/statistics.h"
#include "execute/slots/drain.h"
#include "execute/slots/slot_state.h"
#include "protocol/vacate.h"

enum {
    LONGEST_SECONDS = INT32_MAX
};

/* In the order of the causes. */
static const struct {
    enum vacate_code code;
    const char *reason;
} evictions[] = {
    {VACATE_BY_MACHINE_POLICY, "The machine's PREEMPT expression became true"},
    {VACATE_FOR_SHUTDOWN, "The machine is shutting down"},
    {VACATE_FOR_DRAIN, "The slot is being drained"},
    {VACATE_SLOT_BY_REQUEST, "An administrator vacated the slot"},
    {VACATE_FOR_RANK, "Preempted for a job that the machine's RANK prefers"},
    {VACATE_FOR_PRIORITY, "Preempted for a user with a better priority"},
};

/* The machine's limit, which a job can only lower. */
static int64_t seconds_allowed(const struct claim *claim, attr_id by_machine, attr_id by_job)
{
    int64_t seconds = value_to_int(slot_policy(claim->slot, by_machine), 0);
    seconds = MIN(seconds, value_to_int(run_eval_attr(claim->run, by_job), seconds));
    return MAX(MIN(seconds, LONGEST_SECONDS), 0);
}

int64_t retirement_vacate_seconds(const struct claim *claim)
{
    bool has_new_name = classad_has(claim->run->ad, ATTR("JobMaxVacateTime"));
    return seconds_allowed(claim, ATTR("MachineMaxVacateTime"),
                           has_new_name ? ATTR("JobMaxVacateTime") : ATTR("KillSigTimeout"));
}

int64_t retirement_seconds_left(const struct claim *claim)
{
    int64_t allowed = seconds_allowed(claim, ATTR("MaxJobRetirementTime"), ATTR("MaxJobRetirementTime"));
    return MAX(allowed - run_unsuspended_ms(claim->run) / 1000, 0);
}

static void count_preemption(const struct claim *claim)
{
    struct statistics *statistics = claim->slot->execute->statistics;
    if (claim->retiring & (RETIRE_FOR_POLICY | RETIRE_FOR_RANK | RETIRE_FOR_PRIORITY))
        statistics_add(statistics, STATISTIC_PREEMPTIONS, 0);
    if (claim->retiring & RETIRE_FOR_DRAIN)
        drain_cost_add_eviction(claim);
    if (claim->retiring & RETIRE_FOR_RANK)
        statistics_add(statistics, STATISTIC_RANK_PREEMPTIONS, 0);
    else if (claim->retiring & RETIRE_FOR_PRIORITY)
        statistics_add(statistics, STATISTIC_PRIORITY_PREEMPTIONS, 0);
}

static char *hold_reason(const struct slot *slot)
{
    return xasprintf("Error from %s: %s", slot->name,
                     value_to_string(slot_policy(slot, ATTR("WANT_HOLD_REASON")),
                                     "the machine's WANT_HOLD expression became true"));
}

static void evict(struct claim *claim, enum stop_mode mode)
{
    const struct slot *slot = claim->slot;
    size_t cause = (size_t)__builtin_ctz(claim->retiring);
    bool is_gentle = mode != STOP_FAST && value_to_bool(slot_policy(slot, ATTR("WANT_VACATE")), false);
    struct stop_request request = {.mode = is_gentle ? STOP_GRACEFUL : STOP_FAST,
                                   .vacate_ms = 1000 * retirement_vacate_seconds(claim),
                                   .code = evictions[cause].code,
                                   .reason = evictions[cause].reason};
    AUTO_FREE char *reason = NULL;
    if (claim->retiring & RETIRE_FOR_POLICY && value_to_bool(slot_policy(slot, ATTR("WANT_HOLD")), false)) {
        request.holds = true;
        request.code = HOLD_MACHINE_POLICY;
        request.subcode = value_to_int(slot_policy(slot, ATTR("WANT_HOLD_SUBCODE")), 0);
        request.reason = reason = hold_reason(slot);
    }
    if (claim->run->stop == RUN_NOT_STOPPED && claim->run->phase != RUN_RETURNING)
        count_preemption(claim);
    run_stop(claim->run, &request);
}

/* The soft signal comes early enough for the job to be gone by the end of its retirement. */
void retirement_review(struct claim *claim)
{
    const struct run *run = claim->run;
    if (!(claim->retiring & ~(unsigned)RETIRE_PEACEFULLY) || !run_is_active(run) ||
        run->stop != RUN_NOT_STOPPED)
        return;
    int64_t left = retirement_seconds_left(claim);
    if (left && claim->retiring == RETIRE_FOR_DRAIN)
        left = MAX(left, drain_grace_seconds(claim));
    bool is_gentle = value_to_bool(slot_policy(claim->slot, ATTR("WANT_VACATE")), false);
    if (left <= (is_gentle ? retirement_vacate_seconds(claim) : 0))
        evict(claim, STOP_GRACEFUL);
}

void retirement_begin(struct claim *claim, enum retirement_cause cause)
{
    claim->retiring |= cause;
    slot_settle(claim->slot);
    retirement_review(claim);
}

void retirement_evict(struct claim *claim, enum retirement_cause cause, enum stop_mode mode)
{
    claim->retiring |= cause;
    if (run_is_active(claim->run))
        evict(claim, mode);
}

void retirement_cancel(struct claim *claim, enum retirement_cause cause)
{
    claim->retiring &= ~(unsigned)cause;
    slot_settle(claim->slot);
}

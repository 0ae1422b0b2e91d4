#include "execute/retirement.h"

#include "base/clock.h"
#include "execute/run.h"
#include "execute/slot_state.h"

enum {
    LONGEST_SECONDS = INT32_MAX
};

/* The machine's limit, which a job can only lower. */
static int64_t seconds_allowed(const struct claim *claim, attr_id by_machine, attr_id by_job)
{
    struct evaluator *evaluator = claim->slot->execute->evaluator;
    const struct classad *slot = claim->slot->ad, *job = claim->run->ad;
    int64_t seconds = value_to_int(eval_attr(evaluator, by_machine, slot, job), 0);
    seconds = MIN(seconds, value_to_int(eval_attr(evaluator, by_job, job, slot), seconds));
    return MAX(MIN(seconds, LONGEST_SECONDS), 0);
}

int64_t retirement_vacate_seconds(const struct claim *claim)
{
    bool has_new_name = classad_has(claim->run->ad, ATTR("JobMaxVacateTime"));
    return seconds_allowed(claim, ATTR("MachineMaxVacateTime"),
                           has_new_name ? ATTR("JobMaxVacateTime") : ATTR("KillSigTimeout"));
}

/* The soft signal comes early enough for the job to be gone by the end of its retirement. */
void retirement_review(struct claim *claim)
{
    struct run *run = claim->run;
    if (!(claim->retiring & ~(unsigned)RETIRE_PEACEFULLY) || !run_is_active(run) ||
        run->stop != RUN_NOT_STOPPED)
        return;
    struct evaluator *evaluator = claim->slot->execute->evaluator;
    bool is_gentle =
        value_to_bool(eval_attr(evaluator, ATTR("WANT_VACATE"), claim->slot->ad, run->ad), false);
    int64_t vacate_ms = is_gentle ? 1000 * retirement_vacate_seconds(claim) : 0;
    int64_t left_ms =
        1000 * seconds_allowed(claim, ATTR("MaxJobRetirementTime"), ATTR("MaxJobRetirementTime")) -
        (clock_steady_ms() - run->began_at);
    if (left_ms <= vacate_ms)
        run_stop(run, &(struct stop_request){.mode = is_gentle ? STOP_GRACEFUL : STOP_FAST,
                                             .vacate_ms = vacate_ms,
                                             .reason = "the machine is shutting down"});
}

void retirement_begin(struct claim *claim, enum retirement_cause cause)
{
    claim->retiring |= cause;
    slot_settle(claim->slot);
    retirement_review(claim);
}

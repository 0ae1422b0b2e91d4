#include "keeper/container.h"

enum attempt_outcome container_judge(struct keeper_status *status, struct error *err)
{
    struct verdict verdict;
    if (!verdict_take(status->sandbox, &verdict))
        return OUTCOME_EXITED;
    if (verdict.outcome != OUTCOME_EXITED) {
        *err = verdict.why;
        status->hold_code = verdict.hold_code;
        status->hold_subcode = verdict.hold_code ? err->os_errno : 0;
        return verdict.hold_code ? OUTCOME_HELD : OUTCOME_MACHINE_FAULT;
    }
    status_set_exit(status, (int)(uint16_t)verdict.wait_status);
    /* Docker's processes were never ours to measure. */
    struct usage *usage = &status->usage;
    usage->user_cpu_us = MAX(usage->user_cpu_us, verdict.user_cpu_us);
    usage->system_cpu_us = MAX(usage->system_cpu_us, verdict.system_cpu_us);
    usage->resident_kb = MAX(usage->resident_kb, verdict.resident_kb);
    return OUTCOME_EXITED;
}

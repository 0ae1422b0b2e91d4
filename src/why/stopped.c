/* stopped.c: a job that is held, or has ended. */
#include <signal.h>

#include "base/file.h"
#include "client/job_end.h"
#include "why/parts.h"

enum {
    SHELL_CANNOT_RUN = 126,
    SHELL_NOT_FOUND = 127
};

struct remedy {
    int64_t code, subcode; /* a subcode of 0 is any */
    const char *cause, *advice;
};

static const struct remedy remedies[] = {
    {HOLD_USER_REQUEST, 0, "held-by-user", NULL},
    {HOLD_SUBMITTED_ON_HOLD, 0, "held-by-user", NULL},
    {HOLD_JOB_POLICY, 0, "held-by-policy",
     "Its own periodic_hold or on_exit_hold did that, and may do so again."},
    {HOLD_JOB_POLICY_UNDEFINED, 0, "held-by-policy", "Correct that expression with kuntur qedit."},
    {HOLD_SYSTEM_POLICY, 0, "held-by-policy",
     "The access point's SYSTEM_PERIODIC_HOLD did that: change the job to satisfy it."},
    {HOLD_MACHINE_POLICY, 0, "held-by-policy",
     "The machine's WANT_HOLD did that: change the job to satisfy it."},
    {HOLD_FAILED_TO_CREATE_PROCESS, 0, "cannot-execute",
     "Check that the executable and its interpreter exist on the machines, and may be run."},
    {HOLD_UNABLE_TO_OPEN_INPUT, 0, "input-error", "Check that the input file exists and can be read."},
    {HOLD_TRANSFER_INPUT_ERROR, 0, "input-error",
     "Check that the executable and all of transfer_input_files exist and can be read."},
    {HOLD_IWD_ERROR, 0, "input-error", "Check that its initialdir exists."},
    {HOLD_UNABLE_TO_OPEN_OUTPUT, 0, "output-error",
     "Check that the folders of its output and error exist and can be written."},
    {HOLD_TRANSFER_OUTPUT_ERROR, 0, "output-error",
     "Check that the job makes all of transfer_output_files, and that their destination can be written."},
    {HOLD_UNABLE_TO_INIT_USER_LOG, 0, "output-error", "Check that its log can be written."},
    {HOLD_OUT_OF_RESOURCES, HOLD_SUBCODE_MEMORY, "out-of-memory",
     "Raise its RequestMemory with kuntur qedit. In a submit file, retry_request_memory does that by "
     "itself."},
    {HOLD_OUT_OF_RESOURCES, HOLD_SUBCODE_DISK, "out-of-disk", "Raise its RequestDisk with kuntur qedit."},
    {HOLD_JOB_DURATION_EXCEEDED, 0, "out-of-time", "Raise its AllowedJobDuration with kuntur qedit."},
    {HOLD_EXECUTE_DURATION_EXCEEDED, 0, "out-of-time", "Raise its AllowedExecuteDuration with kuntur qedit."},
    {HOLD_MISSED_DEFERRAL, 0, "missed-deferral",
     "Give it a later DeferralTime, or a wider DeferralWindow, with kuntur qedit."},
    {HOLD_INVALID_DOCKER_IMAGE, 0, "container-error", "Check the name of its image."},
    {HOLD_SINGULARITY_FAILED, 0, "container-error", "Check that its image exists and runs."},
};

static struct remedy remedy_for(int64_t code, int64_t subcode)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (remedies[i].code == code && (!remedies[i].subcode || remedies[i].subcode == subcode))
            return remedies[i];
    return (struct remedy){.cause = "held"};
}

void explain_held(const struct inquiry *inquiry)
{
    const struct classad *job = inquiry->job;
    struct why *why = inquiry->why;
    int64_t code = number_in(job, ATTR("HoldReasonCode")),
            subcode = number_in(job, ATTR("HoldReasonSubCode"));
    if (code == HOLD_SPOOLING_INPUT) {
        why_conclude(why, "spooling", WHY_WAITING,
                     "Job %s is held until its submitter has sent its input files.", inquiry->name);
        why_advise(why, "If that command was interrupted, remove the job and submit it again.");
        return;
    }
    struct remedy remedy = remedy_for(code, subcode);
    why_conclude(why, remedy.cause, WHY_STUCK, "Job %s is held: %s", inquiry->name,
                 classad_get_string(job, ATTR("HoldReason"), "no reason was given."));
    why_detail(why, "The hold's code is %lld, and its subcode %lld.", (long long)code, (long long)subcode);
    if (number_in(job, ATTR("NumHolds")) > 1)
        why_detail(why, "It has been held %s.", phrase_count(number_in(job, ATTR("NumHolds")), "time").text);
    if (code == HOLD_OUT_OF_RESOURCES && subcode == HOLD_SUBCODE_MEMORY)
        why_detail(why, "It requests %lld MiB of memory.", (long long)number_in(job, ATTR("RequestMemory")));
    if (remedy.advice)
        why_advise(why, "%s", remedy.advice);
    why_advise(why, "%s: kuntur release %s", remedy.advice ? "Then release it" : "To let it run",
               inquiry->name);
}

static void advise_on_failure(const struct inquiry *inquiry)
{
    const char *errors = text_in(inquiry->job, ATTR("Err"));
    if (classad_has(inquiry->job, ATTR(ERRAND_MARK)))
        why_advise(inquiry->why, "Its standard error was shown by the command that ran it, and is not kept.");
    else if (!*errors || text_equal(errors, NULL_FILE))
        why_advise(inquiry->why, "Its standard error was not kept: add \"error = FILE\" to the submit file.");
    else
        why_advise(inquiry->why, "Read its standard error: %s%s%s",
                   *errors == '/' ? "" : text_in(inquiry->job, ATTR("Iwd")), *errors == '/' ? "" : "/",
                   errors);
    if (classad_has(inquiry->job, ATTR("DAGManJobId")))
        why_advise(inquiry->why,
                   "It is a node of a workflow, whose state is shown by: kuntur dag status %lld",
                   (long long)number_in(inquiry->job, ATTR("DAGManJobId")));
    else if (!classad_has(inquiry->job, ATTR("DAG_NodesTotal")))
        why_advise(inquiry->why, "To queue the cluster's failed jobs again: kuntur retry %d",
                   inquiry->id.cluster);
}

void explain_ended(const struct inquiry *inquiry)
{
    const struct classad *job = inquiry->job;
    struct why *why = inquiry->why;
    int64_t code = number_in(job, ATTR("ExitCode")), number = number_in(job, ATTR("ExitSignal"));
    if (number_in(job, ATTR("JobStatus")) == JOB_REMOVED) {
        why_conclude(why, "removed", WHY_STUCK, "Job %s was removed: %s", inquiry->name,
                     classad_get_string(job, ATTR("RemoveReason"), "no reason was given."));
        if (classad_has(inquiry->facts, ATTR("Machine")))
            why_detail(why, "It stays in the queue until %s has stopped it.",
                       text_in(inquiry->facts, ATTR("Machine")));
    } else if (classad_get_bool(job, ATTR("ExitBySignal"), false)) {
        why_conclude(why, "killed", WHY_STUCK, "Job %s failed: signal %lld (%s) killed it.", inquiry->name,
                     (long long)number, strsignal((int)MIN(MAX(number, 0), NSIG)));
        advise_on_failure(inquiry);
    } else if (code != number_in(job, ATTR("JobSuccessExitCode"))) {
        why_conclude(why, "failed", WHY_STUCK, "Job %s failed: it exited with code %lld.", inquiry->name,
                     (long long)code);
        if (code == SHELL_NOT_FOUND || code == SHELL_CANNOT_RUN)
            why_detail(why, "A shell gives that code when a program %s.",
                       code == SHELL_NOT_FOUND ? "or library is missing" : "may not be run");
        advise_on_failure(inquiry);
    } else {
        why_conclude(why, "succeeded", WHY_WELL, "Job %s succeeded: it exited with code %lld.", inquiry->name,
                     (long long)code);
    }
    if (classad_get_bool(inquiry->facts, ATTR("AwaitsLog"), false))
        why_detail(why, "It stays in the queue until its last events are in its log.");
}

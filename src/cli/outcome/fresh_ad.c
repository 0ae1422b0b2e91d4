#include "cli/outcome/fresh_ad.h"

#include "base/job.h"
#include "base/text.h"
#include "classad/eval.h"

/* By name rather than by a short prefix, since users' own attributes may be called NumSamples or LastName. */
static const char dropped_names[] =
    "BytesRecvd BytesSent CheckpointNumber ClusterId CompletionDate DiskUsage_RAW EnteredCurrentStatus "
    "ExecutableSize_RAW ExitCode ExitReason ExitSignal FirstJobMatchDate GlobalJobId ImageSize_RAW "
    "InitialWaitDuration JobCoreDumped JobLastCheckpointTime JobLastStartDate JobMaterializeDate "
    "JobMaterializeNextProcId JobMaterializePaused JobRunCount JobStartDate LastJobStatus LastMatchTime "
    "LastRemoteHost LastRemoteWallClockTime LastVacateTime NumHolds NumHoldsByReason NumInputTransferStarts "
    "NumJobMatches NumOutputTransferStarts NumShadowStarts NumVacates NumVacatesByReason Owner OwnerUid "
    "ProcId "
    "QDate ReleaseReason RemoteHost RemoteSlotID RemoveReason RequeueReason ResidentSetSize "
    "ResidentSetSize_RAW ScratchDirFileCount ShadowBday SuspendedByUser TotalSubmitProcs TransferInFinished "
    "TransferInStarted TransferInputFileCounts TransferInputStats TransferOutFinished TransferOutStarted "
    "TransferOutputStats TransferQueued TransferringInput TransferringOutput UncommittedSuspensionTime User "
    "ActivationDuration ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration";

static const char *const dropped_prefixes[] = {"MATCH_",      "MachineAttr",    "LastMatchName",
                                               "HoldReason",  "LastHoldReason", "VacateReason",
                                               "FailedStart", "JobCurrent",     "LastRejMatch"};

static const char zeroed_counts[] =
    "CommittedSlotTime CommittedSuspensionTime CommittedTime CumulativeSlotTime CumulativeSuspensionTime "
    "CurrentHosts ExitStatus LastSuspensionTime NumCkpts NumJobCompletions NumJobStarts NumRestarts "
    "NumSystemHolds TotalSuspensions";
static const char zeroed_seconds[] =
    "CumulativeRemoteSysCpu CumulativeRemoteUserCpu RemoteSysCpu RemoteUserCpu RemoteWallClockTime";

/* What a machine gave of a resource, and what the job used. RequestDisk is usually DiskUsage, which stays. */
static void drop_resource(struct classad *fresh, const char *resource)
{
    static const char *const forms[][2] = {{"", "Provisioned"}, {"Assigned", ""}, {"", "Usage"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        AUTO_FREE char *name = xasprintf("%s%s%s", forms[i][0], resource, forms[i][1]);
        if (!text_equal_nocase(name, "DiskUsage") && attr_of(name))
            classad_inherit(fresh, attr_of(name));
    }
}

struct job_traces job_traces_list(void)
{
    struct job_traces traces = {0};
    attr_set_add_list(&traces.dropped, dropped_names);
    attr_set_add_list(&traces.counts, zeroed_counts);
    attr_set_add_list(&traces.seconds, zeroed_seconds);
    return traces;
}

void job_traces_release(struct job_traces *traces)
{
    attr_set_release(&traces->dropped);
    attr_set_release(&traces->counts);
    attr_set_release(&traces->seconds);
}

struct classad *fresh_ad_of(const struct classad *job, const struct job_traces *traces)
{
    struct classad *fresh = classad_flat_copy(job);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(job, &at));) {
        bool is_dropped = attr_set_contains(&traces->dropped, attr);
        for (size_t i = 0; i < COUNT_OF(dropped_prefixes); i++)
            is_dropped |= text_after(attr_name(attr), dropped_prefixes[i]) != NULL;
        const char *resource = text_after_nocase(attr_name(attr), "Request");
        if (is_dropped)
            classad_inherit(fresh, attr);
        else if (attr_set_contains(&traces->counts, attr))
            classad_set_int(fresh, attr, 0);
        else if (attr_set_contains(&traces->seconds, attr))
            classad_set_real(fresh, attr, 0);
        else if (resource)
            drop_resource(fresh, resource);
    }
    drop_resource(fresh, "GPUs"); /* which a slot states even if none was requested */
    classad_set_int(fresh, ATTR("JobStatus"), JOB_IDLE);
    classad_set_bool(fresh, ATTR("ExitBySignal"), false);
    return fresh;
}

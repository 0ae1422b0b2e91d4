/* job.c: whether a queued job can be carried, and what must change in its ad. */
#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "classad/codec.h"
#include "classad/eval.h"
#include "classad/references.h"
#include "import/jobs.h"
#include "protocol/message.h"
#include "submit/built_ad.h"
#include "transfer/layout.h"

/* As for a submission: a job must fit in one message, with room to grow. */
enum {
    MOST_BYTES = MESSAGE_MAX_BYTES / 4
};

/* What told of the old pool's claims and daemons, secrets included. */
static void forget_old_pool(struct classad *ad)
{
    const attr_id stale[] = {ATTR("RemoteHost"),
                             ATTR("RemoteSlotID"),
                             ATTR("RemotePool"),
                             ATTR("StartdIpAddr"),
                             ATTR("StartdPrincipal"),
                             ATTR("ShadowBday"),
                             ATTR("PublicClaimId"),
                             ATTR("ClaimId"),
                             ATTR("ClaimIds"),
                             ATTR("Capability"),
                             ATTR("TransferKey"),
                             ATTR("TransferSocket"),
                             ATTR("TransferQueued"),
                             ATTR("TransferringInput"),
                             ATTR("TransferringOutput"),
                             ATTR("AutoClusterId"),
                             ATTR("AutoClusterAttrs"),
                             ATTR("LastRejMatchTime"),
                             ATTR("LastRejMatchReason"),
                             ATTR("DAG_Address"),
                             ATTR("OwnerUid"),
                             ATTR("Owner"),
                             ATTR("ProcId"),
                             ATTR("ClusterId"),
                             ATTR("LastRejMatchNegotiator")};
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        classad_inherit(ad, stale[i]);
}

/* What HTCondor's condor_submit adds by itself. Our slots have these wherever they apply. */
static bool is_usual(const char *name)
{
    static const char *const usual[] = {"Arch",
                                        "OpSys",
                                        "Disk",
                                        "Memory",
                                        "Cpus",
                                        "GPUs",
                                        "AvailableGPUs",
                                        "CondorVersion",
                                        "FileSystemDomain",
                                        "HasFileTransfer",
                                        "HasFileTransferPluginMethods",
                                        "HasJobTransferPlugins",
                                        "HasPerFileEncryption",
                                        "HasSelfCheckpointTransfers",
                                        "HasJobDeferral",
                                        "HasContainer",
                                        "HasSIF",
                                        "HasSandboxImage",
                                        "HasDocker",
                                        "HasDockerURL",
                                        "Machine",
                                        "Name",
                                        "CurrentTime",
                                        "DeferralTime"};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (text_equal_nocase(name, usual[i]))
            return true;
    return false;
}

static void note_needs(struct import *import, struct job_id id, const struct classad *ad)
{
    AUTO_REFERENCES struct references reads = {0}, of_gpus = {0};
    references_of_attr(&reads, ATTR("Requirements"), ad);
    references_of_attr(&of_gpus, ATTR("RequireGPUs"), ad);
    VEC_FOREACH (attr, &reads.target)
        if (!is_usual(attr_name(*attr)) && !attr_set_contains(&of_gpus.target, *attr))
            findings_add_job(&import->notes, id, "see that machines have %s, which Requirements name",
                             attr_name(*attr));
}

static void make_log_absolute(struct classad *ad)
{
    const char *log = classad_get_string(ad, ATTR("UserLog"), "");
    if (!*log || *log == '/')
        return;
    AUTO_FREE char *path = path_join(classad_get_string(ad, ATTR("Iwd"), "/"), log);
    classad_set_string(ad, ATTR("UserLog"), path);
}

static size_t size_of(const struct classad *ad)
{
    AUTO_BUFFER struct buffer encoded = {0};
    classad_encode(ad, &encoded);
    return encoded.size;
}

void import_begin_cluster(struct old_cluster *cluster)
{
    struct classad *ad = cluster->ad;
    forget_old_pool(ad);
    classad_inherit(ad, ATTR("JobMaterializeDate"));
    classad_set_string(ad, ATTR("MyType"), "Job");
    classad_set_int(ad, ATTR("ClusterId"), cluster->id);
    classad_set_string(ad, ATTR("Owner"), cluster->owner->name);
    if (cluster->import->pool_switches_users)
        classad_set_int(ad, ATTR("OwnerUid"), cluster->owner->uid);
    make_log_absolute(ad);
    cluster->bytes = size_of(ad);
    struct error why;
    if (!built_ad_adopt(ad, ad, &why))
        cluster->refusal = xstrdup(why.text);
    AUTO_FREE char *folder = import_cluster_folder(cluster);
    AUTO_FREE char *executable = xasprintf("%s/cluster%d.ickpt.subproc0", folder, cluster->id);
    if (access(executable, F_OK) == 0)
        cluster->executable = TAKE(executable);
}

static bool lacks_folder(const struct old_cluster *cluster, int32_t proc)
{
    AUTO_FREE char *folder = import_job_folder(cluster, proc);
    return access(folder, F_OK) < 0 && errno == ENOENT;
}

/* As the nodes of a spooled DAG do. */
static bool uses_old_spool(const struct classad *job)
{
    const attr_id paths[] = {ATTR("Iwd"), ATTR("UserLog"), ATTR("DAGManNodesLog")};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (strstr(classad_get_string(job, paths[i], ""), ".subproc0"))
            return true;
    return false;
}

/* NULL if the job can be carried. */
static const char *obstacle(const struct old_cluster *cluster, int32_t proc, const struct classad *job)
{
    int64_t universe = classad_get_int(job, ATTR("JobUniverse"), 0);
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (cluster->owner->obstacle)
        return cluster->owner->obstacle;
    if (status < JOB_IDLE || status >= JOB_STATUS_END)
        return "JobStatus is not valid";
    if (universe != UNIVERSE_VANILLA && !universe_is_local(universe))
        return "the universe is not supported";
    if (cluster->bytes + size_of(job) > MOST_BYTES)
        return "the attributes take more than 4 MiB";
    if (status == JOB_HELD && classad_get_int(job, ATTR("HoldReasonCode"), 0) == HOLD_SPOOLING_INPUT)
        return "the input was still being spooled";
    if (!layout_is_spooled(job))
        return uses_old_spool(job) ? "the working directory or a log is in HTCondor's spool" : NULL;
    if (universe == UNIVERSE_SCHEDULER && classad_has(job, ATTR("OtherJobRemoveRequirements")))
        return "a DAG that was spooled works in HTCondor's spool";
    return status != JOB_REMOVED && status != JOB_COMPLETED && lacks_folder(cluster, proc)
               ? "the spooled files are missing"
               : NULL;
}

static void set_status(struct classad *job, enum job_status status)
{
    classad_copy_attr(job, ATTR("LastJobStatus"), job, ATTR("JobStatus"));
    classad_set_int(job, ATTR("JobStatus"), status);
    classad_set_int(job, ATTR("EnteredCurrentStatus"), clock_wall_seconds());
}

static bool has_logged_end(const struct classad *job)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    return status == JOB_COMPLETED ||
           (status == JOB_REMOVED && classad_has(job, ATTR("JobFinishedHookDone")));
}

/* Ends what HTCondor had under way. Returns the event that it had yet to log, or EVENT_SUBMIT for none. */
static struct log_event conclude(struct import *import, struct job_id id, struct classad *job)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (status == JOB_REMOVED && !has_logged_end(job))
        return (struct log_event){.type = EVENT_ABORTED, .reason = "removed under HTCondor"};
    if (status != JOB_RUNNING && status != JOB_SUSPENDED && status != JOB_TRANSFERRING_OUTPUT)
        return (struct log_event){.type = EVENT_SUBMIT};
    classad_set_int(job, ATTR("CurrentHosts"), 0);
    classad_copy_attr(job, ATTR("LastRemoteHost"), job, ATTR("RemoteHost"));
    if (classad_get_bool(job, ATTR("TerminationPending"), false)) { /* its results are in place */
        set_status(job, JOB_COMPLETED);
        return (struct log_event){.type = EVENT_TERMINATED};
    }
    set_status(job, JOB_IDLE);
    findings_add_job(&import->notes, id,
                     "was running, and starts again: see that HTCondor's machines have stopped");
    return (struct log_event){.type = EVENT_EVICTED, .reason = "moved from HTCondor"};
}

static bool is_to_come(const struct classad *job)
{
    return classad_has(classad_parent(job), ATTR("JobMaterializeLimit")) &&
           !classad_has(job, ATTR("JobMaterializeDate"));
}

/* So that whoever follows the log of what stays behind does not wait for ever. */
static void close_log(const struct old_cluster *cluster, struct log_event event)
{
    if (!cluster->owner->obstacle && !layout_is_spooled(event.ad) && !uses_old_spool(event.ad))
        writer_add_event(cluster->writer, event);
}

static void leave_behind(const struct old_cluster *cluster, struct job_id id, struct classad *job,
                         const char *why)
{
    findings_add_job(&cluster->import->losses, id, "%s", why);
    if (has_logged_end(job) || is_to_come(job))
        return;
    forget_old_pool(job);
    make_log_absolute(job);
    AUTO_FREE char *reason = xasprintf("Left behind by kuntur import: %s", why);
    close_log(cluster, (struct log_event){.type = EVENT_ABORTED, .job = id, .ad = job, .reason = reason});
}

void import_end_cluster(struct old_cluster *cluster)
{
    if (!cluster->is_stored && classad_has(cluster->ad, ATTR("JobMaterializeLimit")))
        close_log(cluster, (struct log_event){
                               .type = EVENT_CLUSTER_REMOVE, .job = {cluster->id, -1}, .ad = cluster->ad});
    free(cluster->refusal);
    free(cluster->executable);
    free(cluster->staged_executable);
}

/* As by condor_hold, so that no policy releases it. */
static void hold(const struct old_cluster *cluster, struct job_id id, struct classad *job, const char *why)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (status != JOB_IDLE && status != JOB_HELD)
        return;
    AUTO_FREE char *reason = xasprintf("Held by kuntur import: %s", why);
    findings_add_job(&cluster->import->losses, id, "held, because %s", why);
    set_status(job, JOB_HELD);
    classad_set_string(job, ATTR("HoldReason"), reason);
    classad_set_int(job, ATTR("HoldReasonCode"), HOLD_USER_REQUEST);
    classad_set_int(job, ATTR("HoldReasonSubCode"), 0);
    if (status == JOB_IDLE && !is_to_come(job))
        writer_add_event(cluster->writer,
                         (struct log_event){.type = EVENT_HELD, .job = id, .ad = job, .reason = reason});
}

static void count(struct old_cluster *cluster, struct job_id id, const struct classad *job)
{
    struct import *import = cluster->import;
    *(is_to_come(job) ? &import->to_come : &import->jobs) += 1;
    if (classad_overrides(job, ATTR("Requirements")))
        note_needs(import, id, job);
    if (cluster->is_stored)
        return;
    cluster->is_stored = true;
    note_needs(import, (struct job_id){id.cluster, -1}, cluster->ad);
    writer_add_cluster(cluster->writer, cluster->id, cluster->ad);
}

bool import_job(struct old_cluster *cluster, int32_t proc, struct classad *job, struct error *err)
{
    struct job_id id = {cluster->id, proc};
    classad_set_parent(job, cluster->ad);
    const char *why = obstacle(cluster, proc, job);
    if (why) {
        leave_behind(cluster, id, job, why);
        return true;
    }
    struct log_event event = conclude(cluster->import, id, job);
    forget_old_pool(job);
    classad_set_int(job, ATTR("ProcId"), proc);
    if (!import_files(cluster, proc, job, err))
        return false;
    make_log_absolute(job);
    cluster->import->dags += import_dag_job(cluster, id, job);
    event.job = id;
    event.ad = job;
    if (event.type != EVENT_SUBMIT)
        writer_add_event(cluster->writer, event);
    struct error refusal;
    if (!built_ad_adopt(job, cluster->ad, &refusal))
        hold(cluster, id, job, refusal.text);
    else if (cluster->refusal)
        hold(cluster, id, job, cluster->refusal);
    count(cluster, id, job);
    return writer_add_job(cluster->writer, id, job, err);
}

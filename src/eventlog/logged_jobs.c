#include "eventlog/logged_jobs.h"

#include "base/clock.h"
#include "classad/eval.h"
#include "eventlog/details.h"

void logged_jobs_release(struct logged_jobs *jobs)
{
    VEC_FOREACH (ad, &jobs->ads)
        classad_unref(*ad);
    VEC_RELEASE(&jobs->ads);
    intmap_release(&jobs->by_id);
}

/* A log outlives its pool, so an id that is submitted again is another job. */
static struct classad *job_of(struct logged_jobs *jobs, const struct log_record *record, int64_t when)
{
    struct classad *ad = intmap_get(&jobs->by_id, job_id_key(record->job));
    if (ad && record->type != EVENT_SUBMIT)
        return ad;
    ad = classad_new(jobs->common);
    classad_set_int(ad, ATTR("ClusterId"), record->job.cluster);
    classad_set_int(ad, ATTR("ProcId"), record->job.proc);
    classad_set_int(ad, ATTR("QDate"), when);
    classad_set_int(ad, ATTR("JobStatus"), JOB_IDLE);
    classad_set_int(ad, ATTR("ImageSize"), 0);
    classad_set_int(ad, ATTR("NumJobStarts"), 0);
    VEC_PUSH(&jobs->ads, ad);
    (void)intmap_put(&jobs->by_id, job_id_key(record->job), ad);
    return ad;
}

static void add_to(struct classad *ad, attr_id attr, int64_t amount)
{
    classad_set_real(ad, attr, classad_get_real(ad, attr, 0) + (double)amount);
}

static void take_text(struct classad *ad, attr_id attr, const struct log_record *record, const char *label)
{
    AUTO_FREE char *text = log_record_text(record, label);
    if (text)
        classad_set_string(ad, attr, text);
}

static bool take_number(struct classad *ad, attr_id attr, const struct log_record *record, const char *label)
{
    int64_t number = 0;
    bool found = log_record_number(record, label, &number);
    if (found)
        classad_set_int(ad, attr, number);
    return found;
}

static void take_count(struct classad *ad, attr_id attr, const struct log_record *record, const char *label)
{
    int64_t count = 0;
    if (log_record_count(record, label, &count))
        classad_set_int(ad, attr, count);
}

static void end_run(struct classad *ad, const struct log_record *record, int64_t when)
{
    int64_t seconds = when - classad_get_int(ad, ATTR("JobCurrentStartDate"), when);
    struct cpu_seconds usage = log_record_run_usage(record);
    add_to(ad, ATTR("RemoteWallClockTime"), seconds);
    add_to(ad, ATTR("RemoteUserCpu"), usage.user);
    add_to(ad, ATTR("RemoteSysCpu"), usage.system);
    classad_set_real(ad, ATTR("LastRemoteWallClockTime"), (double)seconds);
    (void)classad_copy_attr(ad, ATTR("LastRemoteHost"), ad, ATTR("RemoteHost"));
    (void)classad_delete(ad, ATTR("RemoteHost"));
}

static bool is_on_machine(int64_t status)
{
    return status == JOB_RUNNING || status == JOB_SUSPENDED;
}

static void change_status(struct classad *ad, const struct log_record *record, int64_t when)
{
    int64_t old = classad_get_int(ad, ATTR("JobStatus"), 0), status = log_record_status(record);
    if (!status)
        return;
    if (is_on_machine(old) && !is_on_machine(status))
        end_run(ad, record, when);
    classad_set_int(ad, ATTR("LastJobStatus"), old);
    classad_set_int(ad, ATTR("JobStatus"), status);
    classad_set_int(ad, ATTR("EnteredCurrentStatus"), when);
}

static void take_details(struct classad *ad, const struct log_record *record, int64_t when)
{
    switch (record->type) {
    case EVENT_SUBMIT:
        take_text(ad, ATTR("SubmitHost"), record, "from host: ");
        take_text(ad, ATTR("DAGNodeName"), record, "    DAG Node: ");
        break;
    case EVENT_EXECUTE:
        classad_set_int(ad, ATTR("JobCurrentStartDate"), when);
        classad_set_int(ad, ATTR("NumJobStarts"), classad_get_int(ad, ATTR("NumJobStarts"), 0) + 1);
        take_text(ad, ATTR("StartdIpAddr"), record, "on host: ");
        take_text(ad, ATTR("RemoteHost"), record, "on host: ");
        take_text(ad, ATTR("RemoteHost"), record, "\tSlotName: ");
        break;
    case EVENT_IMAGE_SIZE:
        (void)take_number(ad, ATTR("ImageSize"), record, "updated: ");
        take_count(ad, ATTR("MemoryUsage"), record, "MemoryUsage of job");
        take_count(ad, ATTR("ResidentSetSize"), record, "ResidentSetSize of job");
        break;
    case EVENT_TERMINATED:
        classad_set_int(ad, ATTR("CompletionDate"), when);
        classad_set_bool(ad, ATTR("ExitBySignal"), take_number(ad, ATTR("ExitSignal"), record, "(signal "));
        (void)take_number(ad, ATTR("ExitCode"), record, "(return value ");
        take_count(ad, ATTR("BytesSent"), record, "Total Bytes Sent");
        take_count(ad, ATTR("BytesRecvd"), record, "Total Bytes Received");
        break;
    case EVENT_HELD:
        take_text(ad, ATTR("HoldReason"), record, "\n\t");
        (void)take_number(ad, ATTR("HoldReasonCode"), record, "\n\tCode ");
        (void)take_number(ad, ATTR("HoldReasonSubCode"), record, " Subcode ");
        break;
    case EVENT_RELEASED:
        take_text(ad, ATTR("ReleaseReason"), record, "\n\t");
        (void)classad_delete(ad, ATTR("HoldReason"));
        (void)classad_delete(ad, ATTR("HoldReasonCode"));
        (void)classad_delete(ad, ATTR("HoldReasonSubCode"));
        break;
    case EVENT_ABORTED:
        take_text(ad, ATTR("RemoveReason"), record, "\n\t");
        break;
    default:
        break;
    }
}

void logged_jobs_note(const struct log_record *record, void *context)
{
    int64_t when = 0;
    if (record->job.proc < 0 || record->type == EVENT_CLUSTER_SUBMIT ||
        record->type == EVENT_CLUSTER_REMOVE || !log_record_time(record, clock_wall_seconds(), &when))
        return;
    struct classad *ad = job_of(context, record, when);
    change_status(ad, record, when);
    take_details(ad, record, when);
}

#include "web/job_facts.h"

#include <math.h>

#include "base/clock.h"
#include "classad/eval.h"
#include "client/pool_ads.h"
#include "client/workflow.h"

static int64_t status_of(const struct classad *job)
{
    return classad_get_int(job, ATTR("JobStatus"), JOB_IDLE);
}

const char *job_status_word(const struct classad *job)
{
    switch (status_of(job)) {
    case JOB_RUNNING:
    case JOB_TRANSFERRING_OUTPUT:
        return "running";
    case JOB_SUSPENDED:
        return "suspended";
    case JOB_HELD:
        return "held";
    case JOB_REMOVED:
        return "removed";
    case JOB_COMPLETED:
        return job_has_failed(job) ? "failed" : "completed";
    default:
        return "idle";
    }
}

bool job_is_on_machine(const struct classad *job)
{
    int64_t status = status_of(job);
    return status == JOB_RUNNING || status == JOB_TRANSFERRING_OUTPUT || status == JOB_SUSPENDED;
}

static void put_whole(json_t *object, const char *name, const struct classad *job, attr_id attr)
{
    int64_t number = classad_get_int(job, attr, INT64_MIN);
    if (number != INT64_MIN)
        put_int(object, name, number);
}

static void describe_course(const struct classad *job, json_t *object)
{
    put_int(object, "submitted_at", classad_get_int(job, ATTR("QDate"), 0));
    put_whole(object, "started_at", job, ATTR("JobCurrentStartDate"));
    put_whole(object, "status_since", job, ATTR("EnteredCurrentStatus"));
    if (job_has_ended(job))
        put_whole(object, "ended_at", job, ATTR("EnteredCurrentStatus"));
    double now = (double)clock_wall_seconds(),
           started = classad_get_real(job, ATTR("JobCurrentStartDate"), now);
    put_number(object, "run_seconds",
               classad_get_real(job, ATTR("RemoteWallClockTime"), 0) +
                   (job_is_on_machine(job) ? fmax(now - started, 0) : 0));
    put_int(object, "starts", classad_get_int(job, ATTR("NumJobStarts"), 0));
    const char *slot =
        classad_get_string(job, ATTR("RemoteHost"), classad_get_string(job, ATTR("LastRemoteHost"), ""));
    put_text(object, "machine", machine_in_name(slot));
    if (status_of(job) == JOB_HELD)
        put_text(object, "hold_reason", classad_get_string(job, ATTR("HoldReason"), NULL));
    if (status_of(job) == JOB_COMPLETED && classad_get_bool(job, ATTR("ExitBySignal"), false))
        put_whole(object, "exit_signal", job, ATTR("ExitSignal"));
    else if (status_of(job) == JOB_COMPLETED)
        put_whole(object, "exit_code", job, ATTR("ExitCode"));
}

static void describe_resources(const struct classad *job, json_t *object)
{
    put_number(object, "request_cpus", classad_get_real(job, ATTR("RequestCpus"), NAN));
    put_number(object, "request_memory_mb", classad_get_real(job, ATTR("RequestMemory"), NAN));
    put_number(object, "request_disk_mb", classad_get_real(job, ATTR("RequestDisk"), NAN) / 1024);
    put_number(object, "request_gpus", classad_get_real(job, ATTR("RequestGPUs"), NAN));
    if (!classad_has(job, ATTR("JobCurrentStartDate")))
        return;
    put_number(object, "cpu_seconds",
               classad_get_real(job, ATTR("RemoteUserCpu"), 0) +
                   classad_get_real(job, ATTR("RemoteSysCpu"), 0));
    put_number(object, "memory_mb", classad_get_real(job, ATTR("MemoryUsage"), NAN));
    put_number(object, "disk_mb", classad_get_real(job, ATTR("DiskUsage"), NAN) / 1024);
}

void job_describe(const struct classad *job, json_t *object)
{
    AUTO_FREE char *dag_file = job_dag_file(job);
    json_object_set_new(object, "id", json_sprintf(JOB_ID_FORMAT, JOB_ID_ARGS(job_id_of(job))));
    put_text(object, "owner", classad_get_string(job, ATTR("Owner"), NULL));
    put_text(object, "status", job_status_word(job));
    json_object_set_new(object, "command", json_of_text(classad_get_string(job, ATTR("Cmd"), "")));
    put_text(object, "arguments", job_arguments(job));
    put_text(object, "batch_name", classad_get_string(job, ATTR("JobBatchName"), NULL));
    describe_course(job, object);
    describe_resources(job, object);
    put_bool(object, "is_dag", dag_file);
    put_whole(object, "dag", job, ATTR("DAGManJobId"));
    put_text(object, "dag_node", classad_get_string(job, ATTR("DAGNodeName"), NULL));
}

struct classad *job_fetch(struct call *call, bool *is_queued, struct error *err)
{
    struct job_id id = {0};
    struct channel *access = call_job_id(call, &id, err) ? call_channel(call, ROLE_ACCESS, err) : NULL;
    struct found_job found;
    id.proc = MAX(id.proc, 0);
    if (!access || !client_find_job(access, id, NULL, &found, err))
        return NULL;
    if (!found.ad)
        error_fill(err, ERROR_NOT_FOUND, "there is no job " JOB_ID_FORMAT " in the queue or in history",
                   JOB_ID_ARGS(id));
    if (is_queued)
        *is_queued = found.is_queued;
    return found.ad;
}

#include "web/job_facts.h"

#include <math.h>

#include "base/clock.h"
#include "classad/eval.h"

struct job_id job_id_of(const struct classad *job)
{
    return (struct job_id){(int32_t)classad_get_int(job, ATTR("ClusterId"), 0),
                           (int32_t)classad_get_int(job, ATTR("ProcId"), 0)};
}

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

static bool runs_dag(const struct classad *job, const char *arguments)
{
    return classad_get_int(job, ATTR("JobUniverse"), 0) == UNIVERSE_SCHEDULER &&
           (text_after_nocase(arguments, "-dag ") || strcasestr(arguments, " -dag "));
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
    put_text(object, "machine", strchr(slot, '@') ? strchr(slot, '@') + 1 : slot);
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
    const char *arguments =
        classad_get_string(job, ATTR("Arguments"), classad_get_string(job, ATTR("Args"), ""));
    json_object_set_new(object, "id", json_sprintf(JOB_ID_FORMAT, JOB_ID_ARGS(job_id_of(job))));
    put_text(object, "owner", classad_get_string(job, ATTR("Owner"), NULL));
    put_text(object, "status", job_status_word(job));
    json_object_set_new(object, "command",
                        json_of_bytes(bytes_of_text(classad_get_string(job, ATTR("Cmd"), ""))));
    put_text(object, "arguments", arguments);
    put_text(object, "batch_name", classad_get_string(job, ATTR("JobBatchName"), NULL));
    describe_course(job, object);
    describe_resources(job, object);
    put_bool(object, "is_dag", runs_dag(job, arguments));
    put_whole(object, "dag", job, ATTR("DAGManJobId"));
    put_text(object, "dag_node", classad_get_string(job, ATTR("DAGNodeName"), NULL));
}

static bool keep(struct classad *ad, void *context)
{
    struct classad **kept = context;
    if (!*kept)
        *kept = classad_flat_copy(ad);
    return true;
}

struct classad *job_fetch(struct call *call, bool *is_queued, struct error *err)
{
    struct job_id id;
    struct channel *access = call_job_id(call, &id, err) ? call_channel(call, ROLE_ACCESS, err) : NULL;
    if (!access)
        return NULL;
    AUTO_FREE char *target = xasprintf(JOB_ID_FORMAT, id.cluster, MAX(id.proc, 0));
    AUTO_AD struct classad *job = NULL;
    for (uint64_t source = QUERY_QUEUE; source <= QUERY_HISTORY && !job; source++) {
        const struct msg_query query = {.source = source, .targets = target, .limit = 1};
        if (!client_query(access, &query, keep, &job, NULL, err))
            return NULL;
        if (is_queued)
            *is_queued = source == QUERY_QUEUE;
    }
    if (!job)
        error_fill(err, ERROR_NOT_FOUND, "there is no job %s in the queue or in history", target);
    return TAKE(job);
}

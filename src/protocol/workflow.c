#include "protocol/workflow.h"

#include "classad/eval.h"

static void pack_job(struct buffer *out, struct job_id job)
{
    pack_int(out, job.cluster);
    pack_int(out, job.proc);
}

static struct job_id unpack_job(struct unpacker *in)
{
    int32_t cluster = (int32_t)unpack_int(in);
    return (struct job_id){cluster, (int32_t)unpack_int(in)};
}

struct job_end job_end_of(struct job_id job, const struct classad *ad)
{
    bool by_signal = classad_get_bool(ad, ATTR("ExitBySignal"), false);
    int64_t value = classad_get_int(ad, by_signal ? ATTR("ExitSignal") : ATTR("ExitCode"), 0) & INT32_MAX;
    return (struct job_end){job, classad_get_int(ad, ATTR("JobStatus"), 0) != JOB_COMPLETED,
                            (int32_t)(by_signal ? -value : value)};
}

void job_end_pack_record(struct buffer *out, struct job_end end)
{
    AUTO_BUFFER struct buffer fields = {0};
    pack_job(&fields, end.job);
    pack_uint(&fields, end.was_removed);
    pack_int(&fields, end.value);
    pack_uint(out, RECORD_JOB_ENDED);
    pack_bytes(out, buffer_bytes(&fields));
}

struct job_end job_end_unpack(struct unpacker *in)
{
    struct job_end end = {.job = unpack_job(in)};
    end.was_removed = unpack_uint(in);
    end.value = (int32_t)unpack_int(in);
    return end;
}

void job_change_pack(struct buffer *out, struct job_change change)
{
    pack_job(out, change.job);
    pack_uint(out, change.status);
    pack_uint(out, change.has_provisioned);
}

struct job_change job_change_unpack(struct unpacker *in)
{
    struct job_change change = {.job = unpack_job(in)};
    change.status = (enum job_status)(unpack_uint(in) % JOB_STATUS_END);
    change.has_provisioned = unpack_uint(in);
    return change;
}

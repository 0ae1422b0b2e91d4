/* spool.c: passes a client's input on to its owner's agent as it arrives. No file is opened here. */
#include "client/spool.h"

#include <sys/stat.h>

#include "classad/eval.h"
#include "gateway/commands.h"
#include "gateway/files/steps.h"
#include "transfer/name.h"
#include "transfer/plan.h"

enum {
    MOST_JOBS = 1000000
};

struct job_ids {
    struct job_id *items;
    size_t count, capacity;
};

/* After trouble the rest of a job's files are read and dropped, since only then does a client listen. */
struct upload {
    struct cedar *stream;
    struct channel *access;
    struct spool_link *link;
    struct strings executables;
    struct buffer name, block;
    bool has_trouble;
    struct error trouble;
};

static void upload_release(struct upload *upload)
{
    spool_link_close(upload->link);
    strings_release(&upload->executables);
    buffer_release(&upload->name);
    buffer_release(&upload->block);
}

static void pass_on(struct upload *upload, const struct message *part)
{
    upload->has_trouble = upload->has_trouble || !spool_link_send_part(upload->link, part, &upload->trouble);
}

static bool take_file(struct upload *upload, mode_t mode, struct error *err)
{
    struct cedar *stream = upload->stream;
    const char *name = buffer_text(&upload->name);
    int64_t size = cedar_get_int(stream);
    if (!cedar_finish(stream, err))
        return false;
    if (size < 0)
        return error_set(err, ERROR_INVALID, "the size of '%.200s' is negative", name);
    mode |= strings_contain(&upload->executables, name) ? 0555 : 0;
    pass_on(upload, MSG(transfer_file, .name = name, .mode = mode, .size = size));
    if (!size)
        (void)cedar_get_int(stream);
    while (size) {
        buffer_truncate(&upload->block, 0);
        size_t got = cedar_get_bytes(stream, (size_t)MIN(size, BLOCK_BYTES), &upload->block);
        if (got)
            pass_on(upload, MSG(transfer_data, .bytes = buffer_bytes(&upload->block)));
        else if (!cedar_finish(stream, err))
            return false;
        size -= (int64_t)got;
    }
    return cedar_finish(stream, err);
}

static bool take_entry(struct upload *upload, int64_t kind, bool is_first, struct error *err)
{
    struct cedar *stream = upload->stream;
    if (kind != ENTRY_FILE && kind != ENTRY_ENCRYPTED_FILE && kind != ENTRY_DIRECTORY)
        return error_set(
            err, ERROR_UNSUPPORTED,
            "only files and directories can be spooled, encrypted, and not entries of kind %lld; "
            "to spool a proxy, set DELEGATE_JOB_GSI_CREDENTIALS = false for the client",
            (long long)kind);
    buffer_truncate(&upload->name, 0);
    const char *name = cedar_get_text(stream, &upload->name);
    if (!cedar_finish(stream, err) || (is_first && !steps_exchange_leave(stream, false, err)))
        return false;
    upload->has_trouble = upload->has_trouble || !name_check(name, &upload->trouble);
    mode_t mode = (mode_t)(cedar_get_int(stream) & ACCESSPERMS);
    if (!cedar_finish(stream, err))
        return false;
    if (kind != ENTRY_DIRECTORY)
        return take_file(upload, mode, err);
    pass_on(upload, MSG(transfer_directory, .name = name, .mode = mode));
    return true;
}

static bool note_executables(struct classad *job, void *executables)
{
    CLEANUP(plan_free) struct plan *plan = plan_input(job);
    VEC_FOREACH (item, &plan->items)
        if (item->kind == ITEM_EXECUTABLE)
            strings_add(executables, item->name);
    return true;
}

static bool begin_job(struct upload *upload, struct job_id id, int64_t bytes, struct error *err)
{
    AUTO_FREE char *target = xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(id));
    const struct msg_query query = {.source = QUERY_QUEUE, .targets = target};
    strings_release(&upload->executables);
    return client_query(upload->access, &query, note_executables, &upload->executables, NULL, err) &&
           spool_link_begin_input(upload->link, id, bytes, err);
}

static bool take_job(struct upload *upload, struct job_id id, struct error *err)
{
    struct cedar *stream = upload->stream;
    (void)cedar_get_int(stream);
    AUTO_AD struct classad *announced = cedar_get_ad(stream);
    if (!cedar_finish(stream, err))
        return false;
    int64_t bytes = MAX(classad_get_int(announced, ATTR("SandboxSize"), 0), 0);
    upload->has_trouble = upload->has_trouble || !begin_job(upload, id, bytes, &upload->trouble);
    for (bool is_first = true;; is_first = false) {
        int64_t kind = cedar_get_int(stream);
        if (!cedar_finish(stream, err))
            return false;
        if (kind == ENTRY_END)
            break;
        if (!take_entry(upload, kind, is_first, err))
            return false;
    }
    if (!steps_take_verdict(stream, err)) {
        (void)steps_send_verdict(stream, NULL, &(struct error){0});
        return false;
    }
    if (!upload->has_trouble && spool_link_end_input(upload->link, id, &upload->trouble))
        return steps_send_verdict(stream, NULL, err);
    (void)steps_send_verdict(stream, &upload->trouble, err);
    *err = upload->trouble;
    return false;
}

static bool read_jobs(struct cedar *stream, struct job_ids *jobs, struct error *err)
{
    AUTO_BUFFER struct buffer version = {0};
    (void)cedar_get_text(stream, &version);
    int64_t count = cedar_get_int(stream);
    if (!cedar_finish(stream, err))
        return false;
    if (count <= 0 || count > MOST_JOBS)
        return error_set(err, ERROR_LIMIT, "from 1 to %d jobs can be spooled at once", MOST_JOBS);
    while (count-- && cedar_check(stream, err)) {
        int64_t cluster = cedar_get_int(stream), proc = cedar_get_int(stream);
        if (MIN(cluster, proc) < 0 || MAX(cluster, proc) > INT32_MAX)
            return error_set(err, ERROR_INVALID, "a job's id is out of range");
        VEC_PUSH(jobs, (struct job_id){(int32_t)cluster, (int32_t)proc});
    }
    return cedar_finish(stream, err);
}

static bool take_jobs(struct call *call, const struct job_ids *jobs, struct error *err)
{
    __attribute__((cleanup(upload_release))) struct upload upload = {.stream = call->stream};
    upload.access = call_channel(call, ROLE_ACCESS, &upload.trouble);
    if (upload.access)
        upload.link =
            spool_link_open(call->config, upload.access, (struct spool_progress){0}, &upload.trouble);
    upload.has_trouble = !upload.link;
    VEC_FOREACH (id, jobs)
        if (!take_job(&upload, *id, err))
            return error_prefix(err, "spooling for job " JOB_ID_FORMAT, JOB_ID_ARGS(*id));
    if (!spool_link_release_jobs(upload.link, err))
        return false;
    cedar_put_int(call->stream, 1);
    return cedar_send(call->stream, err);
}

bool serve_spool(struct call *call, struct error *err)
{
    struct job_ids jobs = {0};
    bool is_spooled = read_jobs(call->stream, &jobs, err) && take_jobs(call, &jobs, err);
    VEC_RELEASE(&jobs);
    return is_spooled;
}

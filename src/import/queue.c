/* queue.c: the queue and the history, which share their clusters. */
#include <errno.h>
#include <glob.h>
#include <pwd.h>

#include "base/file.h"
#include "classad/codec.h"
#include "classad/eval.h"
#include "import/import.h"
#include "store/database.h"
#include "store/store.h"
#include "transfer/layout.h"

enum {
    BATCH_BYTES = 8 << 20
};

struct writer {
    struct import *import;
    struct store *store;
    struct buffer batch, encoded;
    struct intmap clusters, queued;
    int64_t last_cluster;
};

static struct bytes encode(struct writer *writer, const struct classad *ad)
{
    buffer_truncate(&writer->encoded, 0);
    classad_encode(ad, &writer->encoded);
    return buffer_bytes(&writer->encoded);
}

/* Encodes how the job differs from its cluster, whose ad is made from "shared" when it is first met. */
static struct bytes encode_job(struct writer *writer, struct job_id id, const struct classad *job,
                               const struct classad *shared)
{
    struct classad *cluster = intmap_get(&writer->clusters, (uint64_t)id.cluster);
    if (!cluster) {
        cluster = classad_flat_copy(shared);
        classad_copy_attr(cluster, ATTR("Owner"), job, ATTR("Owner"));
        classad_inherit(cluster, ATTR("ProcId"));
        intmap_put(&writer->clusters, (uint64_t)id.cluster, cluster);
        batch_put_cluster(&writer->batch, id.cluster, 0, encode(writer, cluster));
    }
    AUTO_AD struct classad *own = classad_difference(job, cluster);
    return encode(writer, own);
}

static bool flush(struct writer *writer, size_t least, struct error *err)
{
    if (writer->batch.size < least)
        return true;
    bool is_done = store_commit(writer->store, buffer_bytes(&writer->batch), err);
    buffer_truncate(&writer->batch, 0);
    return is_done;
}

/* NULL if the job can be carried. */
static const char *obstacle(const struct classad *job, const struct passwd *owner, bool has_files)
{
    int64_t universe = classad_get_int(job, ATTR("JobUniverse"), 0);
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (!owner)
        return "its owner has no account on this host";
    if (status < JOB_IDLE || status >= JOB_STATUS_END)
        return "it has no valid JobStatus";
    if (universe != UNIVERSE_VANILLA && !universe_is_local(universe))
        return "its universe is not supported";
    if (classad_has(job, ATTR("DAGManJobId")) ||
        text_equal(basename(classad_get_string(job, ATTR("Cmd"), "")), "condor_dagman"))
        return "it is part of a DAG; submit the DAG again";
    if (status == JOB_HELD && classad_get_int(job, ATTR("HoldReasonCode"), 0) == HOLD_SPOOLING_INPUT)
        return "its input was still being spooled";
    return layout_is_spooled(job) && !has_files ? "its spooled files are missing" : NULL;
}

static void forget_old_pool(struct classad *job)
{
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (status == JOB_RUNNING || status == JOB_SUSPENDED || status == JOB_TRANSFERRING_OUTPUT) {
        classad_set_int(job, ATTR("LastJobStatus"), status);
        classad_set_int(job, ATTR("JobStatus"), JOB_IDLE);
        classad_set_int(job, ATTR("CurrentHosts"), 0);
        classad_copy_attr(job, ATTR("LastRemoteHost"), job, ATTR("RemoteHost"));
    }
    AUTO_ATTR_SET struct attr_set stale = {0};
    attr_set_add_list(&stale,
                      "RemoteHost RemoteSlotID RemotePool StartdIpAddr StartdPrincipal ShadowBday "
                      "PublicClaimId TransferringInput TransferringOutput TransferQueued "
                      "JobMaterializeDigestFile JobMaterializeItemsFile JobMaterializeLimit "
                      "JobMaterializeMaxIdle JobMaterializeNextProcId JobMaterializeNextRow "
                      "JobMaterializePaused JobMaterializeDate ClaimId ClaimIds TransferKey OwnerUid");
    VEC_FOREACH (attr, &stale)
        classad_inherit(job, *attr);
}

static bool add_job(struct writer *writer, struct job_id id, const struct classad *own,
                    const struct classad *cluster, struct error *err)
{
    struct import *import = writer->import;
    AUTO_AD struct classad *job = cluster ? classad_flat_copy(cluster) : classad_new(NULL);
    classad_update(job, own);
    classad_set_int(job, ATTR("ClusterId"), id.cluster);
    classad_set_int(job, ATTR("ProcId"), id.proc);
    classad_set_string(job, ATTR("MyType"), "Job");
    const struct passwd *owner = getpwnam(classad_get_string(job, ATTR("Owner"), ""));
    AUTO_FREE char *folder = import_files_folder(import, id);
    bool has_files = access(folder, F_OK) == 0 || errno != ENOENT;
    const char *why = obstacle(job, owner, has_files);
    if (why) {
        IMPORT_LOSE(import, "job " JOB_ID_FORMAT ": %s", JOB_ID_ARGS(id), why);
        return true;
    }
    if (layout_is_spooled(job) && !import_files(import, id, job, owner, err))
        return false;
    if (!layout_is_spooled(job) && has_files &&
        (layout_takes_checkpoints(job) || layout_saves_on_eviction(job)))
        IMPORT_LOSE(import, "the checkpoint of job " JOB_ID_FORMAT ", which starts afresh", JOB_ID_ARGS(id));
    forget_old_pool(job);
    classad_set_int(job, ATTR("OwnerUid"), owner->pw_uid);
    AUTO_AD struct classad *shared = classad_flat_copy(cluster ?: job);
    forget_old_pool(shared);
    struct bytes ad = encode_job(writer, id, job, shared);
    batch_put_job(&writer->batch, id, bytes_of_text(""), ad);
    intmap_put(&writer->queued, job_id_key(id), writer);
    import->jobs++;
    return flush(writer, BATCH_BYTES, err);
}

/* Job 12.3 has the key "12.3", and its cluster "012.-1". Cluster 0 holds counters and users. */
static bool add_jobs(struct writer *writer, const struct ad_log *log, struct error *err)
{
    const char *key = NULL;
    const struct classad *ad = NULL;
    for (size_t at = 0; (ad = strmap_next(&log->ads, &at, &key));) {
        struct job_id id;
        if (text_equal(key, "0.0"))
            writer->last_cluster =
                MAX(writer->last_cluster, MAX(classad_get_int(ad, ATTR("NextClusterNum"), 1), 1) - 1);
        if (*key == '0' && classad_has(ad, ATTR("JobMaterializeDigestFile")))
            IMPORT_LOSE(
                writer->import, "cluster %lld: any jobs from number %lld on, which had yet to join the queue",
                strtoll(key, NULL, 10), (long long)classad_get_int(ad, ATTR("JobMaterializeNextProcId"), 0));
        if (!job_id_parse(key, &id) || id.cluster <= 0 || id.proc < 0)
            continue;
        AUTO_FREE char *cluster_key = xasprintf("0%d.-1", id.cluster);
        writer->last_cluster = MAX(writer->last_cluster, id.cluster);
        if (!add_job(writer, id, ad, strmap_get(&log->ads, cluster_key), err))
            return false;
    }
    return true;
}

static bool add_finished(struct writer *writer, const struct classad *job)
{
    int64_t cluster = classad_get_int(job, ATTR("ClusterId"), 0),
            proc = classad_get_int(job, ATTR("ProcId"), -1);
    if (cluster <= 0 || cluster > INT32_MAX || proc < 0 || proc > INT32_MAX)
        return false;
    struct retired_jobs row = {.first = {(int32_t)cluster, (int32_t)proc},
                               .count = 1,
                               .owner = classad_get_string(job, ATTR("Owner"), ""),
                               .times = {classad_get_int(job, ATTR("EnteredCurrentStatus"), 0),
                                         classad_get_int(job, ATTR("CompletionDate"), HISTORY_NEVER)}};
    if (intmap_get(&writer->queued, job_id_key(row.first)))
        return false;
    row.ads = encode_job(writer, row.first, job, job);
    batch_retire_jobs(&writer->batch, &row);
    writer->last_cluster = MAX(writer->last_cluster, cluster);
    writer->import->finished++;
    return true;
}

/* A record is lines of "Name = value", and then one that begins with stars. */
static bool add_history_file(struct writer *writer, const char *path, struct error *err)
{
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(err, "cannot read '%s'", path);
    AUTO_FREE char *line = NULL;
    AUTO_AD struct classad *job = classad_new(NULL);
    for (size_t capacity = 0, number = 1; getline(&line, &capacity, file) > 0; number++) {
        if (text_after(line, "***")) {
            if (!add_finished(writer, job))
                IMPORT_LOSE(writer->import, "%s, line %zu: a record with no job id, or a queued job's", path,
                            number);
            classad_unref(job);
            job = classad_new(NULL);
            if (!flush(writer, BATCH_BYTES, err))
                return false;
            continue;
        }
        char *value = line, *name = text_trim(strsep(&value, "="));
        attr_id attr = attr_of(name);
        if (*name && !(attr && value && classad_set_parsed(job, attr, text_trim(value), err)))
            IMPORT_LOSE(writer->import, "%s, line %zu: it cannot be read", path, number);
    }
    if (classad_own_count(job))
        IMPORT_LOSE(writer->import, "%s: its last record is unfinished", path);
    return !ferror(file) || error_from_errno(err, "cannot read '%s'", path);
}

/* Rotated files are named by their time, and so sort oldest first. */
static bool add_history(struct writer *writer, struct error *err)
{
    AUTO_BUFFER struct buffer pattern = {0};
    for (const char *c = writer->import->source; *c; c++)
        buffer_printf(&pattern, "%s%c", strchr("*?[]{}\\", *c) ? "\\" : "", *c);
    buffer_add_text(&pattern, "/history{.[0-9]*T[0-9]*[0-9],}");
    glob_t found = {0};
    int result = glob(buffer_text(&pattern), GLOB_BRACE | GLOB_ERR, NULL, &found);
    bool is_done = !result || result == GLOB_NOMATCH ||
                   error_from_errno(err, "cannot list '%s'", writer->import->source);
    for (size_t i = 0; is_done && i < found.gl_pathc; i++)
        is_done = add_history_file(writer, found.gl_pathv[i], err);
    globfree(&found);
    return is_done;
}

bool import_queue(struct import *import, const struct ad_log *log, const char *database, struct error *err)
{
    struct writer writer = {.import = import, .store = store_open(database, err)};
    if (!writer.store)
        return false;
    bool is_done = add_jobs(&writer, log, err) && add_history(&writer, err) && flush(&writer, 1, err);
    store_close(writer.store);
    struct classad *cluster = NULL;
    for (size_t at = 0; (cluster = intmap_next(&writer.clusters, &at));)
        classad_unref(cluster);
    intmap_release(&writer.clusters);
    intmap_release(&writer.queued);
    buffer_release(&writer.batch);
    buffer_release(&writer.encoded);
    CLEANUP(sqlite3_close) sqlite3 *db = is_done ? database_open_for_writing(database, err) : NULL;
    return db && database_set_last_cluster(db, writer.last_cluster, err);
}

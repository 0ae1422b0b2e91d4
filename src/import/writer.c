#include "import/writer.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "classad/codec.h"
#include "classad/eval.h"
#include "store/database.h"
#include "store/store.h"

enum {
    BATCH_BYTES = 8 << 20
};

struct writer {
    struct store *store;
    sqlite3 *db; /* a second connection, for what a store does not do */
    sqlite3_stmt *cluster_query;
    struct buffer batch, encoded;
    struct strings event_texts; /* which the batch borrows */
    uint64_t events;
    struct intmap clusters, queued; /* the values mean nothing */
    struct intmap cluster_ads;      /* those that history has needed in this batch */
    int64_t last_cluster;
};

struct writer *writer_open(const char *path, struct error *err)
{
    CLEANUP(writer_free) struct writer *writer = NEW(struct writer);
    if (path &&
        !((writer->store = store_open(path, err)) && (writer->db = database_open_for_writing(path, err)) &&
          (writer->cluster_query = database_prepare(writer->db, CLUSTER_AD_QUERY, err))))
        return NULL;
    return TAKE(writer);
}

static void forget_batch(struct writer *writer)
{
    buffer_truncate(&writer->batch, 0);
    strings_release(&writer->event_texts);
    writer->event_texts = (struct strings){0};
    struct classad *ad = NULL;
    for (size_t at = 0; (ad = intmap_next(&writer->cluster_ads, &at));)
        classad_unref(ad);
    intmap_release(&writer->cluster_ads);
    writer->cluster_ads = (struct intmap){0};
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    forget_batch(writer);
    database_close(writer->db);
    store_close(writer->store);
    intmap_release(&writer->clusters);
    intmap_release(&writer->queued);
    buffer_release(&writer->batch);
    buffer_release(&writer->encoded);
    free(writer);
}

static bool flush(struct writer *writer, size_t least, struct error *err)
{
    if (writer->batch.size < least)
        return true;
    if (writer->store) {
        if (!store_commit(writer->store, buffer_bytes(&writer->batch), err))
            return false;
        store_checkpoint(writer->store);
    }
    forget_batch(writer);
    return true;
}

static struct bytes encode(struct writer *writer, const struct classad *ad)
{
    buffer_truncate(&writer->encoded, 0);
    classad_encode(ad, &writer->encoded);
    return buffer_bytes(&writer->encoded);
}

void writer_skip_cluster(struct writer *writer, int64_t id)
{
    writer->last_cluster = MAX(writer->last_cluster, MIN(id, INT32_MAX));
}

void writer_add_cluster(struct writer *writer, int32_t id, const struct classad *ad)
{
    batch_put_cluster(&writer->batch, id, 0, encode(writer, ad));
    intmap_put(&writer->clusters, (uint64_t)id, writer);
    writer_skip_cluster(writer, id);
}

bool writer_add_job(struct writer *writer, struct job_id id, const struct classad *ad, struct error *err)
{
    batch_put_job(&writer->batch, id, bytes_of_text(""), encode(writer, ad));
    intmap_put(&writer->queued, job_id_key(id), writer);
    return flush(writer, BATCH_BYTES, err);
}

bool writer_has_job(const struct writer *writer, struct job_id id)
{
    return intmap_get(&writer->queued, job_id_key(id));
}

void writer_add_event(struct writer *writer, struct log_event event)
{
    bool is_xml = classad_get_bool(event.ad, ATTR("UserLogUseXML"), false);
    const char *own = is_xml ? "" : classad_get_string(event.ad, ATTR("UserLog"), ""),
               *of_dag = classad_get_string(event.ad, ATTR("DAGManNodesLog"), "");
    const char *const logs[] = {own, text_equal(own, of_dag) ? "" : of_dag};
    struct buffer text = {0};
    event.time = clock_wall_seconds();
    log_event_print(&event, &(struct event_clock){0}, &text);
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        if (*logs[i] == '/')
            batch_put_events(&writer->batch,
                             &(struct stored_events){.number = ++writer->events,
                                                     .owner = classad_get_string(event.ad, ATTR("Owner"), ""),
                                                     .path = logs[i],
                                                     .text = buffer_bytes(&text)});
    VEC_PUSH(&writer->event_texts, text.data);
}

static struct classad *read_cluster(struct writer *writer, int32_t id, struct error *err)
{
    struct bytes stored = {0};
    if (!database_cluster_ad(writer->cluster_query, id, &stored, err))
        return NULL;
    struct unpacker in = unpacker_of(stored);
    struct classad *ad = classad_decode(&in, NULL, err);
    sqlite3_reset(writer->cluster_query);
    return ad;
}

/* A cluster that is not in the queue takes its ad from the first of its jobs. The result is borrowed. */
static struct classad *cluster_for(struct writer *writer, int32_t id, const struct classad *job,
                                   struct error *err)
{
    struct classad *ad = intmap_get(&writer->cluster_ads, (uint64_t)id);
    if (ad)
        return ad;
    if (!intmap_get(&writer->clusters, (uint64_t)id)) {
        ad = classad_flat_copy(job);
        classad_inherit(ad, ATTR("ProcId"));
        writer_add_cluster(writer, id, ad);
    } else if (!(ad = read_cluster(writer, id, err))) {
        return NULL;
    }
    intmap_put(&writer->cluster_ads, (uint64_t)id, ad);
    return ad;
}

bool writer_add_finished(struct writer *writer, struct job_id id, const struct classad *ad, struct error *err)
{
    if (!writer->store)
        return true;
    /* The first time, so that the queue's last clusters can be read. */
    if (!MAP_COUNT(&writer->cluster_ads) && !flush(writer, 1, err))
        return false;
    struct classad *cluster = cluster_for(writer, id.cluster, ad, err);
    if (!cluster)
        return false;
    AUTO_AD struct classad *own = classad_difference(ad, cluster);
    /* No later job could be stored as having left before it. */
    int64_t left_at = MIN(classad_get_int(ad, ATTR("EnteredCurrentStatus"), 0), clock_wall_seconds());
    batch_retire_jobs(
        &writer->batch,
        &(struct retired_jobs){.first = id,
                               .count = 1,
                               .owner = classad_get_string(ad, ATTR("Owner"), ""),
                               .times = {left_at, classad_get_int(ad, ATTR("CompletionDate"), HISTORY_NEVER)},
                               .ads = encode(writer, own)});
    return flush(writer, BATCH_BYTES, err);
}

bool writer_finish(struct writer *writer, struct error *err)
{
    return flush(writer, 1, err) &&
           (!writer->db || database_set_last_cluster(writer->db, writer->last_cluster, err));
}

/* store.h: the access point's lasting state. Changes are gathered in a batch, so that one thread can build
 * the next batch while another commits the last. What a batch borrows must stay as it is until then. */
#pragma once

#include "base/buffer.h"
#include "base/job.h"

/* Borrows the other batch. */
void batch_include(struct buffer *batch, struct bytes other);

void batch_put_cluster(struct buffer *batch, int32_t cluster, uint64_t nonce, struct bytes ad);
void batch_put_job(struct buffer *batch, struct job_id job, struct bytes attempt, struct bytes ad);
#define HISTORY_NEVER INT64_MIN

struct history_times {
    int64_t finished;  /* when it left the queue */
    int64_t completed; /* its CompletionDate, or HISTORY_NEVER */
};

void batch_delete_job(struct buffer *batch, struct job_id job);

struct retired_jobs {
    struct job_id first;
    size_t count;
    const char *owner;
    struct history_times times;
    struct bytes ads;
};

/* Moves consecutive jobs from the queue to one row at the end of history. */
void batch_retire_jobs(struct buffer *batch, const struct retired_jobs *jobs);

/* Drops some of the oldest history that is beyond the last "kept" jobs or older than the time, but no row
 * from the position "spared" on. */
void batch_trim_history(struct buffer *batch, int64_t kept, int64_t finished_before, int64_t spared);

struct stored_events {
    uint64_t number;
    const char *owner, *path;
    int64_t synced_offset;
    struct bytes text;
};

/* Borrows the text. */
void batch_put_events(struct buffer *batch, const struct stored_events *events);
void batch_set_synced_offset(struct buffer *batch, uint64_t number, int64_t synced_offset);
void batch_delete_events(struct buffer *batch, uint64_t number);

/* They end at this offset, and stay for as long as the DAG's cluster does. */
void batch_put_dag_records(struct buffer *batch, int32_t dag, int64_t end, struct bytes records);

/* One thread uses it at a time. */
struct store;

struct store *store_open(const char *path, struct error *err);
void store_close(struct store *store);

/* All of the batch is on disk, or none of it. After ERROR_UNAVAILABLE (a full disk) it may be tried again. */
bool store_commit(struct store *store, struct bytes batch, struct error *err);

/* How many pages wait in the write-ahead log. It grows until a checkpoint copies them to the database. One
 * that fails loses nothing. */
int store_log_pages(const struct store *store);
void store_checkpoint(struct store *store);

/* Whether the last trimming that was committed may have left some. */
bool store_has_more_to_trim(const struct store *store);

enum {
    STORE_SECRET_BYTES = 32
};

struct store_summary {
    int32_t last_cluster;
    char ticket_secret[STORE_SECRET_BYTES];
};

/* Called in this order, with everything borrowed: the nonces of the latest submissions, oldest first; waiting
 * events by number; jobs by id, each after its cluster. */
struct store_visitor {
    size_t nonce_count;
    void (*nonce)(uint64_t nonce, void *context);
    void (*events)(const struct stored_events *events, void *context);
    bool (*cluster)(int32_t cluster, struct bytes ad, void *context, struct error *err);
    bool (*job)(struct job_id job, struct bytes attempt, struct bytes ad, void *context, struct error *err);
};

bool store_load(struct store *store, const struct store_visitor *visitor, void *context,
                struct store_summary *summary, struct error *err);
/* Where a DAG's records end; 0 if it has none. A visitor may call it. */
bool store_dag_end(struct store *store, int32_t dag, int64_t *end, struct error *err);

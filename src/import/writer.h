/* writer.h: the new queue database, filled a batch at a time. Without a path it writes nothing. */
#pragma once

#include "classad/classad.h"
#include "eventlog/event.h"

struct writer;

struct writer *writer_open(const char *path, struct error *err);
void writer_free(struct writer *writer);
DEFINE_CLEANUP(struct writer *, writer_free)

/* The queue comes first. A job's ad is a child of its cluster's. */
void writer_add_cluster(struct writer *writer, int32_t id, const struct classad *ad);
bool writer_add_job(struct writer *writer, struct job_id id, const struct classad *ad, struct error *err);
bool writer_has_job(const struct writer *writer, struct job_id id);
/* The access point adds it to the job's logs when it first starts. */
void writer_add_event(struct writer *writer, struct log_event event);

/* To the end of history. The ad is whole. */
bool writer_add_finished(struct writer *writer, struct job_id id, const struct classad *ad,
                         struct error *err);

/* No new cluster will have this number, or a lower one. */
void writer_skip_cluster(struct writer *writer, int64_t id);
bool writer_finish(struct writer *writer, struct error *err);

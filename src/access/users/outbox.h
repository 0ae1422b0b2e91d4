/* outbox.h: events on their way to users' logs.
 *
 * An event is committed together with the change that it tells of, then given to the owner's agent, and
 * forgotten only once the agent has synced it. After any doubt it is replayed, and the agent skips what is
 * there.
 */
#pragma once

#include "access/access.h"
#include "access/queue.h"
#include "eventlog/event.h"

struct outbox *outbox_new(struct access *access);
void outbox_free(struct outbox *outbox);

/* NULL if the job keeps no log. */
const char *job_log_path(const struct job *job);

/* The logs that a job's events go to: its own, its DAG's, and EVENT_LOG. */
enum log_kind {
    LOG_OF_JOB,
    LOG_OF_DAG,
    LOG_OF_SITE,
    LOG_KIND_COUNT
};

struct log_target {
    struct owner *writer;
    const char *path;        /* NULL if there is no such log */
    const char *information; /* the attributes that follow each event */
};

struct log_target outbox_target(const struct outbox *outbox, const struct job *job, enum log_kind kind);
/* Fills in the event's job and ad, and its time if that is 0. */
void outbox_print(struct outbox *outbox, const struct log_target *target, const struct job *job,
                  struct log_event event, struct buffer *out);
/* To each of the job's logs. */
void outbox_add(struct outbox *outbox, const struct job *job, struct log_event event);
/* For a submission, whose text it takes. A log that has failed is tried again at once, since its user may
 * just have mended it. */
void outbox_add_text(struct outbox *outbox, struct owner *owner, const char *path, struct buffer *events);

enum log_patience {
    PATIENCE_ONE_TRY,           /* any failure ends the wait */
    PATIENCE_WHILE_IT_MAY_HEAL, /* only the loss of the log's directory does */
};

/* If events of this log are still to be written, returns true and calls back afterwards. */
bool outbox_await(struct owner *owner, const char *path, enum log_patience patience,
                  access_callback *callback, uint64_t id, uint64_t detail);
/* Why the log cannot be written, or NULL. */
const char *outbox_failure(const struct owner *owner, const char *path);
/* Whether every event has been written, but for those of logs that have failed. */
bool outbox_is_written(const struct outbox *outbox);

/* For the journal, as a commit closes. */
void outbox_seal(struct outbox *outbox);
/* For recovery. */
void outbox_restore(struct outbox *outbox, const struct stored_events *events);
/* For the agents' connections. */
bool outbox_handle(struct outbox *outbox, const struct owner *owner, const struct message *message,
                   struct error *err);
void outbox_agent_lost(struct outbox *outbox, const struct owner *owner);

/* workflows.h: the access point's half of each DAG: its lasting records, and news for its engine.
 *
 * The engine is the DAG's job, and runs as its owner. The records mean nothing here. What matters is that an
 * engine's notes are committed with the nodes that it submits, and a job's end with its move to history.
 */
#pragma once

#include "access/clients.h"
#include "access/queue.h"

struct workflows *workflows_new(struct access *access);
void workflows_free(struct workflows *all);
/* For recovery, before any of the DAG's nodes. */
void workflows_restore(struct workflows *all, const struct cluster *dag, int64_t end);
/* For the journal, as a commit closes. */
void workflows_seal(struct workflows *all);

/* Both are cheap for a job that has nothing to do with a DAG. */
void workflows_note_change(struct workflows *all, struct job *job);
void workflows_note_end(struct workflows *all, struct job *job);
/* Of a job that leaves the queue. */
void workflows_forget(struct workflows *all, const struct job *job);

bool workflows_attach(struct client *client, int64_t dag, struct error *err);

/* What a submission has gathered from an engine. A zeroed one is empty. */
struct workflow_notes {
    int64_t dag;
    uint64_t attachment;
    struct buffer records;
    struct classad *changes;
};

void workflow_notes_release(struct workflow_notes *notes);
bool workflow_notes_add(struct workflow_notes *notes, const struct msg_dag_note *note, struct error *err);
bool workflow_notes_check(const struct workflow_notes *notes, const struct client *client, bool has_jobs,
                          struct error *err);
/* Only straight after the check. */
void workflow_notes_commit(const struct workflow_notes *notes, struct access *access);

/* link.h: the engine's connections to its access point. After any failure they must be opened anew. */
#pragma once

#include "client/submission.h"

struct link {
    int32_t dag;
    uint64_t attachment;
    struct channel *news, *requests;
    struct submission *submission;
    struct classad *job; /* as it was on attaching */
    int64_t end;         /* of the records then */
};

/* It does not wait for an access point that is down. */
struct link *link_open(const struct config *config, int32_t dag, struct error *err);
void link_close(struct link *link);

/* Sends any amount, as part of the submission under way. */
bool link_note(struct link *link, struct msg_dag_note note, struct error *err);
bool link_act(struct link *link, enum job_action action, const struct job_id *jobs, size_t count,
              const char *reason, struct error *err);
/* Visits the DAG's jobs that are in the queue, with their ids, JobStatus and ProvisionerState. */
bool link_visit_jobs(struct link *link, classad_visitor *visit, void *context, struct error *err);

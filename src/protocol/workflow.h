/* workflow.h: what an access point tells a DAG's engine of its nodes' jobs. */
#pragma once

#include "base/job.h"
#include "base/pack.h"

/* A record is its kind and then its fields as packed bytes. They are stored: append only, to both. */
enum record_kind {
    RECORD_JOB_ENDED = 1, /* the access point writes no other */
    RECORD_RUN_BEGUN,
    RECORD_SHAPE,
    RECORD_NODE,
    RECORD_RUN,
    RECORD_COMMIT,
};

enum {
    WORKFLOW_MAX_RECORD_BYTES = 2000 * 1000 * 1000
};

/* It may be told twice, of a job that stays in the queue. */
struct job_end {
    struct job_id job;
    bool was_removed;
    int32_t value; /* the exit code, or minus the signal */
};

struct job_change {
    struct job_id job;
    enum job_status status;
    bool has_provisioned;
};

struct classad;
/* From the ad of a job that has completed or been removed. */
struct job_end job_end_of(struct job_id job, const struct classad *ad);
void job_end_pack_record(struct buffer *out, struct job_end end);
/* From the record's fields. */
struct job_end job_end_unpack(struct unpacker *in);

void job_change_pack(struct buffer *out, struct job_change change);
struct job_change job_change_unpack(struct unpacker *in);

/* Of ProvisionerState. */
enum {
    PROVISIONING_COMPLETE = 2
};

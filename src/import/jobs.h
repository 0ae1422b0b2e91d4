/* jobs.h: what the parts that carry the queue share. */
#pragma once

#include "import/import.h"
#include "import/writer.h"

struct job_owner {
    uid_t uid;
    gid_t gid;
    char *obstacle; /* why this owner's jobs cannot be carried, or NULL */
    char name[];
};

/* The one that is being carried. */
struct old_cluster {
    struct import *import;
    struct writer *writer;
    int32_t id;
    struct classad *ad;
    const struct job_owner *owner;
    char *refusal;           /* why its jobs are held, or NULL */
    char *executable;        /* HTCondor's copy, or NULL */
    char *staged_executable; /* our last copy of that */
    size_t bytes;            /* of the ad */
    bool is_stored;
};

/* job.c. The first restates the cluster's ad. The second takes an ad without a parent, and changes it. The
 * last releases what the others made. */
void import_begin_cluster(struct old_cluster *cluster);
bool import_job(struct old_cluster *cluster, int32_t proc, struct classad *job, struct error *err);
void import_end_cluster(struct old_cluster *cluster);

/* dag_job.c: if the job runs a DAG, has our engine go on with it. Returns whether it does. */
bool import_dag_job(const struct old_cluster *cluster, struct job_id id, struct classad *job);

/* factory.c. The first takes from the cluster's ad what only HTCondor would understand. The second makes the
 * jobs that had yet to join the queue, from the number "next" on. */
struct old_factory {
    bool is_open, is_paused, is_in_spool;
    int32_t next;
};
struct old_factory import_take_factory(const struct old_cluster *cluster);
bool import_jobs_to_come(struct old_cluster *cluster, struct old_factory factory, struct error *err);

/* files.c. The caller owns the first two results. The last copies what HTCondor keeps for the job, and points
 * its ad to the copy. */
char *import_cluster_folder(const struct old_cluster *cluster) NEVER_NULL;
char *import_job_folder(const struct old_cluster *cluster, int32_t proc) NEVER_NULL;
bool import_files(struct old_cluster *cluster, int32_t proc, struct classad *job, struct error *err);

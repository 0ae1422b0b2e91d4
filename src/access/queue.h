/* queue.h: the jobs in memory, in order of id, with totals that are kept rather than counted. */
#pragma once

#include "base/job.h"
#include "base/map.h"
#include "base/vec.h"
#include "classad/classad.h"

struct totals {
    int64_t of[JOB_STATUS_END];
    /* Those among them of the scheduler universe, which condor_q omits. */
    int64_t of_scheduler[JOB_STATUS_END];
};

/* Owners and submitters stay until the daemon ends. */
struct owner {
    char *name;
    struct totals totals;
    int64_t arriving;   /* jobs that are being committed, and are not yet in the totals */
    struct strmap logs; /* the outbox's, by path */
    struct agent *agent;
    int64_t next_start_at; /* after a job with next_job_start_delay */
};

/* Who is charged for a job: its owner, or its accounting group and user. */
struct submitter {
    char *name;
    struct totals totals;
    struct totals advertised;
    struct class_line *line; /* its classes that have idle jobs */
};

struct cluster {
    int32_t id;
    int32_t dag;               /* its DAGManJobId, or 0 */
    struct classad *ad;        /* once it is queued, only JobMaterializeNextProcId changes */
    struct attr_set templates; /* its attributes that hold $$(...) */
    struct owner *owner;
    struct submitter *submitter;       /* of the jobs that name none of their own */
    VEC(struct job *) jobs;            /* by number; NULL where one has left */
    struct materializer *materializer; /* NULL if all its jobs joined at once */
    size_t first, count;               /* of those that remain */

    /* What classes.c knows of the jobs that differ from the cluster in nothing that matching reads. */
    struct attr_set significant;
    uint64_t significant_version, class_id;

    uint64_t family;  /* see suspects.h; 0 until it is worked out */
    bool has_started; /* one of its jobs has, since the daemon did */
    bool is_scheduler;
};

enum departure {
    DEPARTURE_NONE,
    DEPARTURE_AWAITING_LOG, /* finished, and its last events are not yet in its log */
    DEPARTURE_COMMITTING,   /* on its way to history; it changes no more */
};

/* There may be millions: every byte here counts. */
struct job {
    struct classad *ad; /* its parent is the cluster's */
    struct cluster *cluster;
    struct submitter *submitter;
    struct job_class *class; /* while it can be started */
    struct attempt *attempt; /* while it is placed on a machine */
    int32_t proc, priority;
    uint32_t class_place, watch_place;
    uint32_t watch_due; /* in seconds of the steady clock */
    uint8_t status;     /* enum job_status; 0 until the job is counted */
    uint8_t departure;
    uint8_t told; /* what its DAG last heard of it */
    bool unsaved : 1;
    bool latent : 1;                                 /* see materializer.h */
    bool publishing : 1;                             /* an agent is renaming output into place */
    bool resting : 1;                                /* policy keeps it from starting again so soon */
    bool end_is_told : 1;                            /* to its DAG */
    bool removes_others : 1, has_removed_others : 1; /* those of OtherJobRemoveRequirements */
};

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);

struct owner *queue_owner(struct queue *queue, const char *name);
struct submitter *queue_submitter(struct queue *queue, const char *name);
const struct strmap *queue_owners(const struct queue *queue);
const struct strmap *queue_submitters(const struct queue *queue);
const struct totals *queue_totals(const struct queue *queue);
int64_t totals_sum(const struct totals *totals);
/* All that have a slot. */
int64_t totals_running(const struct totals *totals);

/* 0 once they are used up. */
int32_t queue_next_cluster_id(struct queue *queue);
void queue_skip_cluster_ids(struct queue *queue, int32_t last_used);

/* A cluster is built apart, and then added with its jobs. Both calls take the ad. */
struct cluster *cluster_new(int32_t id, struct owner *owner, struct classad *ad);
struct job *cluster_add_job(struct cluster *cluster, int32_t proc, struct classad *ad);
void cluster_free(struct cluster *cluster);
void queue_add_cluster(struct queue *queue, struct cluster *cluster);

/* Keeps the totals. It leaves the ad alone. */
void queue_count_job(struct queue *queue, struct job *job, enum job_status status,
                     struct submitter *submitter);
/* Frees the job, and its cluster with the last one. */
void queue_remove_job(struct queue *queue, struct job *job);

struct cluster *queue_find_cluster(const struct queue *queue, int32_t id);
/* The first finds only jobs that are counted, and the second also latent ones. */
struct job *queue_find(const struct queue *queue, uint64_t key);
struct job *queue_find_even_latent(const struct queue *queue, uint64_t key);
/* The first cluster with this id or a higher one, or NULL. */
struct cluster *queue_cluster_from(const struct queue *queue, int64_t id);

static inline struct job_id job_id_of(const struct job *job)
{
    return (struct job_id){job->cluster->id, job->proc};
}

static inline uint64_t job_key(const struct job *job)
{
    return job_id_key(job_id_of(job));
}

/* Stands for the cluster in an event. */
static inline struct job job_for_cluster(struct cluster *cluster)
{
    return (struct job){.ad = cluster->ad, .cluster = cluster, .proc = -1};
}

static inline bool job_is_finished(const struct job *job)
{
    return job->status == JOB_COMPLETED || job->status == JOB_REMOVED;
}

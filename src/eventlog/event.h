/* event.h: one event of a job's log, and its text in HTCondor's format. No text in it can split or forge an
 * event. */
#pragma once

#include "base/job.h"
#include "classad/classad.h"

/* The comments are the reference page's. */
enum log_event_type {
    EVENT_SUBMIT = 0,          /* The job was submitted. */
    EVENT_EXECUTE = 1,         /* It started. */
    EVENT_EVICTED = 4,         /* It was evicted, and will start again. */
    EVENT_TERMINATED = 5,      /* It ended, with an exit code or by a signal. */
    EVENT_IMAGE_SIZE = 6,      /* Its use of memory changed. */
    EVENT_EXCEPTION = 7,       /* Its attempt failed, as when a machine could not start it. */
    EVENT_GENERIC = 8,         /* It wrote a line with condor_chirp ulog. */
    EVENT_ABORTED = 9,         /* It was removed. */
    EVENT_SUSPENDED = 10,      /* It was suspended. */
    EVENT_UNSUSPENDED = 11,    /* It was continued. */
    EVENT_HELD = 12,           /* It was held. */
    EVENT_RELEASED = 13,       /* It was released. */
    EVENT_POST_SCRIPT = 16,    /* A DAG node's POST script ended. */
    EVENT_REMOTE_ERROR = 21,   /* Its machine reported an error. */
    EVENT_INFORMATION = 28,    /* The attributes that job_ad_information_attrs names. */
    EVENT_PRE_SKIP = 34,       /* A DAG node was skipped by PRE_SKIP. */
    EVENT_CLUSTER_SUBMIT = 35, /* The jobs of a cluster with max_materialize or max_idle will follow. */
    EVENT_CLUSTER_REMOVE = 36, /* Such a cluster has ended. */
    EVENT_FILE_TRANSFER = 40,  /* A transfer of its files began or ended. */
};

/* In the events of a DAG's nodes that have no job. */
#define NO_JOB ((struct job_id){0, INT32_MAX})

enum transfer_event {
    TRANSFER_INPUT_STARTED,
    TRANSFER_INPUT_FINISHED,
    TRANSFER_OUTPUT_STARTED,
    TRANSFER_OUTPUT_FINISHED,
};

struct log_event {
    enum log_event_type type;
    struct job_id job;
    int32_t subproc; /* 0, but for what a DAG writes of nodes that have no job */
    int64_t time;
    /* The job as it stands after the event. The rest comes from here, under HTCondor's names: ExitCode,
     * ExitBySignal, ExitSignal, JobCoreDumped, HoldReasonCode, HoldReasonSubCode, RemoteUserCpu,
     * RemoteSysCpu, CumulativeRemoteUserCpu, CumulativeRemoteSysCpu, ImageSize, MemoryUsage, ResidentSetSize,
     * RemoteHost, each resource's Request<Name>, <Name>Usage and <Name>Provisioned, BytesSent and BytesRecvd
     * (the totals of output and of input), SubmitEventNotes, SubmitEventUserNotes and
     * DAGNodeName; and, if the job has them, Assigned<Name>, VacateReasonCode, VacateReasonSubCode and
     * NumPids. */
    const struct classad *ad;
    const char *host;            /* an address: submit, execute and file transfer */
    const char *reason;          /* evicted, exception, aborted, held and released; may be NULL */
    const char *scratch_dir;     /* execute; may be NULL */
    enum log_event_type trigger; /* information: the event that it follows, */
    const char *names;           /* and a list of the attributes to show */
    const struct classad *slot;  /* execute: for the job's UserLogExecuteEventAttrs; may be NULL */
    enum transfer_event transfer;
    /* Evicted: the job ended by itself and was put back in the queue. Cluster removed: all its jobs joined.
     */
    bool exited;
    int64_t input_bytes, output_bytes;     /* of this run */
    int64_t running_seconds, busy_seconds; /* of this run */
};

/* Remembers the text of the last time printed. A zeroed one is ready. */
struct event_clock {
    int64_t time;
    char text[32];
};

void log_event_print(const struct log_event *event, struct event_clock *clock, struct buffer *out);

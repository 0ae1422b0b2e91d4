/* job.h: the names and numbers by which every part knows a job. The numbers are HTCondor's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job_id {
    int32_t cluster;
    int32_t proc; /* -1 stands for the whole cluster */
};

#define JOB_ID_FORMAT "%d.%d"
#define JOB_ID_ARGS(id) (id).cluster, (id).proc

/* Accepts "12.3" and "12". */
bool job_id_parse(const char *text, struct job_id *id);

/* Keys sort as ids do. */
static inline uint64_t job_id_key(struct job_id id)
{
    return (uint64_t)(uint32_t)id.cluster << 32 | (uint32_t)id.proc;
}

static inline struct job_id job_id_of_key(uint64_t key)
{
    return (struct job_id){(int32_t)(key >> 32), (int32_t)(uint32_t)key};
}

enum job_status {
    JOB_IDLE = 1,
    JOB_RUNNING = 2,
    JOB_REMOVED = 3,
    JOB_COMPLETED = 4,
    JOB_HELD = 5,
    JOB_TRANSFERRING_OUTPUT = 6,
    JOB_SUSPENDED = 7,
    JOB_STATUS_END,
};

enum job_universe {
    UNIVERSE_VANILLA = 5,
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_LOCAL = 12,
};

static inline bool universe_is_local(int64_t universe)
{
    return universe == UNIVERSE_LOCAL || universe == UNIVERSE_SCHEDULER;
}

enum job_notification {
    NOTIFY_NEVER,
    NOTIFY_ALWAYS,
    NOTIFY_COMPLETE,
    NOTIFY_ERROR,
    NOTIFY_START,
};

/* Of HOLD_OUT_OF_RESOURCES. */
enum {
    HOLD_SUBCODE_MEMORY = 102,
    HOLD_SUBCODE_DISK = 104
};

/* The comments are the reference page's. */
enum hold_code {
    HOLD_USER_REQUEST = 1,               /* Somebody ran condor_hold. */
    HOLD_JOB_POLICY = 3,                 /* The job's periodic_hold or on_exit_hold was true. */
    HOLD_JOB_POLICY_UNDEFINED = 5,       /* Only from HTCondor: the job's policy was undefined. */
    HOLD_FAILED_TO_CREATE_PROCESS = 6,   /* The executable or its interpreter cannot be run. */
    HOLD_UNABLE_TO_OPEN_OUTPUT = 7,      /* The file for standard output or error cannot be opened. */
    HOLD_UNABLE_TO_OPEN_INPUT = 8,       /* The file for standard input cannot be opened. */
    HOLD_TRANSFER_OUTPUT_ERROR = 12,     /* The transfer of output failed. */
    HOLD_TRANSFER_INPUT_ERROR = 13,      /* The transfer of input failed. */
    HOLD_IWD_ERROR = 14,                 /* The initialdir cannot be entered. */
    HOLD_SUBMITTED_ON_HOLD = 15,         /* It was submitted with hold = true. */
    HOLD_SPOOLING_INPUT = 16,            /* Its input is being spooled. */
    HOLD_MISSED_DEFERRAL = 20,           /* It missed its deferral_time. */
    HOLD_MACHINE_POLICY = 21,            /* The machine's WANT_HOLD was true. */
    HOLD_UNABLE_TO_INIT_USER_LOG = 22,   /* Only from HTCondor: its log could not be opened. */
    HOLD_INVALID_CRON_SETTINGS = 25,     /* Its cron schedule is not valid. */
    HOLD_SYSTEM_POLICY = 26,             /* One of the site's SYSTEM_PERIODIC_HOLD rules was true. */
    HOLD_TRANSFER_INPUT_TOO_LARGE = 32,  /* Its input is over max_transfer_input_mb. */
    HOLD_TRANSFER_OUTPUT_TOO_LARGE = 33, /* Its output is over max_transfer_output_mb. */
    HOLD_OUT_OF_RESOURCES = 34,          /* It outgrew its memory (subcode 102) or its disk (104). */
    HOLD_INVALID_DOCKER_IMAGE = 35,      /* Podman or Docker cannot fetch or use its image. */
    HOLD_SINGULARITY_FAILED = 45,        /* Apptainer cannot fetch or use its image. */
    HOLD_JOB_DURATION_EXCEEDED = 46,     /* It ran past allowed_job_duration. */
    HOLD_EXECUTE_DURATION_EXCEEDED = 47, /* It ran past allowed_execute_duration. */
};

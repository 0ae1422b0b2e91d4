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

enum hold_code {
    HOLD_USER_REQUEST = 1,
    HOLD_JOB_POLICY = 3,
    HOLD_JOB_POLICY_UNDEFINED = 5,
    HOLD_FAILED_TO_CREATE_PROCESS = 6,
    HOLD_UNABLE_TO_OPEN_OUTPUT = 7,
    HOLD_UNABLE_TO_OPEN_INPUT = 8,
    HOLD_TRANSFER_OUTPUT_ERROR = 12,
    HOLD_TRANSFER_INPUT_ERROR = 13,
    HOLD_IWD_ERROR = 14,
    HOLD_SUBMITTED_ON_HOLD = 15,
    HOLD_MISSED_DEFERRAL = 20,
    HOLD_SPOOLING_INPUT = 16,
    HOLD_MACHINE_POLICY = 21,
    HOLD_UNABLE_TO_INIT_USER_LOG = 22,
    HOLD_INVALID_CRON_SETTINGS = 25,
    HOLD_SYSTEM_POLICY = 26,
    HOLD_OUT_OF_RESOURCES = 34,
    HOLD_INVALID_DOCKER_IMAGE = 35,
    HOLD_SINGULARITY_FAILED = 45,
    HOLD_JOB_DURATION_EXCEEDED = 46,
    HOLD_EXECUTE_DURATION_EXCEEDED = 47,
};

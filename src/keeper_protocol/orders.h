/* orders.h: what the execute daemon tells a keeper, and the status that it gets back.
 *
 * A keeper outlives upgrades of the daemon, so fields and values are only ever appended. A field that is
 * missing reads as zero.
 */
#pragma once

#include "base/pack.h"
#include "keeper_protocol/wire.h"

/* A keeper's sandboxes are EXECUTE/dir_KEEPER_N. */
#define SANDBOX_PREFIX "dir_"
/* Every job has this variable, and by it the processes of a dead keeper's job are found. */
#define SCRATCH_VARIABLE "_CONDOR_SCRATCH_DIR"
/* In the sandbox: where a wrapper says why it could not run the job. */
#define WRAPPER_ERROR_FILE ".job_wrapper_failure"

enum order_type {
    ORDER_SETUP,   /* the first. Comes with a listening socket, for later daemons, and the result file */
    ORDER_JOB,     /* drops the last job's result, makes a sandbox and, unless the job is staged, starts it */
    ORDER_RUN,     /* starts a staged job: its input is in place */
    ORDER_STOP,    /* ends the running job */
    ORDER_LEASE,   /* moves the end of the lease */
    ORDER_CLEAR,   /* drops the result, and leaves nothing in EXECUTE */
    ORDER_SUSPEND, /* stops all the running job's processes where they are */
    ORDER_CONTINUE, /* ORDER_STOP implies it */
    ORDER_MEASURE,  /* measures the sandbox now, rather than when that is next due */
    ORDER_ENTER,    /* starts a further process of the running job, which ends with it */
    ORDER_COUNT
};

struct setup_order {
    int64_t keeper_id;
    bool succeeds; /* a keeper with this id has died: take over its result, and clean up after it */
    bool just_died;
    const char *execute_dir;
    const char *job_ad_name, *machine_ad_name, *tmp_name; /* what every sandbox starts with */
    bool uses_cgroups;                                    /* where, it learns only from the master */
    bool is_pilot; /* all of the machine's processes may be signalled, in any order */
};

struct job_limits {
    int64_t memory_kb;       /* past this the job is ended; 0 is none */
    int64_t memory_share_kb; /* past this it is the first that the kernel should kill; 0 is none */
    int64_t cores;
    bool may_swap;
    bool scratch_is_memory;
};

/* Lists are strings one after another, each with its NUL. */
#define LIST_FOREACH_TEXT(text, list) \
    for (const char *text = (list).data; text < (list).data + (list).size; text += strlen(text) + 1)

struct job_order {
    int64_t serial;        /* not 0; every status of this job carries it */
    int64_t lease_end;     /* on the steady clock, which a host's processes share */
    bool staged;           /* files are moved in before it runs, and out afterwards */
    const char *directory; /* where it runs; "" is the sandbox */
    const char *executable, *input, *output, *error; /* a stream that is "" is the null device */
    bool error_joins_output;
    struct bytes arguments; /* without the program's name */
    struct bytes variables;
    struct bytes sandbox_variables; /* NAME=TEXT, which is set to the sandbox's path followed by TEXT */
    bool wants_home;                /* HOME is to be that of the keeper's user */
    int64_t niceness;
    int64_t core_limit;  /* in bytes; negative leaves it alone */
    int64_t stack_limit; /* in bytes; only a positive one counts */
    struct bytes job_ad, machine_ad;
    const char *wrapper; /* run in the job's place, with its command line; "" for none */
    struct job_limits limits;
    struct bytes private_directories; /* this and the next need a keeper that root has started */
    bool hides_gpus;
    struct bytes gpus; /* those that stay visible, by their bus or the start of their UUID */
    bool appends;      /* to its streams, which an earlier start began */
    bool resumes;      /* after a checkpoint: it starts at once, and keeps its sandbox and its usage */
    struct bytes chirp_config;
    bool is_contained; /* its program is the supervisor of a container: see inside.h */
};

struct stop_order {
    int64_t signal;   /* for the job's first process */
    int64_t grace_ms; /* until all its processes are killed */
};

struct order {
    enum order_type type;
    union {
        struct setup_order setup;
        struct job_order job;
        struct stop_order stop;
        int64_t lease_end;
    };
};

enum keeper_phase {
    PHASE_IDLE,
    PHASE_PREPARED, /* a staged job's sandbox is ready for input */
    PHASE_RUNNING,
    PHASE_ENDED, /* it has an outcome, and no process of the job is left */
};

struct usage {
    int64_t user_cpu_us, system_cpu_us;
    int64_t resident_kb, image_kb, disk_kb; /* peaks */
    int64_t disk_now_kb, file_count;        /* the sandbox, when it was last measured */
    int64_t memory_now_kb;
};

/* Why a job was evicted, if it was for memory. */
enum memory_end {
    MEMORY_SUFFICED,
    MEMORY_OVER_LIMIT,
    MEMORY_RAN_OUT, /* the kernel killed it, though it was within its limit */
};

/* The whole state of a keeper, so any one may be skipped. */
struct keeper_status {
    bool is_greeting; /* the first to a daemon that connected, or from a successor */
    int64_t serial;
    int64_t phase; /* enum keeper_phase */
    int64_t lease_end;
    const char *sandbox;
    int64_t pid;                  /* also the job's session; 0 if it was never started */
    int64_t started_at, ended_at; /* on the steady clock */
    int64_t outcome;              /* enum attempt_outcome */
    bool by_signal, core_dumped;
    int64_t exit_value;
    int64_t hold_code, hold_subcode;
    const char *reason;
    struct usage usage;
    bool staged;
    bool suspended;
    int64_t memory_end; /* enum memory_end */
    int64_t memory_limit_kb;
    const char *cgroup_fault; /* why the job is polled although there are cgroups; otherwise "" */
    bool is_refusal;          /* there is no keeper, and "reason" says why */
    int64_t disk_free_kb;     /* on the sandbox's file system as the job ended, or -1 if that has no size */
    int64_t resumptions;
};

void status_set_exit(struct keeper_status *status, int wait_status);

/* Both add a frame, which leaves at the next flush. */
void order_send(struct wire *wire, const struct order *order);
void status_send(struct wire *wire, const struct keeper_status *status);
void status_encode(const struct keeper_status *status, struct buffer *out);

/* Text and lists point into the input. */
bool order_decode(struct bytes input, struct order *order);
bool status_decode(struct bytes input, struct keeper_status *status);

/* run.h: one attempt of a job on this machine, from its order to its result.
 *
 * A job with a shared file system is only ever EXECUTING. It is ENDED once neither its processes nor its
 * agent can touch its sandbox any more.
 */
#pragma once

#include "execute/claims.h"
#include "keeper_protocol/orders.h"

enum run_phase {
    RUN_PREPARING, /* the keeper makes the sandbox */
    RUN_FETCHING,
    RUN_EXECUTING,
    RUN_RETURNING, /* its processes are gone; after a checkpoint it goes back to EXECUTING */
    RUN_ENDED,
};

enum run_stop {
    RUN_NOT_STOPPED,
    RUN_VACATING,
    RUN_KILLING
};

enum {
    RUN_COOKIE_BYTES = 33 /* with its NUL */
};

struct ending {
    enum attempt_outcome outcome;
    int64_t code, subcode;
    char *reason;
};

struct run {
    struct claim *claim;
    struct job_id job;
    uint64_t attempt;
    int64_t serial; /* by which the keeper knows it */
    struct classad *ad;
    char *account; /* that it runs as, in the form that service_spawn takes */
    bool is_staged;
    struct buffer ticket, manifest, input_volumes, output_volumes;
    char cookie[RUN_COOKIE_BYTES]; /* see streams.h */
    int64_t lease_ms, lease_end;

    enum run_phase phase;
    enum run_stop stop;
    unsigned stages;
    struct ending ending; /* set as soon as it is known, by a stop request too; reported once ENDED */
    char *sandbox;
    int64_t pid, began_at, started_at, ended_at; /* "began" is when the order came, "started" the process */
    int64_t suspended_at, suspended_ms;          /* 0 unless it is suspended; and its earlier suspensions */
    bool is_suspension_users;                    /* such time counts against its retirement */
    bool by_signal, core_dumped;
    int64_t exit_value;
    struct usage usage;
    bool owes_report;         /* of usage, which its link will send */
    struct classad *metered;  /* what monitors have measured; NULL if nothing */
    int64_t needed_memory_mb; /* set when it is evicted for outgrowing a request that it did not state */
    int64_t input_bytes, output_bytes;

    uint64_t move;                 /* 0 unless its agent is at work */
    enum transfer_purpose purpose; /* of the present move, or of the next */
    int failed_moves;
    int64_t checkpoints, vacate_ms;
    int64_t streamed_output, streamed_error;  /* as in files_moved */
    bool is_streaming;                        /* the move is one of those made while the job runs */
    void (*after_streaming)(struct run *run); /* what waits for that move; NULL if nothing */
    struct alarm *retry, *delayed_report, *next_stream, *parting;
};

static inline bool run_is_active(const struct run *run)
{
    return run && run->phase != RUN_ENDED;
}

/* Whether it is active, and is that attempt. */
static inline bool run_is_attempt(const struct run *run, struct job_id job, uint64_t attempt)
{
    return run_is_active(run) && job_id_key(run->job) == job_id_key(job) && run->attempt == attempt;
}

/* Whether the job ended by a signal, or with a code other than its success code. */
static inline bool run_has_failed(const struct run *run)
{
    return run->by_signal || run->exit_value != classad_get_int(run->ad, ATTR("JobSuccessExitCode"), 0);
}

static inline bool run_is_suspended_by_user(const struct run *run)
{
    return classad_get_bool(run->ad, ATTR("SuspendedByUser"), false);
}

/* Takes a reference to the ad, and becomes the claim's run. */
struct run *run_new(struct claim *claim, struct job_id job, uint64_t attempt, struct classad *ad);
void run_free(struct run *run);

/* An attribute of the job, with its slot as the target. */
struct value run_eval_attr(const struct run *run, attr_id attr);
/* A knob's expression in the slot, with the job as the target; undefined if it has none. */
struct value run_eval_knob(const struct run *run, enum knob_id knob);
/* Whether that is true, or the knob is not set. */
bool run_is_allowed_by(const struct run *run, enum knob_id knob);

/* Any of the calls below may end the run, and with it a claim that was released. */
void run_start(struct claim *claim, const struct msg_run_job *order);

struct stop_request {
    enum stop_mode mode;
    int64_t vacate_ms;
    bool drops_output;      /* even that of a job that has ended by itself */
    enum job_status status; /* that the access point has given the job, or 0 */
    bool holds;             /* rather than evicts */
    int64_t code, subcode;
    const char *reason;
};

void run_stop(struct run *run, const struct stop_request *request);
/* Does nothing unless its processes are running. */
void run_suspend(struct run *run, bool suspends);
/* Ends it with this outcome, when its processes are known to be gone or were never started. */
void run_fail(struct run *run, enum attempt_outcome outcome, const char *reason);

void run_hear_keeper(struct run *run, const struct keeper_status *status);

/* Gives up a result that nobody has come for by the end of the lease. */
void run_check_lease(struct run *run);

void run_renew_lease(struct run *run, int64_t from);
int64_t run_running_ms(const struct run *run);
/* Since its order came, transfers included. */
int64_t run_unsuspended_ms(const struct run *run);
/* Its texts are the run's. */
struct msg_job_report run_report(const struct run *run);

/* For run_files.c. */
void run_reach_stage(struct run *run, enum attempt_stage stage);
/* Both are for when no process is left. The first keeps the ending that is already decided. */
void run_conclude(struct run *run);
void run_end(struct run *run, enum attempt_outcome outcome, int64_t code, int64_t subcode,
             const char *reason);
/* Starts the job again after a checkpoint, unless it has been stopped meanwhile. */
void run_resume(struct run *run);

/* terms.h: the enumerations that messages carry. Their values travel: append only. */
#pragma once

/* The daemons that can be dialled. */
enum role {
    ROLE_MASTER,
    ROLE_MANAGER,
    ROLE_ACCESS,
    ROLE_EXECUTE,
    ROLE_PORT,
    ROLE_LOCAL,
    ROLE_GATEWAY,
    ROLE_COUNT,
};

/* What kuntur-local calls itself to its access point. */
#define LOCAL_MACHINE_NAME "the access point's host"

/* What a sender must hold. Every peer that has proved who it is holds NONE. */
enum permission {
    PERMISSION_NONE,
    PERMISSION_READ,
    PERMISSION_WRITE,
    PERMISSION_ADMINISTRATOR,
    PERMISSION_DAEMON,
    PERMISSION_NEGOTIATOR,
    PERMISSION_ADVERTISE_STARTD,
    PERMISSION_ADVERTISE_SCHEDD,
    PERMISSION_ADVERTISE_MASTER,
    PERMISSION_ADVERTISE, /* any of the three above */
};

enum query_source {
    QUERY_QUEUE,   /* the access point's jobs, in order of id */
    QUERY_HISTORY, /* its finished jobs, newest first */
    QUERY_POOL,    /* the manager's ads, in no fixed order */
};

enum job_action {
    ACTION_HOLD,
    ACTION_RELEASE,
    ACTION_REMOVE,
    ACTION_FORCE_REMOVE, /* of a job that is removed but whose machine has not answered */
    ACTION_VACATE,
    ACTION_VACATE_FAST,
    ACTION_SUSPEND,
    ACTION_CONTINUE,
    ACTION_COUNT,
};

enum job_outcome {
    OUTCOME_DONE,
    OUTCOME_ALREADY_DONE,
    OUTCOME_WRONG_STATE,
    OUTCOME_DENIED,
    OUTCOME_COUNT,
};

enum {
    MOST_OUTCOMES = 200 * 1000
};

enum stop_mode {
    STOP_GRACEFUL, /* jobs get their soft signal, and their time to vacate */
    STOP_FAST,     /* jobs are killed */
    STOP_PEACEFUL, /* jobs run to their end */
};

/* How far an attempt has come. A report carries every stage reached so far, as bits, so that reports may be
 * merged, repeated or lost. A job that uses a shared file system reaches only EXECUTING. */
enum attempt_stage {
    STAGE_INPUT_STARTED = 1 << 0,
    STAGE_INPUT_FINISHED = 1 << 1,
    STAGE_EXECUTING = 1 << 2,
    STAGE_OUTPUT_STARTED = 1 << 3,
    STAGE_OUTPUT_FINISHED = 1 << 4,
    STAGE_EXITED = 1 << 5, /* the job ended by itself: the exit code or signal is valid */
};

enum attempt_outcome {
    OUTCOME_NONE,          /* still going */
    OUTCOME_EXITED,        /* it ended by itself, and its output is in place */
    OUTCOME_EVICTED,       /* stopped on request, by the machine, or by its lease: it may run again */
    OUTCOME_HELD,          /* the job is at fault: see the hold code and the reason */
    OUTCOME_MACHINE_FAULT, /* the machine is at fault: see the reason */
    OUTCOME_REFUSED,       /* never started, because job and slot no longer match */
};

enum transfer_step {
    TRANSFER_STEP_PLAN,      /* may this machine move this attempt's files, and which job is it? */
    TRANSFER_STEP_PUBLISH,   /* output is staged: may it be renamed into place? */
    TRANSFER_STEP_PUBLISHED, /* the renaming is over. Not answered */
    TRANSFER_STEP_TURN,      /* a large transfer: answered when the access point has room for it */
    TRANSFER_STEP_TURN_OVER, /* it needs its turn no longer, whether or not that has come. Not answered */
    TRANSFER_STEP_COUNT,
};

/* "Output" is whatever goes to the access point. */
enum transfer_purpose {
    PURPOSE_RUN,    /* an attempt's input, or its result */
    PURPOSE_SAVE,   /* output that the next attempt is to start from */
    PURPOSE_STREAM, /* output: what the job has added to its standard streams */
    PURPOSE_SPOOL,  /* with a command in the machine's place: a job's input goes up, or its result down */
};

enum control_action {
    CONTROL_ON,
    CONTROL_OFF,
    CONTROL_RESTART,
    CONTROL_RECONFIGURE,
};

enum slot_action {
    SLOT_ACTION_DRAIN,
    SLOT_ACTION_CANCEL_DRAIN,
    SLOT_ACTION_VACATE,
};

enum recall_cause {
    RECALL_AFTER_JOB, /* the job runs to its end, even if an earlier recall said otherwise */
    RECALL_FOR_RANK,  /* it is evicted once its retirement time is over */
    RECALL_FOR_PRIORITY,
};

/* Each run of three is in the same order: factor, floor, ceiling. */
enum account_action {
    ACCOUNT_SET_FACTOR,
    ACCOUNT_SET_FLOOR,
    ACCOUNT_SET_CEILING,
    ACCOUNT_END_FACTOR_LEASE,
    ACCOUNT_END_FLOOR_LEASE,
    ACCOUNT_END_CEILING_LEASE,
    ACCOUNT_SET_PRIORITY,
    ACCOUNT_SET_USAGE,
    ACCOUNT_SET_BEGIN,
    ACCOUNT_SET_LAST,
    ACCOUNT_RESET_USAGE,
    ACCOUNT_RESET_ALL,
    ACCOUNT_DELETE,
};

enum drain_speed {
    DRAIN_GRACEFUL, /* jobs get their retirement time */
    DRAIN_QUICK,    /* they get their soft signal now */
    DRAIN_FAST,     /* they are killed */
};

enum drain_completion {
    DRAIN_THEN_STAY,
    DRAIN_THEN_RESUME,
    DRAIN_THEN_EXIT,
    DRAIN_THEN_RESTART,
    DRAIN_THEN_RECONFIGURE,
};

/* attempt.h: one placing of a job on a machine. It is committed before it is launched, and it outlasts both
 * the connection and the daemon: only the machine's word or the end of the lease closes it. */
#pragma once

#include <sys/queue.h>

#include "access/lifecycle.h"
#include "access/placing/claims.h"
#include "access/placing/suspects.h"

struct attempt {
    LIST_ENTRY(attempt) link; /* among its machine's */
    struct job *job;
    struct machine *machine;
    struct claim *claim; /* NULL while the machine is away */
    bool launched;
    int64_t launch_at; /* on the wall clock, if the job must wait in its slot */
    struct alarm *wait;
    bool has_news; /* the machine's copy of the job's ad is out of date */
    struct trial trial;
    struct classad *demands; /* what matching read of the job; NULL after a restart */

    /* These are stored. */
    uint64_t number, claim_id;
    int64_t lease_ms;
    uint64_t stages; /* enum attempt_stage: those whose events have been written */
    bool stopping;
    enum stop_mode stop_mode;
    bool abandoned;      /* the job was held or removed: its result is not wanted */
    int64_t checkpoints; /* those that the job's ad has counted */
};

/* Returns false if the job has been held instead. */
bool attempt_begin(struct access *access, struct job *job, struct claim *claim);
/* The machine is back, and still has it. */
void attempt_resume(struct attempt *attempt, struct claim *claim);

/* Brings the machine's copy of the job's ad up to date, for its policy, once the changes are durable. */
void attempt_share_ad(struct access *access, struct attempt *attempt);
/* Follows the machine's word on whether the job's processes are stopped. */
void attempt_set_suspended(struct access *access, struct attempt *attempt, bool suspended);

/* Sets VacateReason and its codes. */
void attempt_note_vacate(struct classad *ad, struct hold why);
/* Stops the job so that it runs again. A result that is already on its way still counts. */
void attempt_vacate(struct access *access, struct attempt *attempt, enum stop_mode mode, struct hold why);
/* Stops a job that is about to be held or removed. */
void attempt_abandon(struct access *access, struct attempt *attempt, struct hold why);

/* Adds the attempt to the job's totals, and frees it. The job's status is the caller's to set. */
void attempt_close(struct access *access, struct attempt *attempt);
/* Closes an attempt of which no report will come, releases its claim, and settles the job. */
void attempt_write_off(struct access *access, struct attempt *attempt, const char *reason);
void attempt_free(struct attempt *attempt);

void attempt_encode(const struct attempt *attempt, struct buffer *out);
bool attempt_restore(struct access *access, struct job *job, struct bytes stored, struct error *err);

/* suspects.h: tells a machine where jobs fail at once from jobs that fail at once anywhere.
 *
 * Jobs that should fare alike are a family. A family's failures in a row on one machine are a streak. A
 * machine takes no more of a family than could complete its streak. The streak counts against the machine
 * once a sibling that started later has succeeded elsewhere, and the failed job could have gone elsewhere
 * itself.
 *
 * This has no socket and reads no clock. Times are steady milliseconds.
 */
#pragma once

#include <sys/queue.h>

#include "protocol/message.h"

struct suspect_rules {
    int64_t failures;     /* in a complete streak, for a family that otherwise succeeds; 0 suspects nobody */
    int64_t quick_ms;     /* a job that has run this long has succeeded */
    int64_t probe_ms;     /* the first wait before a suspect gets another job */
    int64_t probation_ms; /* for which siblings wait behind the first few on a machine */
};

/* None of them may call back. */
struct suspect_hooks {
    /* Could a machine other than these run the job? See suspects_answer. */
    void (*ask)(void *context, uint64_t question, struct classad *job, const char *except);
    void (*report)(void *context, const struct msg_suspicion *suspicion);
    /* A machine that was refused a job may be admitted now. */
    void (*resume)(void *context, const char *machine);
};

/* One attempt. The calls that take one do nothing with a zeroed one. */
struct trial {
    struct record *record;
    uint64_t serial;
    bool is_decided;
    int64_t succeeds_at; /* 0 unless it is executing and undecided */
    TAILQ_ENTRY(trial) link;
};

struct suspects *suspects_new(const struct suspect_hooks *hooks, void *context);
/* Only once every trial has ended. */
void suspects_free(struct suspects *suspects);
void suspects_set_rules(struct suspects *suspects, struct suspect_rules rules);

/* False while every machine is admitted to every family. */
bool suspects_exist(const struct suspects *suspects);
bool suspects_admit(struct suspects *suspects, uint64_t family, const char *machine);
/* Whether a further sibling should wait a moment, to see how the first few fare on a machine new to them. */
bool suspects_hold_back(struct suspects *suspects, uint64_t family, const char *machine, int64_t now);

void trial_begin(struct suspects *suspects, struct trial *trial, uint64_t family, const char *machine);
void trial_execute(struct suspects *suspects, struct trial *trial, int64_t now);
void trial_succeed(struct suspects *suspects, struct trial *trial);
/* "job" is only passed on to "ask". */
void trial_fail(struct suspects *suspects, struct trial *trial, struct classad *job, const char *symptom,
                int64_t now);
/* For every trial. One that neither succeeded nor failed counts for nothing. */
void trial_end(struct suspects *suspects, struct trial *trial);

void suspects_answer(struct suspects *suspects, uint64_t question, bool has_alternative);
/* Call it by the time that suspects_next_at gives, which trial_execute and trial_fail may bring forward. */
void suspects_run(struct suspects *suspects, int64_t now);
int64_t suspects_next_at(const struct suspects *suspects);

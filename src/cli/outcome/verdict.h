/* verdict.h: how many jobs succeeded and which failed, told in words, in JSON and by the exit status. */
#pragma once

#include "base/vec.h"
#include "eventlog/scanner.h"

enum {
    EXIT_JOB_FAILED = 2,
    EXIT_UNFINISHED = 3
};

struct ending {
    struct job_id job;
    enum {
        NOT_ENDED,
        ENDED_BY_EXIT,
        ENDED_BY_SIGNAL,
        ENDED_BY_REMOVAL
    } way;
    int number; /* the exit code or the signal */
};

struct ending ending_of_event(const struct log_record *record);
struct ending ending_of_ad(int32_t cluster, const struct classad *job);
/* As in "exited with 3". The caller owns the result. */
char *ending_describe(struct ending ending);
/* Prints the members of a JSON object, without its braces. */
void ending_print_json(struct ending ending);

/* A zeroed one is empty. */
struct verdict {
    int32_t cluster; /* 0 if there may be several */
    int64_t succeeded, unfinished;
    int64_t missing; /* neither in the queue nor in history */
    VEC(struct ending) failures;
};

void verdict_release(struct verdict *verdict);

/* Takes exit code 0 for success. */
void verdict_add(struct verdict *verdict, struct ending ending);
/* Returns the exit status. Words about failures go to standard error. */
int verdict_tell(struct verdict *verdict, bool as_json);

/* Warns on standard error. */
void tell_of_hold(struct job_id job, const char *consequence, const char *reason);

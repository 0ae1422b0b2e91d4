/* wrapper.h: whose fault it is when a job ends inside USER_JOB_WRAPPER. */
#pragma once

#include "keeper_protocol/orders.h"
#include "protocol/terms.h"

/* Zeroed is a job without one. */
struct wrapping {
    bool is_wrapped;
    struct error *doubt; /* why the program did not look executable; NULL if it did */
};

void wrapping_begin(struct wrapping *wrapping, const struct job_order *job, const char *sandbox);
void wrapping_release(struct wrapping *wrapping);

/* For a job that has exited, while its sandbox is still there. Unless the result is OUTCOME_EXITED, it sets
 * "err", and for a hold the codes in "status". */
enum attempt_outcome wrapping_judge(const struct wrapping *wrapping, struct keeper_status *status,
                                    struct error *err);

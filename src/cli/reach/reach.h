/* reach.h: a command's way into a running job. */
#pragma once

#include "cli/options/option_table.h"
#include "net/channel.h"
#include "protocol/parcel.h"

struct reach {
    const char *pool, *name;
    struct job_id job; /* its cluster is 0 until one is named */
    bool retries;
    bool removes_on_interrupt;
};

enum {
    OPTION_REACH_POOL = OPTION_FIRST_OWN,
    OPTION_REACH_NAME,
    OPTION_REACH_RETRY,
    OPTION_FIRST_AFTER_REACH
};

extern const struct option_row reach_options[];
/* Takes those, and the job's id as an operand. */
bool reach_apply(struct reach *reach, const struct option_use *use, struct error *err);

/* Returns the stream. SIGINT, SIGTERM and SIGHUP end the wait for the job, if they are blocked. */
struct channel *reach_open(const struct reach *reach, const struct config *config,
                           enum stream_purpose purpose, struct error *err);

/* Writes the parcel to the standard stream that it is for, if it holds data. */
bool reach_print(const struct msg_parcel *parcel, struct error *err);

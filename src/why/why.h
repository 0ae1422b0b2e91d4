/* why.h: why a job or a machine is as it is, in plain words, from what the daemons know. Every call blocks,
 * and any thread may make one on channels of its own. */
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "client/client.h"

enum why_outlook {
    WHY_WELL,    /* it runs, or has succeeded */
    WHY_WAITING, /* time may be enough */
    WHY_STUCK,   /* it has failed, or somebody must act */
};

/* Its texts are sentences of one line, with no control characters. They quote what users have written. */
struct why {
    const char *cause; /* a fixed word, listed in docs/reference/json.md */
    enum why_outlook outlook;
    char *summary;
    struct strings details, advice;
};

void why_release(struct why *why);
#define AUTO_WHY __attribute__((cleanup(why_release)))

/* Both fill a zeroed "why", which must be released even after a failure. The error is ERROR_NOT_FOUND if
 * there is no such job or machine. */

/* Of a job in the queue or in history; a "proc" of -1 is the cluster's job that most needs explaining.
 * "manager" is NULL if it cannot be reached. */
bool why_job(struct channel *access, struct channel *manager, struct job_id id, struct why *why,
             struct error *err);
/* "name" is a machine's or a slot's. */
bool why_machine(struct channel *manager, const char *name, struct why *why, struct error *err);

/* {cause, outlook, summary, details: [], advice: []}. The caller owns it. */
json_t *why_to_json(const struct why *why);

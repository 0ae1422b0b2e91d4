/* plan.h: what a job's ad says about moving its files one way. Nothing here touches a file, and a plan keeps
 * nothing of the ad. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "classad/classad.h"

enum item_kind {
    ITEM_LISTED,     /* a file or a directory, which must exist */
    ITEM_EXECUTABLE, /* a file, which arrives executable */
    ITEM_STREAM,     /* standard output or error, which the job may have deleted */
    ITEM_CHANGES,    /* the files in a directory that are new or changed */
};

struct plan_item {
    enum item_kind kind;
    char *source; /* absolute, or for output relative to the sandbox */
    char *name;   /* see name_of_entry */
};

struct plan {
    VEC(struct plan_item) items; /* of two with one name, the later wins */
    int64_t max_bytes;           /* no limit, unless the caller sets one */

    /* The rest is for output. */
    char *iwd;
    char *executable;           /* its name in the sandbox, or "": never taken for a change */
    struct strings logs;        /* the job's event logs, which no output replaces */
    struct strmap listed;       /* the names that the ad lists; the values mean nothing */
    struct strmap destinations; /* name to absolute path, for the remaps and the streams */
    bool takes_changes;         /* so any name without a slash may come back */
    bool takes_contents;        /* so any name may */
};

/* Both refuse URLs with ERROR_UNSUPPORTED. After a job has failed, ON_SUCCESS leaves only its streams. */
struct plan *plan_input(const struct classad *job, struct error *err);
struct plan *plan_output(const struct classad *job, bool job_failed, struct error *err);
void plan_free(struct plan *plan);
DEFINE_CLEANUP(struct plan *, plan_free)

/* Where the output that a machine calls "name" belongs: at the result, a path that the user wrote, and below
 * that at "*rest", the part of the name that only the machine vouches for, which may be "". The caller owns
 * the result. It is NULL if the plan has no such output. */
char *plan_place_output(const struct plan *plan, const char *name, const char **rest, struct error *err);

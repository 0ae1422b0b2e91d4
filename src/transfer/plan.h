/* plan.h: what a job's ad says about moving its files one way. Nothing here touches a file, and a plan keeps
 * nothing of the ad. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "classad/classad.h"

enum item_kind {
    ITEM_LISTED,     /* a file or a directory, which must exist */
    ITEM_OPTIONAL,   /* the same, but it may be missing */
    ITEM_EXECUTABLE, /* a file, which arrives executable */
    ITEM_STREAM,     /* standard output or error, which the job may have deleted */
    ITEM_CHANGES,    /* the files in a directory that are new or changed */
    ITEM_SPOOLED,    /* all that a directory in the spool holds */
    ITEM_SAVED,      /* the same, and an earlier attempt made it */
};

struct plan_item {
    enum item_kind kind;
    char *source; /* absolute, or for output relative to the sandbox */
    char *name;   /* see name_of_entry */
};

enum {
    PLAN_STREAMS = 2 /* standard output and error, in that order */
};

struct plan {
    VEC(struct plan_item) items; /* of two with one name, the later wins */
    int64_t max_bytes;           /* no limit, unless the caller sets one */
    char *plugins;               /* the job's own, as in TransferPlugins */

    /* For input. */
    VEC(struct plan_item) urls; /* the machine fetches these itself */
    bool is_spooled;            /* the spool holds the items */
    bool resumes;               /* it may also hold what an earlier attempt saved */

    /* The rest is for output. */
    char *home;                         /* a directory or URL, for all that has no other destination */
    const char *streamed[PLAN_STREAMS]; /* names that are not among the items; NULL unless streamed */
    bool may_link;                      /* the sender's files are not used again; the caller sets it */
    char *iwd;
    char *executable;           /* its name in the sandbox, or "": never taken for a change */
    struct strings logs;        /* the job's event logs, which no output replaces */
    struct strmap listed;       /* the names that the ad lists; the values mean nothing */
    struct strmap destinations; /* name to absolute path or URL, for the remaps and the streams */
    bool takes_changes;         /* so any name without a slash may come back */
    bool takes_contents;        /* so any name may */
};

struct plan *plan_input(const struct classad *job);
/* After a job has failed, ON_SUCCESS leaves only its streams. */
struct plan *plan_output(const struct classad *job, bool job_failed);
/* The output that the next attempt is to start from. It keeps its places in the sandbox. */
struct plan *plan_save(const struct classad *job, bool evicted);
/* With no items. */
struct plan *plan_new(const struct classad *job);
void plan_free(struct plan *plan);
DEFINE_CLEANUP(struct plan *, plan_free)

void plan_add_item(struct plan *plan, enum item_kind kind, const char *source, const char *name);
/* Lets an output of this name come, to this path or URL. */
void plan_add_output(struct plan *plan, const char *name, const char *path);

/* Whether the plan has such an output. */
bool plan_expects(const struct plan *plan, const char *name, struct error *err);
/* Where the output that a machine calls "name" belongs: at the result, a path or URL that the user wrote, and
 * below that at "*rest", the part of the name that only the machine vouches for, which may be "". The caller
 * owns the result. It is NULL if the plan has no such output. */
char *plan_place_output(const struct plan *plan, const char *name, const char **rest, struct error *err);

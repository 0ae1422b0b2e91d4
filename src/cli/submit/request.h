/* request.h: the command line of condor_submit. */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "classad/classad.h"

enum submit_style {
    STYLE_USUAL,
    STYLE_TERSE,
    STYLE_VERBOSE,
    STYLE_JSON,
    STYLE_SILENT,
};

/* For a command that writes the description itself. A zeroed one does nothing. */
struct job_maker {
    void (*take_owner)(uid_t uid, gid_t gid,
                       void *context); /* if root's jobs are to run as another account */
    void (*amend)(struct classad *job, size_t proc, void *context);
    void *context;
};

/* A zeroed one is empty. What it does not own points into the arguments. */
struct submit_request {
    const char *file; /* "-" is standard input; NULL if none was named */
    const char *text; /* the description, in place of a file; may be NULL */
    struct job_maker maker;
    bool waits;           /* the command goes on after the submission */
    const char *ads_file; /* of a dry run; NULL for a real submission */
    bool whole_ads;       /* -dump */
    const char *pool, *name, *batch_name, *batch_id;
    struct strings settings, appended;
    struct buffer queue; /* a whole statement, or empty */
    int64_t max_jobs;
    enum submit_style style;
    bool spools, is_interactive, toggle_unused, skip_file_checks, allow_crlf_script;
};

bool submit_request_parse(struct submit_request *request, int argc, char **argv, struct error *err);
void submit_request_release(struct submit_request *request);

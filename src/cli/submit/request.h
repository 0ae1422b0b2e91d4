/* request.h: the command line of condor_submit. */
#pragma once

#include "base/text.h"

enum submit_style {
    STYLE_USUAL,
    STYLE_TERSE,
    STYLE_VERBOSE,
};

/* A zeroed one is empty. What it does not own points into the arguments. */
struct submit_request {
    const char *file;     /* "-" is standard input; NULL if none was named */
    const char *ads_file; /* of a dry run; NULL for a real submission */
    bool whole_ads;       /* -dump */
    const char *pool, *name, *batch_name, *batch_id;
    struct strings settings, appended;
    struct buffer queue; /* a whole statement, or empty */
    int64_t max_jobs;
    enum submit_style style;
    bool spools, is_interactive, toggle_unused, skip_file_checks, allow_crlf_script;
};

/* See options_parse for "answered". */
bool submit_request_parse(struct submit_request *request, int argc, char **argv, bool *answered,
                          struct error *err);
void submit_request_release(struct submit_request *request);

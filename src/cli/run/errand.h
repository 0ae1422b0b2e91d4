/* errand.h: jobs that last as long as the command that made them, and whose output becomes its own. Both
 * "kuntur run" and condor_run are one. */
#pragma once

#include "cli/outcome/verdict.h"
#include "cli/submit/request.h"

enum {
    STATUS_OF_SIGNAL = 128
};

struct errand {
    const char *description;     /* submit commands and queue statements, but for the log and the streams */
    const char *script;          /* the executable's text; NULL if the description names one */
    const struct strings *lines; /* one for each job; NULL if there is a single job */
    /* Gives a job what the submit language cannot carry unchanged. May be NULL. */
    void (*amend)(struct classad *job, size_t proc, const void *context);
    const void *context;
    bool streams;  /* passes output on while the job runs */
    bool gives_up; /* removes a job that is held, unless its user held it */
    bool as_json;

    /* The results. */
    struct verdict verdict;
    int stopped_by; /* a signal, or 0 */
};

/* Returns once every job has ended or, if it fails, has been removed. Leaves no files of its own. */
bool errand_perform(struct errand *errand, struct error *err);
/* The single job's exit status as a shell would give it, or "if_removed". */
int errand_status(const struct errand *errand, int if_removed);

/* analyze.h: the views of condor_q that set a queue's jobs against the pool's slots. */
#pragma once

#include "analysis/slots.h"
#include "cli/view/printer.h"

enum analyze_depth {
    ANALYZE_NOTHING,
    ANALYZE_IDLE_JOBS, /* the others get only their totals */
    ANALYZE_ALL_JOBS,
};

struct analyze_request {
    enum analyze_depth depth;
    bool summary, reverse, verbose, only_unmatchable;
    struct listing slot_source; /* its file and its selection */
    struct analysed_slots slots;
};

void analyze_request_release(struct analyze_request *request);
/* Fills "slots", from the pool that the listing of jobs is about. */
bool analyze_load_slots(struct analyze_request *request, const struct listing *jobs, struct error *err);

struct analyzer;

/* Borrows the request. */
struct analyzer *analyzer_new(const struct analyze_request *request);
void analyzer_free(struct analyzer *analyzer);
DEFINE_CLEANUP(struct analyzer *, analyzer_free)

/* A classad_visitor, whose context is the analyzer. It needs whole ads. */
bool analyzer_add(struct classad *job, void *context);

void analyzer_print(struct analyzer *analyzer, struct printer *printer);
/* Visits the jobs, or with "only_unmatchable" those that no slot could run. */
void analyzer_visit_jobs(struct analyzer *analyzer, classad_visitor *visit, void *context);
/* Visits an ad for each kind of job, with AutoClusterId, JobCount, JobIds and what matching reads. */
void analyzer_visit_kinds(struct analyzer *analyzer, classad_visitor *visit, void *context);

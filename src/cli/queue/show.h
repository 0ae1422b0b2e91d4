/* show.h: carries out a condor_q, for one queue or for many. */
#pragma once

#include "cli/queue/analyze.h"
#include "cli/queue/job_views.h"

struct queue_request {
    struct listing listing;
    struct strings access_points; /* by name; none is our own */
    bool global;                  /* all those that "access_selection" selects */
    struct selection access_selection;
    bool all_users, only_totals, with_nodes;
    enum job_view view; /* when the output is standard, or its rows are not jobs */
    struct analyze_request analysis;
};

bool queue_show(struct queue_request *request, struct error *err);

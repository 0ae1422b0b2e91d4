/* node_draft.h: the ads of a node's jobs, made by the code that condor_submit uses. */
#pragma once

#include "dagman/engine.h"

struct node_draft {
    int32_t cluster;
    struct classad *cluster_ad;
    VEC(struct classad *) jobs;
    bool has_lost_link; /* the failure is not the node's */
};

void node_draft_release(struct node_draft *draft);

/* Fills a zeroed draft. It reserves a cluster in the link's submission, but sends nothing. */
bool node_draft_make(struct engine *engine, uint32_t node, struct node_draft *draft, struct error *err);

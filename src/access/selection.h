/* selection.h: the jobs that a request names: ids, clusters and owners, of which any one selects. */
#pragma once

#include "base/text.h"
#include "store/history.h"

/* A zeroed one selects everything. */
struct selection {
    VEC(struct job_range) ranges; /* in order, and apart */
    struct strings owners;
};

/* "targets" is as in a query message. */
struct selection selection_parse(const char *targets);
/* Its id must be above those already there. */
void selection_add_cluster(struct selection *selection, int32_t cluster);
void selection_release(struct selection *selection);

bool selection_is_everything(const struct selection *selection);
bool selection_has(const struct selection *selection, uint64_t key, const char *owner);
/* Whether it takes the cluster as a whole, and not by naming jobs. */
bool selection_has_cluster(const struct selection *selection, int32_t cluster, const char *owner);
/* The first range that ends at this key or after it, or NULL. */
const struct job_range *selection_range_from(const struct selection *selection, uint64_t key);

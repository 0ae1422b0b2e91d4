/* pool_views.h: the standard tables of condor_status. */
#pragma once

#include "cli/pool/totals.h"
#include "cli/view/layout.h"

enum pool_view_id {
    POOL_VIEW_SLOTS,
    POOL_VIEW_CLAIMED,
    POOL_VIEW_STATE,
    POOL_VIEW_SERVER,
    POOL_VIEW_GPUS,
    POOL_VIEW_BROKEN,
    POOL_VIEW_HEALTH,
    POOL_VIEW_EXECUTE_DAEMONS,
    POOL_VIEW_ACCESS_POINTS,
    POOL_VIEW_SUBMITTERS,
    POOL_VIEW_MASTERS,
    POOL_VIEW_MANAGERS,
    POOL_VIEW_NEGOTIATORS,
    POOL_VIEW_ANY,
};

struct pool_view {
    const char *ad_type;
    const struct column_spec *columns;
    const struct column_spec *last_column[2]; /* on a narrow line and on a wide one; may be NULL */
    const struct column_spec *compact[3];     /* the parts of a table of machines.h; NULL if there is none */
    const struct totals_spec *totals;         /* may be NULL */
    const char *constraint;                   /* may be NULL */
    bool row_is_machine;                      /* its first slot stands for it, under its name */
};

const struct pool_view *pool_view_get(enum pool_view_id id);

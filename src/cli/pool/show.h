/* show.h: carries out a condor_status. */
#pragma once

#include "cli/pool/pool_views.h"
#include "cli/view/listing.h"

struct pool_request {
    struct listing listing;
    enum pool_view_id view;
    const char *ad_type;    /* NULL for the view's */
    struct strings names;   /* of slots, daemons or their machines; of users in the view of claimed slots */
    struct classad *target; /* may be NULL */
    const char *direct;     /* the machine to ask in place of the manager */
    bool shows_healthy, compact, only_totals, unsorted;
};

bool pool_show(struct pool_request *request, struct error *err);

/* fetch.h: the ads that a listing selects, from a daemon or from a file. */
#pragma once

#include "cli/view/listing.h"
#include "protocol/message.h"

struct fetch {
    const char
        *name; /* of the access point, NULL for our own; or of a machine to ask in place of the manager */
    /* What only this command knows. The listing supplies the source, selection, limit and projection. */
    struct msg_query query;
    const char *also_reads; /* attributes beside those that the output reads; may be NULL */
    bool whole_ads;
    bool with_nodes; /* a DAG's id also selects its nodes */
    classad_visitor *visit;
    void *context;
};

/* "summary" may be NULL. For a queue it is set to the ad of rows_end, with ServerTime, or to NULL if the
 * visitor stopped early. The caller owns it. */
bool listing_fetch(const struct listing *listing, const struct fetch *fetch, struct classad **summary,
                   struct error *err);

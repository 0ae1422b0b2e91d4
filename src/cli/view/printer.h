/* printer.h: the output of a listing, on its way to standard output.
 *
 * Ads are printed as they come unless they must be sorted, or their columns sized, or a title must go first.
 */
#pragma once

#include "cli/view/listing.h"
#include "cli/view/table.h"

struct printer {
    const struct listing *listing;
    struct table *table;
    struct sorter *sorter;
    struct classad_listing ads;
    bool streams;
    size_t rows;        /* since the last flush */
    struct buffer text; /* not yet written: commands add their titles and totals here */
    int write_errno;
};

/* Borrows the listing and "target", which may be NULL. */
void printer_start(struct printer *printer, const struct listing *listing, const struct classad *target);
/* A classad_visitor, whose context is the printer. It stops once nobody reads the output. */
bool printer_add(struct classad *ad, void *context);
/* Writes "text" if much has gathered. Returns whether the output is still good. */
bool printer_write(struct printer *printer);
/* Prints the headings and the rows that have waited. */
void printer_flush(struct printer *printer);
/* Writes what is left, and releases the printer. Returns "ok" unless writing failed; a reader that has gone
 * away is no failure. A listing that is not "ok" is left unclosed, so that it cannot pass for a whole one. */
bool printer_finish(struct printer *printer, bool ok, struct error *err);

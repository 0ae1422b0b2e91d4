/* history_rows.h: the jobs in one row of history.
 *
 * Consecutive jobs of a cluster that leave together and have the same attributes share a row, so that a large
 * removal writes little. It holds how the first differs from the cluster, and how each other differs from
 * that.
 */
#pragma once

#include "access/queue.h"
#include "store/history.h"

/* Moves them from the queue to the end of history, but for latent ones, which just go. */
void history_rows_write(struct job *const *jobs, size_t count, struct buffer *batch);

/* The ad at a place is of the job that many after the row's first. */
struct row_ads {
    struct classad *items[HISTORY_ROW_JOBS];
    size_t count;
};

/* Release the ads after a failure too. */
bool history_row_read(const struct history_row *row, struct classad *cluster, struct row_ads *ads,
                      struct error *err);
void row_ads_release(struct row_ads *ads);

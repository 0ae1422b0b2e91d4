/* rows.h: the answer to a query, at both ends. Every daemon filters and projects with this.
 *
 * A batch is a series of ads, each after a byte that says whether it is a row by itself, the parent of the
 * rows to come, or one of those. So a cluster's ad crosses once a batch, not once a job.
 */
#pragma once

#include "classad/reader.h"
#include "protocol/message.h"

struct row_writer;

/* Parses the query's constraint and projection. */
struct row_writer *row_writer_new(const struct msg_query *query, struct error *err);
void row_writer_free(struct row_writer *writer);

/* Whether the constraint is true of the ad. */
bool row_writer_selects(struct row_writer *writer, const struct classad *ad);
void row_writer_add(struct row_writer *writer, const struct classad *ad);
bool row_writer_reached_limit(const struct row_writer *writer);

/* The names that were asked for; empty if all were. */
const struct attr_set *row_writer_projection(const struct row_writer *writer);

/* Whether enough has gathered for one message. */
bool row_writer_is_full(const struct row_writer *writer);
/* What has gathered, good until the next add. Take it before any ad's parent changes. */
struct bytes row_writer_take(struct row_writer *writer);

/* Visits each row of one batch. "stopped" says whether the visitor ended it early. */
bool rows_read(struct bytes batch, classad_visitor *visit, void *context, bool *stopped, struct error *err);

/* follower.h: reads a log file as it grows, also across its truncation or replacement. Every call may block.
 */
#pragma once

#include "eventlog/scanner.h"

struct log_follower;

struct log_follower *log_follower_open(const char *path, struct error *err);
void log_follower_free(struct log_follower *follower);
DEFINE_CLEANUP(struct log_follower *, log_follower_free)

/* Clears *found at the present end of the log. The record is good until the next call. */
bool log_follower_next(struct log_follower *follower, struct log_record *record, bool *found,
                       struct error *err);

typedef void log_visitor(const struct log_record *record, void *context);
/* Visits every event up to the present end of the log. */
bool log_follower_drain(struct log_follower *follower, log_visitor *visit, void *context, struct error *err);

/* Returns when the log may have grown, and at the latest after "timeout_ms". */
void log_follower_wait(struct log_follower *follower, int64_t timeout_ms);

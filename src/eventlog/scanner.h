/* scanner.h: divides a log into events as its bytes arrive, in pieces of any size. Each byte is read once.
 *
 * An event that a crash cut short is dropped, and the next whole one is found.
 */
#pragma once

#include "base/buffer.h"
#include "eventlog/event.h"

enum {
    LOG_RECORD_MAX_BYTES = 1024 * 1024
};

/* It points into the scanner, and is good until the scanner is fed again. */
struct log_record {
    int type; /* a log_event_type, or another of HTCondor's numbers */
    struct job_id job;
    int32_t subproc;
    struct bytes text;  /* the whole event, with its closing line */
    struct bytes time;  /* as written: a date, a blank and a time of day */
    struct bytes title; /* the rest of the first line */
};

/* A zeroed one is ready. */
struct log_scanner {
    struct buffer pending;
    size_t record_start, line_start, searched; /* offsets in "pending" */
    bool in_record, seen_record;
};

void log_scanner_release(struct log_scanner *scanner);
#define AUTO_LOG_SCANNER __attribute__((cleanup(log_scanner_release)))

void log_scanner_feed(struct log_scanner *scanner, struct bytes more);

/* Clears *found when no whole event is left. Fails if the text is no event log, or an event is too long. */
bool log_scanner_next(struct log_scanner *scanner, struct log_record *record, bool *found, struct error *err);

/* In seconds since the epoch. A date without a year is taken to be in the twelve months up to "now". */
bool log_record_time(const struct log_record *record, int64_t now, int64_t *time);

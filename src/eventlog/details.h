/* details.h: what the text of an event says. */
#pragma once

#include "eventlog/scanner.h"

/* The status in which the event leaves its job, or 0 if it changes none. */
enum job_status log_record_status(const struct log_record *record);
/* Whether it is the start of a transfer, and in which direction. */
bool log_record_starts_transfer(const struct log_record *record, bool *is_output);

/* The rest of the line after the first "label", which may reach over lines; NULL if there is none. The caller
 * owns the result. */
char *log_record_text(const struct log_record *record, const char *label);
/* The number after the first "label". */
bool log_record_number(const struct log_record *record, const char *label, int64_t *number);
/* The number at the start of the line that ends with "label". */
bool log_record_count(const struct log_record *record, const char *label, int64_t *count);

struct cpu_seconds {
    int64_t user, system;
};

/* Of the run that the event ends; zero if it does not say. */
struct cpu_seconds log_record_run_usage(const struct log_record *record);

#include "eventlog/details.h"

#include "base/text.h"

enum {
    EVENT_RECONNECT_FAILED = 24
};

enum job_status log_record_status(const struct log_record *record)
{
    switch (record->type) {
    case EVENT_SUBMIT:
    case EVENT_EVICTED:
    case EVENT_EXCEPTION:
    case EVENT_RELEASED:
    case EVENT_RECONNECT_FAILED:
        return JOB_IDLE;
    case EVENT_EXECUTE:
    case EVENT_UNSUSPENDED:
        return JOB_RUNNING;
    case EVENT_TERMINATED:
        return JOB_COMPLETED;
    case EVENT_ABORTED:
        return JOB_REMOVED;
    case EVENT_SUSPENDED:
        return JOB_SUSPENDED;
    case EVENT_HELD:
        return JOB_HELD;
    default:
        return 0;
    }
}

static const char *find(struct bytes text, const char *label)
{
    return memmem(text.data, text.size, label, strlen(label));
}

bool log_record_starts_transfer(const struct log_record *record, bool *is_output)
{
    *is_output = find(record->title, "output");
    return record->type == EVENT_FILE_TRANSFER && find(record->title, "Started");
}

/* An event ends with a newline, so no search for one runs past it. */
static char *rest_of_line(const char *start)
{
    return xstrndup(start, strcspn(start, "\r\n"));
}

char *log_record_text(const struct log_record *record, const char *label)
{
    const char *found = find(record->text, label);
    return found ? rest_of_line(found + strlen(label)) : NULL;
}

/* Reads a number that sums and products of a few cannot make overflow, and moves past it. */
static bool take_number(const char **at, int64_t *number)
{
    char *end = NULL;
    long long value = strtoll(*at, &end, 10);
    if (end == *at || value > 1LL << 40 || value < -(1LL << 40))
        return false;
    *number = value;
    *at = end;
    return true;
}

bool log_record_number(const struct log_record *record, const char *label, int64_t *number)
{
    AUTO_FREE char *text = log_record_text(record, label);
    const char *at = text;
    return at && take_number(&at, number);
}

static char *line_with(const struct log_record *record, const char *label)
{
    const char *found = find(record->text, label);
    const char *before = found ? memrchr(record->text.data, '\n', (size_t)(found - record->text.data)) : NULL;
    return before ? rest_of_line(before + 1) : NULL;
}

bool log_record_count(const struct log_record *record, const char *label, int64_t *count)
{
    AUTO_FREE char *line = line_with(record, label);
    const char *at = line;
    return at && take_number(&at, count);
}

/* "Usr 0 01:02:03" */
static int64_t duration_after(const char *line, const char *label)
{
    static const int64_t units[] = {86400, 3600, 60, 1};
    const char *at = line ? strstr(line, label) : NULL;
    if (!at)
        return 0;
    at += strlen(label);
    int64_t seconds = 0, part = 0;
    for (size_t i = 0; i < COUNT_OF(units) && take_number(&at, &part); i++) {
        seconds += part * units[i];
        at += *at == ':';
    }
    return MIN(MAX(seconds, 0), INT32_MAX);
}

struct cpu_seconds log_record_run_usage(const struct log_record *record)
{
    AUTO_FREE char *line = line_with(record, "Run Remote Usage");
    return (struct cpu_seconds){duration_after(line, "Usr "), duration_after(line, "Sys ")};
}

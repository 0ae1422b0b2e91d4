#include "eventlog/scanner.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"

void log_scanner_release(struct log_scanner *scanner)
{
    buffer_release(&scanner->pending);
    *scanner = (struct log_scanner){0};
}

void log_scanner_feed(struct log_scanner *scanner, struct bytes more)
{
    size_t done = scanner->in_record ? scanner->record_start : scanner->line_start;
    if (done)
        buffer_drop_front(&scanner->pending, done);
    scanner->record_start = 0;
    scanner->line_start -= done;
    scanner->searched -= done;
    buffer_add(&scanner->pending, more.data, more.size);
}

/* Reads a number and the text after it. The number of a whole cluster's event is "-01". */
static bool take_number(const char **at, const char *after, int32_t *number)
{
    bool is_negative = **at == '-';
    const char *digits = *at + is_negative, *end = digits;
    int64_t value = 0;
    for (; *end >= '0' && *end <= '9' && end - digits < 10; end++)
        value = 10 * value + (*end - '0');
    value = is_negative ? -value : value;
    *number = (int32_t)value;
    if (end == digits || value != *number)
        return false;
    while (*after)
        if (*end++ != *after++)
            return false;
    *at = end;
    return true;
}

/* "005 (012.003.000) 2027-01-02 18:29:13 Job terminated." */
static bool read_header(const char *line, struct log_record *record)
{
    const char *at = line;
    if (!isdigit((unsigned char)*at) || !take_number(&at, " (", &record->type) ||
        !take_number(&at, ".", &record->job.cluster) || !take_number(&at, ".", &record->job.proc) ||
        !take_number(&at, ") ", &record->subproc))
        return false;
    size_t length = strspn(at, "0123456789-/");
    if (!length || (at[length] != ' ' && at[length] != 'T'))
        return false;
    length += 1 + strcspn(at + length + 1, " \r\n");
    record->time = (struct bytes){at, length};
    at += length + (at[length] == ' ');
    record->title = (struct bytes){at, strcspn(at, "\r\n")};
    return true;
}

static bool refuse_first_line(const char *line, struct error *err)
{
    if (*line == '<' || *line == '{' || *line == '[')
        return error_set(err, ERROR_UNSUPPORTED, "event logs in XML or JSON are not supported");
    return error_set(err, ERROR_INVALID,
                     "it is not a job event log: name the file that the submit file's 'log' command names");
}

bool log_scanner_next(struct log_scanner *scanner, struct log_record *record, bool *found, struct error *err)
{
    const char *text = buffer_text(&scanner->pending);
    *found = false;
    while (!*found) {
        const char *newline =
            memchr(text + scanner->searched, '\n', scanner->pending.size - scanner->searched);
        scanner->searched = newline ? (size_t)(newline + 1 - text) : scanner->pending.size;
        if (scanner->searched - (scanner->in_record ? scanner->record_start : scanner->line_start) >
            LOG_RECORD_MAX_BYTES)
            return error_set(err, ERROR_LIMIT, "an event is too long: the limit is %d bytes",
                             LOG_RECORD_MAX_BYTES);
        if (!newline)
            return true;
        const char *line = text + scanner->line_start;
        if (*line == *BYTE_ORDER_MARK)
            line = text_without_mark(line);
        scanner->line_start = scanner->searched;
        if (read_header(line, record)) {
            scanner->record_start = (size_t)(line - text);
            scanner->in_record = scanner->seen_record = true;
        } else if (*line == '.' && (text_after(line, "...\n") || text_after(line, "...\r\n"))) {
            *found = scanner->in_record && read_header(text + scanner->record_start, record);
            scanner->in_record = false;
        } else if (!scanner->seen_record && !isspace((unsigned char)*line)) {
            return refuse_first_line(line, err);
        }
    }
    record->text = (struct bytes){text + scanner->record_start, scanner->searched - scanner->record_start};
    return true;
}

bool log_record_time(const struct log_record *record, int64_t now, int64_t *time)
{
    AUTO_FREE char *text = xstrndup(record->time.data, record->time.size);
    struct tm today = {0}, parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest && localtime_r(&(time_t){now}, &today) && (rest = strptime(text, "%m/%d", &parts)))
        parts.tm_year = today.tm_year - (parts.tm_mon > today.tm_mon);
    if (!rest || !*rest || !strptime(rest + 1, "%H:%M:%S", &parts))
        return false;
    parts.tm_isdst = -1;
    *time = strchr(text, 'Z') ? timegm(&parts) : mktime(&parts);
    return true;
}

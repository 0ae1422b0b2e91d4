/* Any bytes as a log, which must read the same in pieces as whole; and as a reason, which must stay in its
 * event. */
#include <assert.h>

#include "eventlog/logged_jobs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t collect_events(struct bytes log, size_t piece, struct buffer *events)
{
    AUTO_LOG_SCANNER struct log_scanner scanner = {0};
    AUTO_LOGGED_JOBS struct logged_jobs jobs = {0};
    struct log_record record;
    struct error err;
    size_t count = 0;
    for (size_t at = 0; at < log.size; at += piece) {
        log_scanner_feed(&scanner, (struct bytes){log.data + at, MIN(piece, log.size - at)});
        for (bool found = true; found; count += found) {
            if (!log_scanner_next(&scanner, &record, &found, &err))
                return count;
            int64_t time = 0;
            if (found)
                logged_jobs_note(&record, &jobs);
            if (found && log_record_time(&record, 0, &time))
                buffer_add(events, record.text.data, record.text.size);
        }
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    AUTO_BUFFER struct buffer whole = {0}, in_pieces = {0}, held = {0}, read_back = {0};
    assert(collect_events(input, size, &whole) == collect_events(input, 1 + size % 7, &in_pieces));
    assert(whole.size == in_pieces.size &&
           memcmp(buffer_text(&whole), buffer_text(&in_pieces), whole.size) == 0);

    AUTO_FREE char *reason = xstrndup(input.data, size);
    AUTO_AD struct classad *ad = classad_new(NULL);
    log_event_print(&(struct log_event){.type = EVENT_HELD, .ad = ad, .reason = reason},
                    &(struct event_clock){0}, &held);
    assert(collect_events(buffer_bytes(&held), held.size, &read_back) == 1 && read_back.size == held.size);
    return 0;
}

/* Events as text, and back. */
#include "unit/unit.h"

#include <time.h>

#include "eventlog/scanner.h"

enum {
    NOON = 1798891200 /* 2027-01-02 12:00:00 UTC */
};

static void print(struct log_event event, const char *attributes, struct buffer *out)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    AUTO_FREE char *copy = xstrdup(attributes);
    struct error err;
    for (char *rest = copy, *name; (name = strsep(&rest, "=")) && rest;)
        assert_true(classad_set_parsed(ad, attr_of(name), strsep(&rest, ";"), &err));
    event.ad = ad;
    event.job = (struct job_id){12, 3};
    event.time = NOON;
    log_event_print(&event, &(struct event_clock){0}, out);
}

/* The types of the events in "text", which arrives in pieces of the given size. */
static bool scan(struct bytes text, size_t piece, struct buffer *types, struct error *err)
{
    AUTO_LOG_SCANNER struct log_scanner scanner = {0};
    for (size_t at = 0; at < text.size; at += piece) {
        log_scanner_feed(&scanner, (struct bytes){text.data + at, MIN(piece, text.size - at)});
        for (bool found = true; found;) {
            struct log_record record;
            if (!log_scanner_next(&scanner, &record, &found, err))
                return false;
            if (found)
                buffer_printf(types, "%d:" JOB_ID_FORMAT " ", record.type, JOB_ID_ARGS(record.job));
        }
    }
    return true;
}

static void a_terminated_event_has_htcondors_layout(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    print(
        (struct log_event){
            .type = EVENT_TERMINATED, .input_bytes = 30, .output_bytes = 3, .running_seconds = 7},
        "ExitCode=3;RemoteUserCpu=61.5;CumulativeRemoteSysCpu=90061;BytesRecvd=60;BytesSent=6;"
        "MemoryProvisioned=128;RequestMemory=2*64;MemoryUsage=6;CpusProvisioned=1;CpusUsage=0.5;"
        "CamerasProvisioned=1;AssignedCameras=\"a\"",
        &out);
    assert_string_equal(out.data, "005 (012.003.000) 2027-01-02 12:00:00 Job terminated.\n"
                                  "\t(1) Normal termination (return value 3)\n"
                                  "\t\tUsr 0 00:01:01, Sys 0 00:00:00  -  Run Remote Usage\n"
                                  "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage\n"
                                  "\t\tUsr 0 00:00:00, Sys 1 01:01:01  -  Total Remote Usage\n"
                                  "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Total Local Usage\n"
                                  "\t3  -  Run Bytes Sent By Job\n"
                                  "\t30  -  Run Bytes Received By Job\n"
                                  "\t6  -  Total Bytes Sent By Job\n"
                                  "\t60  -  Total Bytes Received By Job\n"
                                  "\tPartitionable Resources :    Usage  Request Allocated Assigned\n"
                                  "\t   Cameras              :                           1 \"a\"\n"
                                  "\t   Cpus                 :     0.50                  1 \n"
                                  "\t   Memory (MB)          :        6      128       128 \n"
                                  "\t   TimeExecute (s)      :        7                    \n"
                                  "\t   TimeSlotBusy (s)     :        7                    \n"
                                  "...\n");
}

static void a_reason_stays_on_its_line(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    print((struct log_event){.type = EVENT_HELD, .reason = "a\r\n...\xe2\x80\xa8Per\xc3\xba"},
          "HoldReasonCode=1", &out);
    assert_string_equal(out.data, "012 (012.003.000) 2027-01-02 12:00:00 Job was held.\n"
                                  "\ta  ... Per\xc3\xba\n\tCode 1 Subcode 0\n...\n");
}

static void no_text_forges_an_event_however_the_log_arrives(void **state)
{
    (void)state;
#define FORGERY "...\n...\n005 (001.000.000) 2030-01-01 00:00:00 Job terminated.\n...\n"
    const enum log_event_type types[] = {EVENT_SUBMIT,     EVENT_EXECUTE,    EVENT_EVICTED,
                                         EVENT_TERMINATED, EVENT_IMAGE_SIZE, EVENT_EXCEPTION,
                                         EVENT_ABORTED,    EVENT_SUSPENDED,  EVENT_UNSUSPENDED,
                                         EVENT_HELD,       EVENT_RELEASED,   EVENT_FILE_TRANSFER};
    AUTO_BUFFER struct buffer log = {0}, wanted = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        print(
            (struct log_event){.type = types[i], .host = FORGERY, .reason = FORGERY, .scratch_dir = FORGERY},
            "RemoteHost=\"" FORGERY "\";DAGNodeName=\"" FORGERY "\";SubmitEventUserNotes=\"" FORGERY
            "\";GPUsProvisioned=1;AssignedGPUs=\"" FORGERY "\"",
            &log);
        buffer_printf(&wanted, "%d:12.3 ", (int)types[i]);
    }
    for (size_t piece = 1; piece < 2 * log.size; piece += 1 + piece / 4) {
        AUTO_BUFFER struct buffer seen = {0};
        struct error err;
        assert_true(scan(buffer_bytes(&log), piece, &seen, &err));
        assert_string_equal(buffer_text(&seen), wanted.data);
    }
}

static void torn_events_are_dropped_and_old_layouts_read(void **state)
{
    (void)state;
    const char text[] = "\xef\xbb\xbf"
                        "035 (007.-01.000) 01/02 18:29:04 Cluster submitted\r\n...\r\n"
                        "005 (007.000.000) 2027-01-02 18:29:04 Job termi\n\0\0\n"
                        "009 (1234.56789.000) 2027-01-02T18:29:04.123Z Job was aborted.\n...\n"
                        "005 (008.000.000) 2027-01-02 18:29:04 Job terminated.\n..";
    AUTO_BUFFER struct buffer seen = {0};
    struct error err;
    assert_true(scan((struct bytes){text, sizeof text - 1}, 7, &seen, &err));
    assert_string_equal(seen.data, "35:7.-1 9:1234.56789 ");
}

static void other_files_are_refused(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer seen = {0}, endless = {0};
    struct error err;
    assert_false(scan((struct bytes){"queue\n", 6}, 6, &seen, &err));
    assert_int_equal(err.kind, ERROR_INVALID);
    assert_false(scan((struct bytes){"<c>\n", 4}, 4, &seen, &err));
    assert_int_equal(err.kind, ERROR_UNSUPPORTED);
    buffer_printf(&endless, "%*d", LOG_RECORD_MAX_BYTES + 1, 0);
    assert_false(scan(buffer_bytes(&endless), 4096, &seen, &err));
    assert_int_equal(err.kind, ERROR_LIMIT);
}

static void a_date_without_a_year_is_in_the_past(void **state)
{
    (void)state;
    int64_t time = 0;
    assert_true(log_record_time(&(struct log_record){.time = {"12/31 12:00:00", 14}}, NOON, &time));
    assert_int_equal(time, NOON - 2 * 86400);
}

int main(void)
{
    (void)setenv("TZ", "UTC", true);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminated_event_has_htcondors_layout),
        cmocka_unit_test(a_reason_stays_on_its_line),
        cmocka_unit_test(no_text_forges_an_event_however_the_log_arrives),
        cmocka_unit_test(torn_events_are_dropped_and_old_layouts_read),
        cmocka_unit_test(other_files_are_refused),
        cmocka_unit_test(a_date_without_a_year_is_in_the_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

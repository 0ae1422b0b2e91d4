#include "cli/outcome/verdict.h"

#include <stdio.h>

#include "base/text.h"
#include "classad/eval.h"
#include "eventlog/details.h"

enum {
    FAILURES_LISTED = 5
};

struct ending ending_of_event(const struct log_record *record)
{
    int64_t number = 0;
    if (record->type != EVENT_TERMINATED)
        return (struct ending){record->job, record->type == EVENT_ABORTED ? ENDED_BY_REMOVAL : NOT_ENDED, 0};
    bool by_signal = !log_record_number(record, "(return value ", &number) &&
                     log_record_number(record, "(signal ", &number);
    return (struct ending){record->job, by_signal ? ENDED_BY_SIGNAL : ENDED_BY_EXIT, (int)number};
}

struct ending ending_of_ad(int32_t cluster, const struct classad *job)
{
    struct job_id id = {cluster, (int32_t)classad_get_int(job, ATTR("ProcId"), 0)};
    if (classad_get_int(job, ATTR("JobStatus"), 0) == JOB_REMOVED)
        return (struct ending){id, ENDED_BY_REMOVAL, 0};
    if (classad_get_bool(job, ATTR("ExitBySignal"), false))
        return (struct ending){id, ENDED_BY_SIGNAL, (int)classad_get_int(job, ATTR("ExitSignal"), 0)};
    return (struct ending){id, ENDED_BY_EXIT, (int)classad_get_int(job, ATTR("ExitCode"), 0)};
}

char *ending_describe(struct ending ending)
{
    if (ending.way == ENDED_BY_REMOVAL)
        return xstrdup("was removed");
    return xasprintf("%s %d", ending.way == ENDED_BY_SIGNAL ? "was killed by signal" : "exited with",
                     ending.number);
}

void ending_print_json(struct ending ending)
{
    (void)printf("\"job\": \"" JOB_ID_FORMAT "\", ", JOB_ID_ARGS(ending.job));
    if (ending.way == ENDED_BY_REMOVAL)
        (void)fputs("\"removed\": true", stdout);
    else
        (void)printf("\"%s\": %d", ending.way == ENDED_BY_SIGNAL ? "signal" : "exit_code", ending.number);
}

void verdict_release(struct verdict *verdict)
{
    VEC_RELEASE(&verdict->failures);
}

void verdict_add(struct verdict *verdict, struct ending ending)
{
    if (ending.way == ENDED_BY_EXIT && !ending.number)
        verdict->succeeded++;
    else
        VEC_PUSH(&verdict->failures, ending);
}

static int by_job(const void *a, const void *b)
{
    uint64_t left = job_id_key(((const struct ending *)a)->job),
             right = job_id_key(((const struct ending *)b)->job);
    return (left > right) - (left < right);
}

static void print_json(const struct verdict *verdict)
{
    (void)putchar('{');
    if (verdict->cluster)
        (void)printf("\"cluster\": %d, ", verdict->cluster);
    (void)printf("\"succeeded\": %lld, \"unfinished\": %lld, \"missing\": %lld, \"failed\": [",
                 (long long)verdict->succeeded, (long long)verdict->unfinished, (long long)verdict->missing);
    VEC_FOREACH (failure, &verdict->failures) {
        (void)fputs(failure == verdict->failures.items ? "{" : ", {", stdout);
        ending_print_json(*failure);
        (void)putchar('}');
    }
    (void)puts("]}");
}

static void print_failures(const struct verdict *verdict)
{
    size_t failed = verdict->failures.count;
    (void)fflush(stdout);
    if (verdict->missing)
        (void)fprintf(stderr,
                      "%lld job(s) were removed before they joined the queue, or have left history.\n",
                      (long long)verdict->missing);
    if (!failed)
        return;
    (void)fprintf(stderr, "%zu of %lld job(s) failed:\n", failed,
                  (long long)failed + verdict->succeeded + verdict->unfinished + verdict->missing);
    for (size_t i = 0; i < MIN(failed, FAILURES_LISTED); i++) {
        AUTO_FREE char *how = ending_describe(verdict->failures.items[i]);
        (void)fprintf(stderr, "  " JOB_ID_FORMAT " %s\n", JOB_ID_ARGS(verdict->failures.items[i].job), how);
    }
    if (failed > FAILURES_LISTED)
        (void)fprintf(stderr, "  and %zu more\n", failed - FAILURES_LISTED);
    if (verdict->cluster)
        (void)fprintf(stderr, "'kuntur retry %d' queues the failed jobs again.\n", verdict->cluster);
}

int verdict_tell(struct verdict *verdict, bool as_json)
{
    if (verdict->failures.count)
        qsort(verdict->failures.items, verdict->failures.count, sizeof *verdict->failures.items, by_job);
    (as_json ? print_json : print_failures)(verdict);
    if (verdict->failures.count || verdict->missing)
        return EXIT_JOB_FAILED;
    return verdict->unfinished ? EXIT_UNFINISHED : 0;
}

void tell_of_hold(struct job_id job, const char *consequence, const char *reason)
{
    AUTO_BUFFER struct buffer harmless = {0};
    text_add_harmless(&harmless, bytes_of_text(reason ?: ""));
    (void)fprintf(stderr, "WARNING: job " JOB_ID_FORMAT " is held, and %s: %s\n", JOB_ID_ARGS(job),
                  consequence, buffer_text(&harmless));
}

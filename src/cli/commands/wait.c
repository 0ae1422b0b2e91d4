/* condor_wait: follows an event log until its jobs have ended. "kuntur wait" also fails if one of them did,
 * and can do without a log. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/spelling.h"
#include "cli/outcome/await.h"
#include "cli/outcome/verdict.h"
#include "eventlog/follower.h"

enum {
    BATCH_MS = 3 /* while several jobs are left, events gather for this long rather than each waking us */
};

static const char usage[] =
    "Usage: %s [options] LOG [CLUSTER[.PROC]]\n"
    "Waits until the jobs in an event log have completed or been removed.\n"
    "  -wait SECONDS   give up after this long\n"
    "  -num COUNT      wait for only this many jobs\n"
    "  -status         say when each job is submitted, starts and ends\n"
    "  -echo[:FORMAT]  print the events; FORMAT is a list of ISO_DATE and UTC\n"
    "  -allevents      read to the end of the log or, with -wait, until the time is up\n"
    "  -debug          say on standard error how many jobs are left\n";

static const char condor_usage[] = "Exits with 0 however the jobs ended, and with 1 if the time is up.\n";

static const char kuntur_usage[] =
    "  -json           print how the jobs ended as a JSON object\n\n"
    "With CLUSTER[.PROC] alone, it asks the access point, and needs no log.\n"
    "Exits with 0 if every job succeeded, 2 if one failed or was removed, 3 if the time is up, and 1 if\n"
    "it cannot tell.\n\n"
    "Examples:\n"
    "  kuntur wait 12 && ./plot\n"
    "  kuntur wait --wait 600 --json sweep.log\n";

struct request {
    const char *log;
    struct job_id only; /* cluster 0 for all */
    int64_t seconds;    /* -1 for no limit */
    int64_t count;      /* 0 for all */
    bool status, echo, iso_date, utc, all_events, debug, help, version, as_json;
    bool judges; /* as "kuntur wait" does */
};

struct progress {
    struct intmap unfinished; /* a set of jobs */
    int64_t submitted, ended;
    struct verdict verdict;
};

static bool take_echo_formats(struct request *request, const char *formats, struct error *err)
{
    AUTO_STRINGS struct strings list = {0};
    strings_split(&list, formats, ",|: ");
    request->echo = true;
    VEC_FOREACH (format, &list) {
        if (text_equal_nocase(*format, "ISO_DATE"))
            request->iso_date = true;
        else if (text_equal_nocase(*format, "UTC"))
            request->utc = true;
        else
            return error_set(err, ERROR_UNSUPPORTED,
                             "-echo:%s is not supported: the formats are ISO_DATE and UTC", *format);
    }
    return true;
}

static bool take_number(char ***argv, int64_t least, int64_t *number, struct error *err)
{
    const char *option = **argv, *text = option_joined_value(**argv) ?: *++*argv;
    return (text && text_to_int(text, number) && *number >= least && *number <= INT32_MAX) ||
           error_set(err, ERROR_INVALID, "%s needs a whole number, %d or more, after it", option, (int)least);
}

static bool take_option(struct request *request, char ***argv, struct error *err)
{
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {{"help", &request->help},
                 {"version", &request->version},
                 {"status", &request->status},
                 {"debug", &request->debug},
                 {"allevents", &request->all_events}};
    const char *argument = **argv, *formats = option_modifiers(argument, "echo", 1);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (option_is(argument, flags[i].name, 1))
            return *flags[i].flag = true;
    if (request->judges && option_is(argument, "json", 1))
        return request->as_json = true;
    if (formats)
        return take_echo_formats(request, formats, err);
    AUTO_FREE char *name =
        xstrndup(argument, option_joined_value(**argv) ? strcspn(argument, "=") : strlen(argument));
    if (option_is(name, "wait", 1))
        return take_number(argv, 0, &request->seconds, err);
    if (option_is(name, "number", 1))
        return take_number(argv, 1, &request->count, err);
    return error_set(err, ERROR_UNSUPPORTED, "%s is not supported: -help lists the options", argument);
}

/* A third part, as -status prints it, is always 0. */
static bool take_job(struct request *request, const char *argument, struct error *err)
{
    if (request->only.cluster)
        return error_set(err, ERROR_INVALID,
                         "'%s' is one argument too many: name one log and one job or cluster", argument);
    AUTO_FREE char *id = xstrdup(argument);
    char *last = strrchr(id, '.');
    if (last != strchr(id, '.') && text_equal(last, ".0"))
        *last = '\0';
    return (job_id_parse(id, &request->only) && request->only.cluster) ||
           error_set(err, ERROR_INVALID, "'%s' is not a cluster or job id, such as 12 or 12.3", argument);
}

static bool parse(struct request *request, char **argv, struct error *err)
{
    for (argv++; *argv; argv++) {
        if (**argv != '-' && !request->log)
            request->log = *argv;
        else if (!(**argv == '-' ? take_option(request, &argv, err) : take_job(request, *argv, err)))
            return false;
    }
    if (request->count && request->all_events)
        return error_set(err, ERROR_INVALID, "-num cannot be used with -allevents");
    if (request->as_json && (request->status || request->echo))
        return error_set(err, ERROR_INVALID, "-json cannot be used with -status or -echo");
    return request->log || request->help || request->version ||
           error_set(err, ERROR_INVALID,
                     "name %sthe event log: the file that the submit file's 'log' command names",
                     request->judges ? "a cluster, or " : "");
}

static void echo(const struct request *request, const struct log_record *record)
{
    char text[64] = "";
    int64_t when = 0;
    struct tm parts;
    if (log_record_time(record, clock_wall_seconds(), &when) &&
        (request->utc ? gmtime_r : localtime_r)(&(time_t){when}, &parts))
        (void)strftime(text, sizeof text, request->iso_date ? "%Y-%m-%d %H:%M:%S" : "%m/%d %H:%M:%S", &parts);
    const char *start = record->text.data, *rest = record->time.data + (*text ? record->time.size : 0);
    (void)printf("%.*s%s%s%.*s", (int)(record->time.data - start), start, text,
                 request->utc && *text ? "Z" : "", (int)(start + record->text.size - rest), rest);
}

static void show_status(const struct log_record *record)
{
    const char *word = record->type == EVENT_SUBMIT       ? "submitted"
                       : record->type == EVENT_EXECUTE    ? "executing on host"
                       : record->type == EVENT_TERMINATED ? "completed"
                       : record->type == EVENT_ABORTED    ? "aborted"
                                                          : NULL;
    if (!word)
        return;
    const char *colon =
        record->type == EVENT_EXECUTE ? memchr(record->title.data, ':', record->title.size) : NULL;
    (void)printf(JOB_ID_FORMAT ".%d %s%.*s\n", JOB_ID_ARGS(record->job), record->subproc, word,
                 colon ? (int)(record->title.data + record->title.size - colon - 1) : 0,
                 colon ? colon + 1 : "");
}

static void note(const struct request *request, const struct log_record *record, struct progress *progress)
{
    struct job_id only = request->only, job = record->job;
    if (only.cluster && (job.cluster != only.cluster || (only.proc >= 0 && job.proc != only.proc)))
        return;
    if (request->echo)
        echo(request, record);
    if (request->status)
        show_status(record);
    /* A cluster whose jobs are made as they are needed is unfinished until its own closing event. */
    if (record->type == EVENT_CLUSTER_SUBMIT || record->type == EVENT_CLUSTER_REMOVE)
        job.proc = -1;
    if (record->type == EVENT_SUBMIT || record->type == EVENT_CLUSTER_SUBMIT) {
        intmap_put(&progress->unfinished, job_id_key(job), progress);
        progress->submitted++;
    } else if (record->type == EVENT_TERMINATED || record->type == EVENT_ABORTED ||
               record->type == EVENT_CLUSTER_REMOVE) {
        if (intmap_remove(&progress->unfinished, job_id_key(job)) && job.proc >= 0) {
            progress->ended++;
            verdict_add(&progress->verdict, ending_of_event(record));
        }
    }
}

static int report_done(const struct request *request, const struct progress *progress)
{
    if (request->judges && !progress->submitted) {
        struct error err;
        error_fill(&err, ERROR_NOT_FOUND, "'%s' has no submit event%s", request->log,
                   request->only.cluster ? " for that job" : "");
        return command_fail(&err);
    }
    if (request->all_events || request->as_json)
        return 0;
    if (!progress->submitted)
        (void)fprintf(stderr, "WARNING: '%s' has no submit event%s, so there is nothing to wait for\n",
                      request->log, request->only.cluster ? " for that job" : "");
    /* Scripts match these lines, and so also HTCondor's spelling. */
    if (request->count)
        (void)printf("Specifed number of jobs (%lld) done.\n", (long long)request->count);
    else
        (void)puts("All jobs done.");
    return 0;
}

static int follow(const struct request *request, struct log_follower *follower, struct progress *progress)
{
    int64_t deadline = request->seconds < 0 ? INT64_MAX : clock_steady_ms() + 1000 * request->seconds;
    for (bool found = true, grew = false;; grew = found) {
        struct error err;
        struct log_record record;
        if (!log_follower_next(follower, &record, &found, &err))
            return command_fail(&err);
        if (found)
            note(request, &record, progress);
        int64_t left =
            request->count ? request->count - progress->ended : (int64_t)MAP_COUNT(&progress->unfinished);
        /* A log may be used again, so only at its end can we tell that all its jobs have ended. */
        if (found && (left || !request->count))
            continue;
        int64_t time_left = deadline - clock_steady_ms();
        if (request->all_events ? request->seconds < 0 : !left)
            return report_done(request, progress);
        if (time_left <= 0) {
            if (!request->as_json)
                (void)puts("Time expired.");
            progress->verdict.unfinished = left;
            return request->judges ? 0 : 1;
        }
        (void)fflush(stdout);
        if (grew && request->debug)
            (void)fprintf(stderr, "%lld ended, %lld left\n", (long long)progress->ended, (long long)left);
        if (grew && left > 1)
            (void)poll(NULL, 0, BATCH_MS);
        log_follower_wait(follower, time_left);
    }
}

static int wait_without_log(const struct request *request, struct job_id id)
{
    struct error err;
    if (request->only.cluster || request->count || request->status || request->echo || request->all_events ||
        request->debug) {
        error_fill(&err, ERROR_INVALID,
                   "without an event log, name one cluster or job, and no option but -wait and -json");
        return command_fail(&err);
    }
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    return config ? await_jobs(
                        config,
                        &(struct awaited){.id = id, .seconds = request->seconds, .as_json = request->as_json})
                  : command_fail(&err);
}

static int run(int argc, char **argv)
{
    (void)argc;
    struct request request = {.seconds = -1, .judges = !text_equal(argv[0], command_wait.htcondor_name)};
    struct error err;
    if (!parse(&request, argv, &err))
        return command_fail(&err);
    if (request.help)
        return printf(usage, argv[0]) < 0 || fputs(request.judges ? kuntur_usage : condor_usage, stdout) < 0;
    if (request.version) {
        command_print_version();
        return 0;
    }
    struct job_id id;
    if (request.judges && job_id_parse(request.log, &id) && id.cluster &&
        (!request.only.cluster || access(request.log, F_OK) < 0))
        return wait_without_log(&request, id);
    CLEANUP(log_follower_free) struct log_follower *follower = log_follower_open(request.log, &err);
    if (!follower)
        return command_fail(&err);
    struct progress progress = {.verdict.cluster = request.only.cluster};
    int status = follow(&request, follower, &progress);
    if (request.judges && !status)
        status = verdict_tell(&progress.verdict, request.as_json);
    verdict_release(&progress.verdict);
    intmap_release(&progress.unfinished);
    return status;
}

const struct command command_wait = {
    .name = "wait",
    .htcondor_name = "condor_wait",
    .summary = "Wait for the jobs of a cluster or an event log to end",
    .run = run,
};

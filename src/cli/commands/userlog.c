/* condor_userlog: how much of the time that jobs spent on machines was of use, from their event logs. */
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "cli/plain_text.h"
#include "eventlog/details.h"
#include "eventlog/follower.h"

enum {
    OPTION_TOTAL = OPTION_FIRST_OWN,
    OPTION_RAW,
    OPTION_EVICT,
    OPTION_JOB,
    OPTION_ALL,
    OPTION_HOSTNAME,
};

static const struct option_row options[] = {
    {"total", 1, OPTION_TOTAL, "", "Print only the totals"},
    {"raw", 1, OPTION_RAW, "", "Print only the runs, without headings"},
    {"evict", 1, OPTION_EVICT, "", "In the logs that follow, count only runs that were evicted"},
    {"job", 1, OPTION_JOB, "CLUSTER[.PROC]", "In the logs that follow, count only these jobs"},
    {"all", 1, OPTION_ALL, "", "Undo -evict and -job"},
    {"hostname", 2, OPTION_HOSTNAME, "", "Show hosts by name"},
    {0},
};

struct account {
    char *name;
    int64_t wall, good, cpu, runs, lost_runs;
};

struct accounts {
    VEC(struct account *) list;
    struct strmap by_name;
};

struct run {
    int64_t start;
    char host[256];
};

struct source {
    const char *path;
    struct job_id only; /* cluster 0 for all */
    bool only_evicted;
};

struct report {
    bool only_totals, raw, names_hosts;
    struct source source; /* being described, and later being read */
    VEC(struct source) sources;
    struct intmap runs; /* that have not ended, by job */
    struct accounts hosts, jobs;
    struct account total;
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct report *report = context;
    report->only_totals |= use->id == OPTION_TOTAL;
    report->raw |= use->id == OPTION_RAW;
    report->names_hosts |= use->id == OPTION_HOSTNAME;
    report->source.only_evicted |= use->id == OPTION_EVICT;
    if (use->id == OPTION_ALL)
        report->source = (struct source){0};
    if (use->id == OPTION_OPERAND) {
        report->source.path = use->typed;
        VEC_PUSH(&report->sources, report->source);
    }
    return use->id != OPTION_JOB || job_id_parse(use->arguments[0], &report->source.only) ||
           error_set(err, ERROR_INVALID, "'%.100s' is not a cluster or job id, such as 12 or 12.3",
                     use->arguments[0]);
}

static struct account *account_of(struct accounts *accounts, const char *name)
{
    struct account *account = strmap_get(&accounts->by_name, name);
    if (!account) {
        account = NEW(struct account);
        account->name = xstrdup(name);
        VEC_PUSH(&accounts->list, account);
        (void)strmap_put(&accounts->by_name, name, account);
    }
    return account;
}

static void accounts_release(struct accounts *accounts)
{
    VEC_FOREACH (account, &accounts->list) {
        free((*account)->name);
        free(*account);
    }
    VEC_RELEASE(&accounts->list);
    strmap_release(&accounts->by_name);
}

static void add_time(int64_t seconds, struct buffer *line)
{
    buffer_printf(line, " %3lld+%02d:%02d", (long long)(seconds / 86400), (int)(seconds / 3600 % 24),
                  (int)(seconds / 60 % 60));
}

static void print_line(struct buffer *line)
{
    text_scrub(line, 0);
    (void)puts(buffer_text(line));
}

/* The event names the host twice: in its address and, after an "@", in its slot. */
static void begin_run(struct report *report, const struct log_record *record, int64_t when)
{
    AUTO_FREE char *address = log_record_text(record, "on host: <");
    AUTO_FREE char *slot = report->names_hosts ? log_record_text(record, "\tSlotName: ") : NULL;
    const char *at = slot ? strrchr(slot, '@') : NULL, *host = at ? at + 1 : address ? address : "unknown";
    size_t length = *host == '[' ? strcspn(++host, "]") : strcspn(host, ":?>");
    struct run *run = NEW(struct run);
    run->start = when;
    (void)snprintf(run->host, sizeof run->host, "%.*s", (int)length, host);
    free(intmap_put(&report->runs, job_id_key(record->job), run));
}

static void end_run(struct report *report, const struct log_record *record, int64_t when)
{
    AUTO_FREE struct run *run = intmap_remove(&report->runs, job_id_key(record->job));
    if (!run || (report->source.only_evicted && record->type != EVENT_EVICTED))
        return;
    bool is_good = record->type == EVENT_TERMINATED;
    struct cpu_seconds usage = log_record_run_usage(record);
    int64_t wall = MAX(when - run->start, 0), good = is_good ? wall : 0,
            cpu = is_good ? usage.user + usage.system : 0;
    AUTO_FREE char *job = xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(record->job));
    if (!report->only_totals && !report->raw && !report->total.runs)
        (void)puts("\nJob      Host            Start Time  Evict Time  Wall Time Good Time CPU Usage");
    struct account *accounts[] = {account_of(&report->hosts, run->host), account_of(&report->jobs, job),
                                  &report->total};
    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        accounts[i]->wall += wall;
        accounts[i]->good += good;
        accounts[i]->cpu += cpu;
        accounts[i]->runs++;
        accounts[i]->lost_runs += !is_good;
    }
    if (report->only_totals)
        return;
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%-8s %-15s ", job, run->host);
    date_print(run->start, &line);
    buffer_add_char(&line, ' ');
    date_print(when, &line);
    add_time(wall, &line);
    add_time(good, &line);
    add_time(cpu, &line);
    print_line(&line);
}

static void note(const struct log_record *record, void *context)
{
    struct report *report = context;
    struct job_id only = report->source.only, job = record->job;
    enum job_status status = log_record_status(record);
    int64_t when = 0;
    if ((only.cluster && (job.cluster != only.cluster || (only.proc >= 0 && job.proc != only.proc))) ||
        !status || !log_record_time(record, clock_wall_seconds(), &when))
        return;
    if (record->type == EVENT_SUBMIT)
        free(intmap_remove(&report->runs, job_id_key(job)));
    else if (record->type == EVENT_EXECUTE || (status != JOB_RUNNING && status != JOB_SUSPENDED))
        end_run(report, record, when);
    if (record->type == EVENT_EXECUTE)
        begin_run(report, record, when);
}

static double percent(int64_t part, int64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_account(const char *name, const struct account *account)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%-15s", name);
    add_time(account->wall, &line);
    add_time(account->good, &line);
    add_time(account->cpu, &line);
    add_time(account->wall / MAX(account->runs, 1), &line);
    add_time((account->wall - account->good) / MAX(account->lost_runs, 1), &line);
    buffer_printf(&line, " %6.1f%% %5.1f%%", percent(account->good, account->wall),
                  percent(account->cpu, account->good));
    print_line(&line);
}

static void print_accounts(const struct accounts *accounts)
{
    VEC_FOREACH (account, &accounts->list)
        print_account((*account)->name, *account);
    (void)putchar('\n');
}

static bool perform(struct report *report, struct error *err)
{
    if (!report->sources.count)
        return error_set(err, ERROR_INVALID,
                         "name the event log: the file that the submit file's 'log' command names");
    VEC_FOREACH (source, &report->sources) {
        report->source = *source;
        CLEANUP(log_follower_free) struct log_follower *log = log_follower_open(source->path, err);
        if (!log || !log_follower_drain(log, note, report, err))
            return false;
    }
    if (report->raw)
        return true;
    (void)puts("\nHost/Job        Wall Time Good Time CPU Usage Avg Alloc  Avg Lost Goodput  Util.\n");
    print_accounts(&report->hosts);
    print_accounts(&report->jobs);
    print_account("Total", &report->total);
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]... LOG...", {options}, apply};
    struct report report = {0};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &report, &err) && perform(&report, &err);
    struct run *unfinished = NULL;
    for (size_t at = 0; (unfinished = intmap_next(&report.runs, &at));)
        free(unfinished);
    intmap_release(&report.runs);
    accounts_release(&report.hosts);
    accounts_release(&report.jobs);
    VEC_RELEASE(&report.sources);
    return ok ? 0 : command_fail(&err);
}

const struct command command_userlog = {
    .name = "userlog",
    .htcondor_name = "condor_userlog",
    .summary = "Sum up the runs in event logs",
    .run = run,
};

#include "access/users/notification.h"

#include <sys/queue.h>

#include "access/job_ad.h"
#include "access/journal.h"
#include "access/users/agents.h"
#include "classad/print.h"

enum {
    LONGEST_VALUE = 900, /* a line of mail may have 998 bytes */
    MOST_ATTRIBUTES = 100,
    MOST_ADDRESSES = 10
};

struct letter {
    STAILQ_ENTRY(letter) link;
    struct owner *owner;
    char *subject;
    struct buffer to, body;
};

struct notifications {
    STAILQ_HEAD(, letter) uncommitted;
};

struct notifications *notifications_new(void)
{
    struct notifications *notifications = NEW(struct notifications);
    STAILQ_INIT(&notifications->uncommitted);
    return notifications;
}

static void drop_first(struct notifications *notifications)
{
    struct letter *letter = STAILQ_FIRST(&notifications->uncommitted);
    STAILQ_REMOVE_HEAD(&notifications->uncommitted, link);
    free(letter->subject);
    buffer_release(&letter->to);
    buffer_release(&letter->body);
    free(letter);
}

void notifications_free(struct notifications *notifications)
{
    while (!STAILQ_EMPTY(&notifications->uncommitted))
        drop_first(notifications);
    free(notifications);
}

static void send_first(struct access *access, uint64_t unused_id, uint64_t unused_detail)
{
    (void)unused_id, (void)unused_detail;
    const struct letter *letter = STAILQ_FIRST(&access->notifications->uncommitted);
    struct conn *agent = agents_connection(access, letter->owner);
    if (agent)
        conn_send(agent, MSG(send_mail, .program = config_string(access->service->config, KNOB_MAIL),
                             .to = buffer_text(&letter->to), .subject = letter->subject,
                             .body = buffer_text(&letter->body)));
    drop_first(access->notifications);
}

static bool has_failed(const struct classad *job)
{
    return classad_get_bool(job, ATTR("ExitBySignal"), false) ||
           (classad_has(job, ATTR("JobSuccessExitCode")) &&
            classad_get_int(job, ATTR("ExitCode"), 0) != classad_get_int(job, ATTR("JobSuccessExitCode"), 0));
}

static bool is_wanted(const struct classad *job, enum occasion occasion)
{
    int64_t wish = classad_get_int(job, ATTR("JobNotification"), NOTIFY_NEVER);
    if (occasion == OCCASION_START)
        return wish == NOTIFY_START && classad_get_int(job, ATTR("NumJobStarts"), 0) == 1;
    if (occasion == OCCASION_HOLD)
        return (wish == NOTIFY_ALWAYS || wish == NOTIFY_ERROR) &&
               classad_get_int(job, ATTR("HoldReasonCode"), 0) != HOLD_USER_REQUEST;
    return wish == NOTIFY_ALWAYS || wish == NOTIFY_COMPLETE || (wish == NOTIFY_ERROR && has_failed(job));
}

static void add_addresses(const struct access *access, const struct job *job, struct buffer *out)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(job->ad, ATTR("NotifyUser"), ""), LIST_SEPARATORS);
    if (!names.count)
        strings_add(&names, job->cluster->owner->name);
    const char *domain = config_string(access->service->config, KNOB_EMAIL_DOMAIN);
    for (size_t i = 0; i < MIN(names.count, MOST_ADDRESSES); i++) {
        buffer_printf(out, " %.*s", LONGEST_VALUE, names.items[i]);
        if (*domain && !strchr(names.items[i], '@'))
            buffer_printf(out, "@%s", domain);
    }
}

/* Mailers obey lines that start with "~", so no text of a user's starts one. */
static void add_line(struct buffer *body, const char *label, const char *text)
{
    if (!*text)
        return;
    AUTO_FREE char *line = xasprintf("  %s: %.*s", label, LONGEST_VALUE, text);
    text_add_harmless(body, bytes_of_text(line));
    buffer_add_char(body, '\n');
}

static void add_value(struct access *access, const struct classad *job, const char *label, attr_id attr,
                      struct buffer *body)
{
    struct value value = attr ? eval_attr(access->evaluator, attr, job, NULL) : (struct value){0};
    AUTO_BUFFER struct buffer text = {0};
    if (value.type != VALUE_UNDEFINED && value.type != VALUE_STRING)
        value_print(value, CLASSAD_OLD, &text);
    add_line(body, label, value_to_string(value, buffer_text(&text)));
}

static void add_details(struct access *access, const struct classad *job, struct buffer *body)
{
    static const struct {
        const char *label, *attribute;
    } details[] = {{"Reason", "HoldReason"},
                   {"Batch", "JobBatchName"},
                   {"Program", "Cmd"},
                   {"Arguments", "Args"},
                   {"Arguments", "Arguments"},
                   {"Directory", "Iwd"},
                   {"Running on", "RemoteHost"},
                   {"Ran on", "LastRemoteHost"},
                   {"Starts", "NumJobStarts"},
                   {"Run time (s)", "RemoteWallClockTime"},
                   {"User CPU time (s)", "CumulativeRemoteUserCpu"},
                   {"System CPU time (s)", "CumulativeRemoteSysCpu"},
                   {"Memory (MB)", "MemoryUsage"}};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        add_value(access, job, details[i].label, attr_of(details[i].attribute), body);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(job, ATTR("EmailAttributes"), ""), LIST_SEPARATORS);
    for (size_t i = 0; i < MIN(names.count, MOST_ATTRIBUTES); i++)
        add_value(access, job, names.items[i], attr_find(names.items[i]), body);
}

static char *describe(const struct classad *job, enum occasion occasion)
{
    if (occasion != OCCASION_END)
        return xstrdup(occasion == OCCASION_START ? "has started" : "was put on hold");
    return classad_get_bool(job, ATTR("ExitBySignal"), false)
               ? xasprintf("was killed by signal %lld",
                           (long long)classad_get_int(job, ATTR("ExitSignal"), 0))
               : xasprintf("exited normally with status %lld",
                           (long long)classad_get_int(job, ATTR("ExitCode"), 0));
}

void notify(struct access *access, const struct job *job, enum occasion occasion)
{
    if (!is_wanted(job->ad, occasion))
        return;
    AUTO_FREE char *news = describe(job->ad, occasion);
    struct letter *letter = NEW(struct letter);
    letter->owner = job->cluster->owner;
    /* Users' filters know this beginning. */
    letter->subject =
        xasprintf("[Condor] Condor Job " JOB_ID_FORMAT " %s", JOB_ID_ARGS(job_id_of(job)), news);
    add_addresses(access, job, &letter->to);
    buffer_printf(&letter->body, "Job " JOB_ID_FORMAT " on %s %s.\n\n", JOB_ID_ARGS(job_id_of(job)),
                  access->service->name, news);
    add_details(access, job->ad, &letter->body);
    STAILQ_INSERT_TAIL(&access->notifications->uncommitted, letter, link);
    journal_after_commit(access->journal, send_first, 0, 0);
}

#include "access/policy/deferral.h"

#include "access/job_ad.h"
#include "base/crontab.h"
#include "classad/clauses.h"
#include "classad/print.h"
#include "classad/references.h"

/* Waiting jobs are looked at only so punctually. */
enum {
    LEAST_PREPARATION_SECONDS = 3,
    GRACE_SECONDS = 3
};

int64_t deferral_time(const struct classad *job)
{
    return job_ad_seconds(job, ATTR("DeferralTime"));
}

static bool read_schedule(const struct classad *job, struct crontab *crontab, bool *has_one,
                          struct error *err)
{
    const attr_id attrs[CRONTAB_FIELD_COUNT] = {ATTR("CronMinute"), ATTR("CronHour"), ATTR("CronDayOfMonth"),
                                                ATTR("CronMonth"), ATTR("CronDayOfWeek")};
    for (enum crontab_field field = 0; field < CRONTAB_FIELD_COUNT; field++) {
        if (!classad_has(job, attrs[field]))
            continue;
        *has_one = true;
        AUTO_BUFFER struct buffer number = {0};
        classad_print_attr(job, attrs[field], CLASSAD_OLD, &number);
        if (!crontab_set(crontab, field, classad_get_string(job, attrs[field], buffer_text(&number)), err))
            return error_prefix(err, "The job's %s is not valid", attr_name(attrs[field]));
    }
    return true;
}

static struct verdict hold(enum hold_code code, const struct error *why)
{
    return (struct verdict){.action = VERDICT_HOLD, .reason = why->text, .hold_code = code};
}

static struct verdict await(const struct classad *job, int64_t time, int64_t last_chance, int64_t now)
{
    int64_t from = time - MAX(job_ad_seconds(job, ATTR("DeferralPrepTime")), LEAST_PREPARATION_SECONDS);
    return (struct verdict){.rests = now < from, .deadline = now < from ? from : last_chance + 1};
}

static bool is_timing_clause(const struct expr *clause)
{
    AUTO_REFERENCES struct references reads = {0};
    references_of_expr(&reads, clause, NULL);
    return reads.is_volatile && attr_set_contains(&reads.my, ATTR("DeferralTime")) &&
           (attr_set_contains(&reads.my, ATTR("ScheddInterval")) ||
            attr_set_contains(&reads.my, ATTR("DeferralWindow")));
}

/* HTCondor's submit code, which leaves ScheddInterval, has the job match only before its time, because there
 * the machine does the waiting. Here the job goes to its slot at that time, and would be turned away. */
static bool drop_timing_clauses(struct classad *job)
{
    if (!classad_has(job, ATTR("ScheddInterval")))
        return false;
    AUTO_CLAUSES struct clauses clauses = {0};
    clauses_of_attr(job, ATTR("Requirements"), &clauses);
    AUTO_BUFFER struct buffer kept = {0};
    bool has_dropped = false;
    VEC_FOREACH (clause, &clauses) {
        if (is_timing_clause(*clause)) {
            has_dropped = true;
            continue;
        }
        buffer_add_text(&kept, kept.size ? " && (" : "(");
        expr_print(*clause, CLASSAD_NEW, &kept);
        buffer_add_char(&kept, ')');
    }
    struct error ignored;
    AUTO_EXPR struct expr *rest =
        has_dropped ? expr_parse(kept.size ? buffer_text(&kept) : "true", CLASSAD_NEW, &ignored) : NULL;
    if (rest)
        classad_set_expr(job, ATTR("Requirements"), rest);
    return rest != NULL;
}

struct verdict deferral_review(struct classad *job, int64_t now, bool *changed, struct error *why)
{
    struct crontab crontab = {0};
    bool has_schedule = false;
    if (!read_schedule(job, &crontab, &has_schedule, why))
        return hold(HOLD_INVALID_CRON_SETTINGS, why);
    if (!has_schedule && !classad_has(job, ATTR("DeferralTime")))
        return (struct verdict){0};

    *changed = drop_timing_clauses(job);
    int64_t time = deferral_time(job), window = job_ad_seconds(job, ATTR("DeferralWindow"));
    int64_t leeway = window + GRACE_SECONDS;
    if (has_schedule) {
        int64_t idle_since = job_ad_seconds(job, ATTR("EnteredCurrentStatus"));
        int64_t next = crontab_next(&crontab, MAX(idle_since, now - leeway - 1));
        if (!next) {
            error_set(why, ERROR_INVALID, "The job's CronMonth has no such CronDayOfMonth");
            return hold(HOLD_INVALID_CRON_SETTINGS, why);
        }
        *changed |= next != time;
        classad_set_int(job, ATTR("DeferralTime"), next);
        return await(job, next, next + leeway, now);
    }
    if (now <= time + leeway)
        return await(job, time, time + leeway, now);
    /* A job that began in time may begin again. */
    if (!time || classad_get_int(job, ATTR("NumJobStarts"), 0) > 0)
        return (struct verdict){0};
    error_set(why, ERROR_INVALID,
              "Job missed deferred execution time by %lld seconds, and its deferral_window is %lld. Change "
              "DeferralTime or DeferralWindow with condor_qedit, and release it.",
              (long long)(now - time), (long long)window);
    return hold(HOLD_MISSED_DEFERRAL, why);
}

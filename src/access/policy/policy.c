#include "access/policy/policy.h"

#include "access/job_ad.h"
#include "access/tally.h"
#include "classad/print.h"

enum {
    UNPACED_STARTS = 10
};

/* One expression that acts when true: an attribute of the job, or a knob of the site. */
struct rule {
    enum verdict_action action;
    char *name;
    attr_id attr;
    struct expr *condition, *reason, *subcode; /* "condition" is NULL for an attribute */
};

struct policy {
    struct evaluator *evaluator;
    VEC(struct rule) periodic;
    struct rule on_exit_hold, on_exit_remove;
    int64_t longest_release_delay;
    struct buffer reason;
};

static struct expr *reference_to(const char *name, const char *suffix)
{
    AUTO_FREE char *text = xasprintf("MY.%s%s", name, suffix);
    struct error err;
    return expr_parse(text, CLASSAD_OLD, &err);
}

static struct rule job_rule(enum verdict_action action, const char *name)
{
    return (struct rule){action,
                         xstrdup(name),
                         attr_of(name),
                         NULL,
                         reference_to(name, "Reason"),
                         reference_to(name, "SubCode")};
}

static struct expr *site_expr(const struct config *config, const char *name, const char *suffix)
{
    AUTO_FREE char *knob = xasprintf("%s%s", name, suffix);
    const char *text = config_lookup(config, knob);
    struct error err;
    return text ? expr_parse(text, CLASSAD_OLD, &err) : NULL;
}

static void add_site_rule(struct policy *policy, const struct config *config, enum verdict_action action,
                          const char *name)
{
    struct expr *condition = site_expr(config, name, "");
    if (condition)
        VEC_PUSH(&policy->periodic,
                 (struct rule){action, xstrdup(name), 0, condition, site_expr(config, name, "_REASON"),
                               site_expr(config, name, "_SUBCODE")});
}

static void add_site_rules(struct policy *policy, const struct config *config, enum verdict_action action,
                           const char *knob)
{
    AUTO_FREE char *list_knob = xasprintf("%s_NAMES", knob);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_lookup(config, list_knob) ?: "", LIST_SEPARATORS);
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *named = xasprintf("%s_%s", knob, *name);
        if (!text_equal_nocase(*name, "NAMES"))
            add_site_rule(policy, config, action, named);
    }
    add_site_rule(policy, config, action, knob);
}

struct policy *policy_new(const struct config *config)
{
    static const struct {
        enum verdict_action action;
        const char *attribute;
        enum knob_id knob;
    } kinds[] = {
        {VERDICT_HOLD, "PeriodicHold", KNOB_SYSTEM_PERIODIC_HOLD},
        {VERDICT_RELEASE, "PeriodicRelease", KNOB_SYSTEM_PERIODIC_RELEASE},
        {VERDICT_REMOVE, "PeriodicRemove", KNOB_SYSTEM_PERIODIC_REMOVE},
        {VERDICT_VACATE, "PeriodicVacate", KNOB_SYSTEM_PERIODIC_VACATE},
    };
    struct policy *policy = NEW(struct policy);
    policy->evaluator = evaluator_new();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        VEC_PUSH(&policy->periodic, job_rule(kinds[i].action, kinds[i].attribute));
        add_site_rules(policy, config, kinds[i].action, knob_get(kinds[i].knob)->name);
    }
    policy->on_exit_hold = job_rule(VERDICT_HOLD, "OnExitHold");
    policy->on_exit_remove = job_rule(VERDICT_REQUEUE, "OnExitRemove");
    policy->longest_release_delay = MAX(config_int(config, KNOB_PERIODIC_EXPR_INTERVAL), 1);
    return policy;
}

static void rule_release(struct rule *rule)
{
    free(rule->name);
    expr_unref(rule->condition);
    expr_unref(rule->reason);
    expr_unref(rule->subcode);
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    VEC_FOREACH (rule, &policy->periodic)
        rule_release(rule);
    VEC_RELEASE(&policy->periodic);
    rule_release(&policy->on_exit_hold);
    rule_release(&policy->on_exit_remove);
    evaluator_free(policy->evaluator);
    buffer_release(&policy->reason);
    free(policy);
}

static bool attr_is_true(struct policy *policy, attr_id attr, const struct classad *job, bool fallback,
                         struct verdict *verdict)
{
    if (!classad_has(job, attr))
        return fallback;
    bool is_true = value_to_bool(eval_attr(policy->evaluator, attr, job, NULL), fallback);
    verdict->reads_clock |= evaluator_was_volatile(policy->evaluator);
    return is_true;
}

static bool rule_is_true(struct policy *policy, const struct rule *rule, const struct classad *job,
                         struct verdict *verdict)
{
    if (!rule->condition)
        return attr_is_true(policy, rule->attr, job, false, verdict);
    bool is_true = value_to_bool(eval_expr(policy->evaluator, rule->condition, job, NULL), false);
    verdict->reads_clock |= evaluator_was_volatile(policy->evaluator);
    return is_true;
}

static struct verdict verdict_of(struct policy *policy, const struct rule *rule, const struct classad *job)
{
    struct verdict verdict = {.action = rule->action,
                              .hold_code = rule->condition ? HOLD_SYSTEM_POLICY : HOLD_JOB_POLICY};
    if (rule->action == VERDICT_VACATE)
        verdict.hold_code = rule->condition ? VACATE_BY_SYSTEM_POLICY : VACATE_BY_JOB_POLICY;
    if (rule->subcode)
        verdict.hold_subcode = value_to_int(eval_expr(policy->evaluator, rule->subcode, job, NULL), 0);

    struct buffer *reason = &policy->reason;
    buffer_truncate(reason, 0);
    struct value given =
        rule->reason ? eval_expr(policy->evaluator, rule->reason, job, NULL) : (struct value){0};
    if (given.type == VALUE_STRING && *given.string) {
        buffer_add_text(reason, given.string);
    } else {
        buffer_printf(reason, "The %s %s expression '", rule->condition ? "system macro" : "job attribute",
                      rule->name);
        if (rule->condition)
            expr_print(rule->condition, CLASSAD_OLD, reason);
        else
            classad_print_attr(job, rule->attr, CLASSAD_OLD, reason);
        buffer_printf(reason, "' evaluated to %s", rule->action == VERDICT_REQUEUE ? "FALSE" : "TRUE");
    }
    buffer_truncate(reason, MIN(reason->size, sizeof((struct error *)0)->text));
    verdict.reason = buffer_text(reason);
    return verdict;
}

void verdict_add_deadline(struct verdict *verdict, int64_t deadline)
{
    verdict->deadline = verdict->deadline ? MIN(verdict->deadline, deadline) : deadline;
}

static void check_duration(struct policy *policy, const struct classad *job, attr_id limit, attr_id start,
                           enum hold_code code, int64_t now, struct verdict *verdict)
{
    int64_t allowed = job_ad_seconds(job, limit);
    int64_t started = allowed ? job_ad_seconds(job, start) : 0;
    if (!started || started < job_ad_seconds(job, ATTR("JobCurrentStartDate")))
        return;
    if (now <= started + allowed) {
        verdict_add_deadline(verdict, started + allowed + 1);
        return;
    }
    buffer_truncate(&policy->reason, 0);
    buffer_printf(&policy->reason, "The job exceeded allowed %s duration of %lld seconds",
                  code == HOLD_JOB_DURATION_EXCEEDED ? "job" : "execute", (long long)allowed);
    *verdict =
        (struct verdict){.action = VERDICT_HOLD, .reason = buffer_text(&policy->reason), .hold_code = code};
}

/* A job that is released at once only to be held again would otherwise spin, thousands of times a second. */
static int64_t earliest_release(const struct policy *policy, const struct classad *job)
{
    int64_t holds = job_ad_seconds(job, ATTR("NumHolds"));
    int64_t delay = holds < 1 ? 1 : (int64_t)1 << MIN(holds - 1, 31);
    return job_ad_seconds(job, ATTR("EnteredCurrentStatus")) + MIN(delay, policy->longest_release_delay);
}

/* So would one that on_exit_remove, or a slot, sends back as soon as it starts. */
static bool must_rest(const struct classad *job, int64_t now)
{
    return classad_get_int(job, ATTR("NumShadowStarts"), 0) >= UNPACED_STARTS &&
           job_ad_seconds(job, ATTR("JobCurrentStartDate")) == now;
}

static bool is_on_a_machine(enum job_status status)
{
    return status == JOB_RUNNING || status == JOB_SUSPENDED;
}

static bool rule_applies(const struct rule *rule, const struct classad *job, enum job_status status)
{
    if (rule->action == VERDICT_RELEASE)
        return status == JOB_HELD && classad_get_int(job, ATTR("HoldReasonCode"), 0) != HOLD_USER_REQUEST;
    if (rule->action == VERDICT_VACATE)
        return is_on_a_machine(status);
    if (rule->action == VERDICT_HOLD)
        return status != JOB_HELD && status != JOB_COMPLETED && status != JOB_REMOVED;
    return status != JOB_REMOVED;
}

struct verdict policy_periodic(struct policy *policy, const struct classad *job, enum job_status status,
                               int64_t now)
{
    struct verdict verdict = {0};
    if ((status == JOB_COMPLETED || status == JOB_REMOVED) &&
        !attr_is_true(policy, ATTR("LeaveJobInQueue"), job, false, &verdict))
        return (struct verdict){.leaves = true};
    if (status == JOB_HELD && job_ad_awaits_input(job))
        return verdict;
    if (is_on_a_machine(status)) {
        check_duration(policy, job, ATTR("AllowedExecuteDuration"), ATTR("JobCurrentStartExecutingDate"),
                       HOLD_EXECUTE_DURATION_EXCEEDED, now, &verdict);
        check_duration(policy, job, ATTR("AllowedJobDuration"), ATTR("JobCurrentStartDate"),
                       HOLD_JOB_DURATION_EXCEEDED, now, &verdict);
        if (verdict.action)
            return verdict;
    }
    VEC_FOREACH (rule, &policy->periodic) {
        if (!rule_applies(rule, job, status) || !rule_is_true(policy, rule, job, &verdict))
            continue;
        if (rule->action != VERDICT_RELEASE || now >= earliest_release(policy, job))
            return verdict_of(policy, rule, job);
        verdict_add_deadline(&verdict, earliest_release(policy, job));
    }
    verdict.rests = status == JOB_IDLE && must_rest(job, now);
    if (verdict.rests)
        verdict_add_deadline(&verdict, now + 1);
    return verdict;
}

struct verdict policy_on_exit(struct policy *policy, const struct classad *job)
{
    struct verdict verdict = {0};
    if (rule_is_true(policy, &policy->on_exit_hold, job, &verdict))
        return verdict_of(policy, &policy->on_exit_hold, job);
    if (!attr_is_true(policy, policy->on_exit_remove.attr, job, true, &verdict))
        return verdict_of(policy, &policy->on_exit_remove, job);
    return verdict;
}

/* When the job may run and leave, and whose share it uses. */
#include <ctype.h>
#include <unistd.h>

#include "base/job.h"
#include "base/mail_address.h"
#include "submit/constant.h"
#include "submit/rules/rules.h"

void rule_hold(struct draft *draft)
{
    bool held = draft_bool(draft, CMD_hold, false);
    draft_set_int(draft, ATTR("JobStatus"), held || draft->options->spools ? JOB_HELD : JOB_IDLE);
    if (draft->options->spools) {
        if (held)
            draft_fail(draft, CMD_hold,
                       "a spooled job is released once its input has been sent; use condor_hold afterwards");
        draft_set_string(draft, ATTR("HoldReason"), "Spooling input data files");
        draft_set_int(draft, ATTR("HoldReasonCode"), HOLD_SPOOLING_INPUT);
    } else if (held) {
        draft_set_string(draft, ATTR("HoldReason"), "submitted on hold at user's request");
        draft_set_int(draft, ATTR("HoldReasonCode"), HOLD_SUBMITTED_ON_HOLD);
    }
}

static void add_alternative(struct draft *draft, enum submit_command_id command, struct buffer *out)
{
    const char *text = draft_text(draft, command);
    if (text && draft_parse(draft, draft_setting(draft, command), text))
        buffer_printf(out, strchr(text, '?') && strchr(text, ':') ? " || (%s)" : " || %s", text);
}

void rule_retries(struct draft *draft)
{
    const char *own = draft_text(draft, CMD_on_exit_remove), *until = draft_text(draft, CMD_retry_until);
    const char *success = draft_text(draft, CMD_success_exit_code);
    struct setting *setting = draft_setting(draft, CMD_on_exit_remove);
    if (!until && !success && !draft_text(draft, CMD_max_retries)) {
        if (own)
            draft_set_expr(draft, ATTR("OnExitRemove"), setting, own);
        return;
    }
    draft_set_int(draft, ATTR("JobMaxRetries"),
                  draft_int(draft, CMD_max_retries, config_int(draft->config, KNOB_DEFAULT_JOB_MAX_RETRIES)));
    if (success)
        draft_set_int(draft, ATTR("JobSuccessExitCode"), draft_int(draft, CMD_success_exit_code, 0));
    if (!draft_text(draft, CMD_on_exit_hold))
        draft_set_bool(draft, ATTR("OnExitHold"), false);

    AUTO_BUFFER struct buffer rule = {0};
    buffer_printf(&rule, "NumJobCompletions > JobMaxRetries || ExitCode =?= %s",
                  success ? "JobSuccessExitCode" : "0");
    int64_t hopeless = 0;
    if (until && !isalpha((unsigned char)*until) && constant_int(until, &hopeless))
        buffer_printf(&rule, " || ExitCode =?= %lld", (long long)hopeless);
    else
        add_alternative(draft, CMD_retry_until, &rule);
    add_alternative(draft, CMD_on_exit_remove, &rule);
    draft_set_expr(draft, ATTR("OnExitRemove"), setting, buffer_text(&rule));
}

void rule_lease(struct draft *draft)
{
    const char *text = draft_text_or(draft, CMD_job_lease_duration, KNOB_JOB_DEFAULT_LEASE_DURATION);
    if (text)
        draft_set_expr(draft, ATTR("JobLeaseDuration"), draft_setting(draft, CMD_job_lease_duration), text);
}

static void set_addresses(struct draft *draft, const char *given)
{
    AUTO_FREE char *text = draft_unquoted(given);
    AUTO_STRINGS struct strings addresses = {0};
    strings_split(&addresses, text, LIST_SEPARATORS);
    VEC_FOREACH (address, &addresses)
        if (!mail_address_is_plain(*address))
            draft_warn(draft, CMD_notify_user,
                       "no mail can be sent there: write addresses such as name@example.org");
    draft_set_string(draft, ATTR("NotifyUser"), text);
}

void rule_notification(struct draft *draft)
{
    static const char *const occasions[] = {"never", "always", "complete", "error", "start", NULL};
    const char *text = draft_text_or(draft, CMD_notification, KNOB_JOB_DEFAULT_NOTIFICATION);
    size_t wish = text ? draft_choose(draft, CMD_notification, text, occasions) : NOTIFY_NEVER;
    draft_set_int(draft, ATTR("JobNotification"), (int64_t)wish);
    const char *mailer = config_string(draft->config, KNOB_MAIL),
               *addresses = draft_text(draft, CMD_notify_user);
    if (wish != NOTIFY_NEVER && *mailer == '/' && !draft->files.is_blind && access(mailer, X_OK) < 0)
        draft_warn(draft, CMD_notification,
                   "no mail can be sent until '%s' is installed, or MAIL names another mailer", mailer);
    if (addresses)
        set_addresses(draft, addresses);
}

static const char *name_for_accounts(struct draft *draft, enum submit_command_id command)
{
    const char *name = draft_text(draft, command);
    if (name && strpbrk(name, " \t\n\""))
        draft_fail(draft, command, "write the name without blanks or quotes");
    return name;
}

void rule_accounting(struct draft *draft)
{
    const char *group = name_for_accounts(draft, CMD_accounting_group);
    const char *user = name_for_accounts(draft, CMD_accounting_group_user);
    if (draft_bool(draft, CMD_nice_user, false)) {
        if (group)
            draft_warn(draft, CMD_nice_user,
                       "this has no effect beside accounting_group: remove one of the two");
        else
            group = config_string(draft->config, KNOB_NICE_USER_ACCOUNTING_GROUP_NAME);
        draft_set_int(draft, ATTR("MaxJobRetirementTime"), 0);
    }
    if (!group && !user)
        return;
    user = user ? user : draft->owner;
    AUTO_FREE char *both = group ? xasprintf("%s.%s", group, user) : xstrdup(user);
    draft_set_string(draft, ATTR("AccountingGroup"), both);
    draft_set_string(draft, ATTR("AcctGroupUser"), user);
    if (group)
        draft_set_string(draft, ATTR("AcctGroup"), group);
}

static bool is_limit(const char *item)
{
    size_t length = strspn(item, "abcdefghijklmnopqrstuvwxyz0123456789_.");
    char *end = NULL;
    return length && (!item[length] || (item[length] == ':' && strtod(item + length + 1, &end) > 0 && !*end));
}

void rule_concurrency(struct draft *draft)
{
    const char *text = draft_text(draft, CMD_concurrency_limits);
    if (!text)
        return;
    if (draft_text(draft, CMD_concurrency_limits_expr))
        draft_fail(draft, CMD_concurrency_limits, "concurrency_limits_expr is set too: keep one of them");
    AUTO_FREE char *lower = xstrdup(text);
    text_make_lower(lower);
    AUTO_STRINGS struct strings limits = {0};
    AUTO_BUFFER struct buffer list = {0};
    strings_split(&limits, lower, LIST_SEPARATORS);
    VEC_FOREACH (item, &limits)
        if (!is_limit(*item))
            draft_fail(draft, CMD_concurrency_limits,
                       "write each limit as NAME or NAME:AMOUNT, with an amount above 0");
    strings_sort(&limits);
    strings_join(&limits, ",", &list);
    draft_set_string(draft, ATTR("ConcurrencyLimits"), buffer_text(&list));
}

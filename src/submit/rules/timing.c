/* When the job starts. */
#include "base/crontab.h"
#include "classad/eval.h"
#include "submit/constant.h"
#include "submit/rules/rules.h"

enum {
    USUAL_PREPARATION_SECONDS = 300
};

_Static_assert(CMD_cron_day_of_week - CMD_cron_minute == CRONTAB_DAY_OF_WEEK, "in the order of a crontab");

static bool set_schedule(struct draft *draft)
{
    struct crontab crontab = {0};
    bool has_one = false;
    for (enum crontab_field field = 0; field < CRONTAB_FIELD_COUNT; field++) {
        enum submit_command_id command = (enum submit_command_id)(CMD_cron_minute + field);
        const char *given = draft_text(draft, command);
        if (!given)
            continue;
        has_one = true;
        AUTO_FREE char *text = draft_unquoted(given);
        struct error err;
        if (!crontab_set(&crontab, field, text, &err))
            draft_fail(draft, command, "%s", err.text);
        draft_set_string(draft, attr_of(submit_command_get(command)->attribute), text);
    }
    if (has_one && !crontab_next(&crontab, draft->options->now))
        draft_fail(draft, CMD_cron_day_of_month, "cron_month has no such day");
    return has_one;
}

static void set_seconds(struct draft *draft, enum submit_command_id command, int64_t usual)
{
    attr_id attr = attr_of(submit_command_get(command)->attribute);
    const char *text = draft_text(draft, command);
    if (!text) {
        draft_set_int(draft, attr, usual);
        return;
    }
    struct expr *expr = draft_parse(draft, draft_setting(draft, command), text);
    struct value value;
    int64_t seconds = 0;
    if (expr && ((expr_literal(expr, &value) && value.type != VALUE_INT) ||
                 (constant_int(text, &seconds) && seconds < 0)))
        draft_fail(draft, command, "write a whole number of seconds, 0 or more, or an expression");
    draft_set_expr(draft, attr, draft_setting(draft, command), text);
}

void rule_deferral(struct draft *draft)
{
    bool has_schedule = set_schedule(draft), has_time = draft_text(draft, CMD_deferral_time);
    if (has_schedule && has_time)
        draft_warn(draft, CMD_deferral_time,
                   "this has no effect beside a cron schedule: remove one of the two");
    if (has_time)
        set_seconds(draft, CMD_deferral_time, 0);
    if (has_schedule || has_time || attr_set_contains(&draft->forced, ATTR("DeferralTime"))) {
        set_seconds(draft, CMD_deferral_window, 0);
        set_seconds(draft, CMD_deferral_prep_time, USUAL_PREPARATION_SECONDS);
    }
}

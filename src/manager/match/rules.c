#include "manager/match/rules.h"

#include <fnmatch.h>
#include <math.h>

#include "base/log.h"
#include "classad/eval.h"

static const char DEFAULT_LIMIT[] = "CONCURRENCY_LIMIT_DEFAULT";

static double number_named(const struct config *config, const char *prefix, const char *name, double fallback)
{
    AUTO_FREE char *knob = xasprintf("%s%s", prefix, name);
    return config_lookup_number(config, knob, KNOB_TYPE_REAL, fallback);
}

static bool flag_named(const struct config *config, enum knob_id general, const char *group)
{
    AUTO_FREE char *knob = xasprintf("%s_%s", knob_get(general)->name, group);
    return config_lookup_number(config, knob, KNOB_TYPE_BOOL, config_bool(config, general)) > 0;
}

static struct group_rule read_group(const struct config *config, const char *name, struct strings *warnings)
{
    struct group_rule rule = {
        .name = xstrdup(name),
        .quota = number_named(config, "GROUP_QUOTA_", name, NAN),
        .accepts_surplus = flag_named(config, KNOB_GROUP_ACCEPT_SURPLUS, name),
        .regroups = flag_named(config, KNOB_GROUP_AUTOREGROUP, name),
        .factor = number_named(config, "GROUP_PRIO_FACTOR_", name, 0),
    };
    rule.is_dynamic = isnan(rule.quota);
    if (rule.is_dynamic)
        rule.quota = number_named(config, "GROUP_QUOTA_DYNAMIC_", name, NAN);
    if (!(rule.quota >= 0 && rule.quota <= (rule.is_dynamic ? 1 : 1e15))) {
        VEC_PUSH(warnings, xasprintf("the group %s has no quota: set GROUP_QUOTA_%s to 0 or more, or "
                                     "GROUP_QUOTA_DYNAMIC_%s to a fraction from 0 to 1",
                                     name, name, name));
        rule.quota = 0;
    }
    return rule;
}

static void read_groups(struct sharing_rules *rules, const struct config *config, struct strings *warnings)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_string(config, KNOB_GROUP_NAMES), LIST_SEPARATORS);
    strings_sort_nocase(&names);
    struct strmap known = {.ignore_case = true};
    VEC_FOREACH (name, &names) {
        const char *dot = strrchr(*name, '.');
        AUTO_FREE char *parent = dot ? xstrndup(*name, (size_t)(dot - *name)) : NULL;
        if (strpbrk(*name, "<@"))
            VEC_PUSH(warnings, xasprintf("GROUP_NAMES: '%s' cannot be the name of a group", *name));
        else if (parent && !strmap_get(&known, parent))
            VEC_PUSH(warnings, xasprintf("GROUP_NAMES: %s is left out; add its parent, %s", *name, parent));
        else if (!strmap_put(&known, *name, *name))
            VEC_PUSH(&rules->groups, read_group(config, *name, warnings));
    }
    strmap_release(&known);
}

static void read_limits(struct sharing_rules *rules, const struct config *config)
{
    AUTO_STRINGS struct strings names = {0};
    config_names(config, "", &names);
    rules->limits.ignore_case = true;
    VEC_FOREACH (name, &names) {
        if (fnmatch("*_LIMIT", *name, FNM_CASEFOLD) == 0 || text_after_nocase(*name, DEFAULT_LIMIT)) {
            double most = number_named(config, "", *name, INFINITY);
            free(strmap_put(&rules->limits, *name, xmemdup(&most, sizeof most)));
        }
    }
}

static struct expr *keep_expr(const struct config *config, enum knob_id knob)
{
    struct expr *expr = config_expr(config, knob);
    if (expr)
        expr_ref(expr);
    return expr;
}

static struct expr *read_slot_weight(const struct config *config)
{
    if (!config_bool(config, KNOB_NEGOTIATOR_USE_SLOT_WEIGHTS))
        return expr_parse("1", CLASSAD_OLD, &(struct error){0});
    return config_bool(config, KNOB_FORCE_NEGOTIATOR_SLOT_WEIGHT) ? keep_expr(config, KNOB_SLOT_WEIGHT)
                                                                  : NULL;
}

static bool is_never(const struct expr *expr)
{
    struct value value;
    return !expr || (expr_literal(expr, &value) && !value_to_bool(value, false));
}

struct sharing_rules sharing_rules_read(const struct config *config, struct strings *warnings)
{
    struct sharing_rules rules = {
        .halflife_ms = (int64_t)(1000 * fmin(fmax(config_real(config, KNOB_PRIORITY_HALFLIFE), 0), 1e15)),
        .absence_ms = 1000 * MIN(config_int(config, KNOB_NEGOTIATOR_ABSENT_CLAIM_TIME), INT32_MAX),
        .default_factor = config_real(config, KNOB_DEFAULT_PRIO_FACTOR),
        .nice_factor = config_real(config, KNOB_NICE_USER_PRIO_FACTOR),
        .remote_factor = config_real(config, KNOB_REMOTE_PRIO_FACTOR),
        .nice_group = xasprintf("%s.", config_string(config, KNOB_NICE_USER_ACCOUNTING_GROUP_NAME)),
        .local_domain = xstrdup(config_string(config, KNOB_ACCOUNTANT_LOCAL_DOMAIN)),
        .slot_weight = read_slot_weight(config),
        .counted_slots = keep_expr(config, KNOB_NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT),
        .group_order = keep_expr(config, KNOB_GROUP_SORT_EXPR),
        .oversubscribes = config_bool(config, KNOB_NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION),
        .preemption_rank = keep_expr(config, KNOB_PREEMPTION_RANK),
        .evicts_singly = !config_bool(config, KNOB_ALLOW_PSLOT_PREEMPTION),
        .waits_for_retirement = !config_bool(config, KNOB_NEGOTIATOR_CONSIDER_EARLY_PREEMPTION),
    };
    if (!is_never(config_expr(config, KNOB_PREEMPTION_REQUIREMENTS)))
        rules.preemption_requirements = keep_expr(config, KNOB_PREEMPTION_REQUIREMENTS);
    read_groups(&rules, config, warnings);
    read_limits(&rules, config);
    return rules;
}

void sharing_rules_release(struct sharing_rules *rules)
{
    free(rules->nice_group);
    free(rules->local_domain);
    expr_unref(rules->slot_weight);
    expr_unref(rules->counted_slots);
    expr_unref(rules->group_order);
    expr_unref(rules->preemption_requirements);
    expr_unref(rules->preemption_rank);
    VEC_FOREACH (group, &rules->groups)
        free(group->name);
    VEC_RELEASE(&rules->groups);
    double *most = NULL;
    for (size_t at = 0; (most = strmap_next(&rules->limits, &at, NULL));)
        free(most);
    strmap_release(&rules->limits);
}

double sharing_rules_factor(const struct sharing_rules *rules, const char *submitter,
                            const struct group_rule *group)
{
    const char *at = strrchr(submitter, '@');
    double factor = rules->default_factor;
    if (rules->nice_group && text_after(submitter, rules->nice_group))
        factor = rules->nice_factor;
    else if (group && group->factor > 0)
        factor = group->factor;
    else if (at && rules->local_domain && *rules->local_domain &&
             !text_equal_nocase(at + 1, rules->local_domain))
        factor = rules->remote_factor;
    return fmin(fmax(factor, 1), 1e100);
}

double sharing_rules_limit(const struct sharing_rules *rules, const char *name)
{
    const char *dot = strrchr(name, '.');
    AUTO_FREE char *own = xasprintf("%s_LIMIT", name);
    AUTO_FREE char *of_set = xasprintf("%s_%.*s", DEFAULT_LIMIT, dot ? (int)(dot - name) : 0, name);
    const char *const knobs[] = {own, of_set, DEFAULT_LIMIT};
    for (size_t i = 0; i < COUNT_OF(knobs); i++) {
        const double *most = strmap_get(&rules->limits, knobs[i]);
        if (most && isnan(*most))
            log_warning("%s is not a number, so jobs with the concurrency limit %s wait", knobs[i], name);
        if (most)
            return fmax(*most, 0);
    }
    return INFINITY;
}

#include "access/submission/site_rules.h"

DEFINE_CLEANUP(struct site_rules *, site_rules_unref)

static bool names_count(const char *text)
{
    return text && strcasestr(text, "TotalSubmitProcs");
}

static bool add_transform(struct site_rules *rules, const struct config *config, const char *name,
                          struct error *err)
{
    AUTO_FREE char *knob = xasprintf("JOB_TRANSFORM_%s", name);
    const char *text = macros_raw(config_macros(config), knob);
    if (!text)
        return error_set(err, ERROR_INVALID, "JOB_TRANSFORM_NAMES lists %s, but %s is not set", name, knob);
    rules->read_count |= names_count(text) || names_count(config_lookup(config, knob));
    struct transform *transform = transform_new(knob, text, err);
    if (transform)
        VEC_PUSH(&rules->transforms, transform);
    return transform;
}

static bool parse_setting(struct site_rules *rules, const struct config *config, const char *name,
                          const char *suffix, struct expr **expr, struct error *err)
{
    AUTO_FREE char *knob = xasprintf("SUBMIT_REQUIREMENT_%s%s", name, suffix);
    const char *text = config_lookup(config, knob);
    if (!text)
        return *suffix || error_set(err, ERROR_INVALID,
                                    "SUBMIT_REQUIREMENT_NAMES lists %s, but %s is not set", name, knob);
    rules->read_count |= names_count(text);
    return (*expr = expr_parse(text, CLASSAD_OLD, err)) || config_blame(config, knob, err);
}

static bool add_requirement(struct site_rules *rules, const struct config *config, const char *name,
                            struct error *err)
{
    VEC_PUSH(&rules->requirements, (struct submit_requirement){.name = xstrdup(name)});
    struct submit_requirement *requirement = &rules->requirements.items[rules->requirements.count - 1];
    AUTO_EXPR struct expr *warns = NULL;
    if (!parse_setting(rules, config, name, "", &requirement->condition, err) ||
        !parse_setting(rules, config, name, "_REASON", &requirement->reason, err) ||
        !parse_setting(rules, config, name, "_IS_WARNING", &warns, err))
        return false;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    requirement->only_warns = warns && value_to_bool(eval_expr(evaluator, warns, NULL, NULL), false);
    return true;
}

struct site_rules *site_rules_new(const struct config *config, struct error *err)
{
    CLEANUP(site_rules_unref) struct site_rules *rules = NEW(struct site_rules);
    rules->references = 1;
    AUTO_STRINGS struct strings transforms = {0}, requirements = {0};
    strings_split(&transforms, config_string(config, KNOB_JOB_TRANSFORM_NAMES), LIST_SEPARATORS);
    strings_split(&requirements, config_string(config, KNOB_SUBMIT_REQUIREMENT_NAMES), LIST_SEPARATORS);
    VEC_FOREACH (name, &transforms)
        if (!add_transform(rules, config, *name, err))
            return NULL;
    VEC_FOREACH (name, &requirements)
        if (!add_requirement(rules, config, *name, err))
            return NULL;
    return TAKE(rules);
}

struct site_rules *site_rules_ref(struct site_rules *rules)
{
    rules->references++;
    return rules;
}

void site_rules_unref(struct site_rules *rules)
{
    if (!rules || --rules->references)
        return;
    VEC_FOREACH (transform, &rules->transforms)
        transform_free(*transform);
    VEC_FOREACH (requirement, &rules->requirements) {
        free(requirement->name);
        expr_unref(requirement->condition);
        expr_unref(requirement->reason);
    }
    VEC_RELEASE(&rules->transforms);
    VEC_RELEASE(&rules->requirements);
    free(rules);
}

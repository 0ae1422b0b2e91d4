/* The check of a whole configuration, and of its values' types. */
#include "config/checking.h"

static void check_value(const struct config *config, const char *name, enum knob_type type,
                        struct findings *findings)
{
    AUTO_KNOB_VALUE struct knob_value value = {0};
    struct error err;
    if (knob_value_read(config, name, type, &value, &err))
        return;
    findings_add(findings, SEVERITY_ERROR, "invalid", err.text);
    const struct macro *macro = macros_find(config->macros, name);
    if (macro) {
        struct finding *finding = &findings->items[findings->count - 1];
        finding->name = xstrdup(macro->name);
        finding->source = xstrdup(macro->origin.source);
        finding->line = macro->origin.line;
    }
}

static void check_methods(const struct config *config, const char *name, struct findings *findings)
{
    AUTO_STRINGS struct strings methods = {0}, known = {0};
    strings_split(&known, "FS IDTOKEN IDTOKENS TOKEN TOKENS PASSWORD", " ");
    strings_split(&methods, config_lookup(config, name) ?: "", LIST_SEPARATORS);
    VEC_FOREACH (method, &methods)
        if (!strings_contain_nocase(&known, *method))
            findings_blame(findings, macros_find(config->macros, name), SEVERITY_WARNING, "not-supported",
                           NULL, "has %s, which is not supported: FS and IDTOKENS are used", *method);
}

static void check_values(const struct config *config, struct findings *findings)
{
    for (enum knob_id id = 0; id < KNOB_COUNT; id++)
        check_value(config, knob_get(id)->name, knob_get(id)->type, findings);
    AUTO_STRINGS struct strings names = {0};
    config_names(config, "", &names);
    VEC_FOREACH (name, &names) {
        if (text_after_nocase(*name, "SEC_") && strcasestr(*name, "_AUTHENTICATION_METHODS"))
            check_methods(config, *name, findings);
        /* A transform has macros of its own and of the job, so it cannot be expanded without one. A name with
         * another daemon's prefix is that daemon's to check. */
        if (knob_find(*name) || text_after_nocase(*name, "JOB_TRANSFORM_") ||
            name_without_daemon(*name) != *name)
            continue;
        const struct knob *family = knob_find_family(*name);
        check_value(config, *name, family ? family->type : KNOB_TYPE_STRING, findings);
    }
}

void config_check(const struct config *config, struct findings *findings)
{
    VEC_FOREACH (warning, &config->warnings)
        findings_add(findings, SEVERITY_WARNING, "statement", *warning);
    check_names(config, findings);
    check_values(config, findings);
    check_expressions(config, findings);
}

bool config_validate(const struct config *config, struct strings *warnings, struct error *err)
{
    AUTO_FINDINGS struct findings findings = {0};
    config_check(config, &findings);
    VEC_FOREACH (finding, &findings)
        if (finding->severity == SEVERITY_WARNING)
            strings_add(warnings, finding->text);
    return findings_allow_start(&findings, err);
}

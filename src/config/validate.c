/* The check of a whole configuration that daemons make at start. */
#include "config/loaded.h"

static bool check_value(const struct config *config, const char *name, enum knob_type type, struct error *err)
{
    AUTO_KNOB_VALUE struct knob_value value = {0};
    return knob_value_read(config, name, type, &value, err);
}

static bool check_macro(const struct config *config, const struct macro *macro, struct strings *warnings,
                        struct error *err)
{
    const char *name = macros_without_prefix(config->macros, macro->name);
    /* A transform has macros of its own and of the job, so it cannot be expanded without one. */
    if (knob_find(name) || !*macro->value || text_after_nocase(name, "JOB_TRANSFORM_"))
        return true;
    const struct knob *family = knob_find_family(name);
    /* A name with another daemon's prefix is that daemon's to check. */
    const char *dot = strchr(name, '.');
    bool is_ours = !dot || memchr(name, '_', (size_t)(dot - name));
    if (is_ours && !check_value(config, name, family ? family->type : KNOB_TYPE_STRING, err))
        return false;
    if (knob_support_of(is_ours ? name : dot + 1) == KNOB_NOT_SUPPORTED) {
        AUTO_FREE char *origin = macro_origin_text(macro->origin);
        VEC_PUSH(warnings, xasprintf("%s: %s is not supported, and has no effect", origin, macro->name));
    }
    return true;
}

bool config_validate(const struct config *config, struct strings *warnings, struct error *err)
{
    VEC_FOREACH (warning, &config->warnings)
        strings_add(warnings, *warning);
    for (enum knob_id id = 0; id < KNOB_COUNT; id++)
        if (!check_value(config, knob_get(id)->name, knob_get(id)->type, err))
            return false;
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));)
        if (!check_macro(config, macro, warnings, err))
            return false;
    return true;
}

/* A configuration's values, by type. */
#include <math.h>

#include "config/defaults.h"
#include "config/expansion.h"
#include "config/loaded.h"

static const char *detected_or_default(void *detector, const char *name)
{
    const char *value = detector_lookup(detector, name);
    return value ? value : default_value(name);
}

static struct config *make(const char *subsystem, const char *local_name, bool is_sealed)
{
    struct config *config = NEW(struct config);
    config->subsystem = xstrdup(subsystem);
    config->local_name = local_name ? xstrdup(local_name) : NULL;
    /* The manager is HTCondor's collector and negotiator in one. */
    const char *second = text_equal_nocase(subsystem, "COLLECTOR") ? "NEGOTIATOR" : NULL;
    config->macros = macros_new(&(struct macro_scope){.subsystem = subsystem,
                                                      .second_subsystem = second,
                                                      .local_name = local_name,
                                                      .fallback = detected_or_default,
                                                      .context = &config->detector,
                                                      .foundation = default_to_build_on,
                                                      .no_working_directory = true,
                                                      .is_sealed = is_sealed});
    config->detector = (struct detector){
        .macros = config->macros, .subsystem = config->subsystem, .local_name = config->local_name};
    config->cache = NEW(struct config_cache);
    config->cache->lookups.ignore_case = true;
    return config;
}

struct config *config_new(const char *subsystem, const char *local_name)
{
    return make(subsystem, local_name, false);
}

struct config *config_new_sealed(const char *subsystem)
{
    return make(subsystem, NULL, true);
}

static char *copy_if_set(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

struct config *config_copy(const struct config *config, struct error *err)
{
    CLEANUP(config_free) struct config *copy = config_new(config->subsystem, config->local_name);
    copy->root_file = copy_if_set(config->root_file);
    copy->personal_directory = copy_if_set(config->personal_directory);
    copy->user_file = copy_if_set(config->user_file);
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));)
        if (!macros_set(copy->macros, macro->name, macro->value, macro->origin, err))
            return NULL;
    return TAKE(copy);
}

void knob_value_release(struct knob_value *value)
{
    free(value->text);
    expr_unref(value->expr);
    *value = (struct knob_value){0};
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < KNOB_COUNT; i++)
        knob_value_release(&config->cache->knobs[i]);
    strmap_release_with_values(&config->cache->lookups);
    free(config->cache);
    macros_free(config->macros);
    detector_release(&config->detector);
    strings_release(&config->sources);
    strings_release(&config->warnings);
    free(config->subsystem);
    free(config->local_name);
    free(config->root_file);
    free(config->personal_directory);
    free(config->user_file);
    free(config);
}

/* "10 Mb", "2G" or "512 bytes". */
static bool read_size(const char *text, struct knob_value *value)
{
    static const char *const units[] = {"b bytes", "k kb kib", "m mb mib", "g gb gib", "t tb tib"};
    char *unit = NULL;
    double size = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < COUNT_OF(units); i++, size *= 1024) {
        AUTO_STRINGS struct strings spellings = {0};
        strings_split(&spellings, units[i], " ");
        if (strings_contain_nocase(&spellings, unit + strspn(unit, " \t")) &&
            fabs(size) < (double)INT64_MAX) {
            value->real = size;
            value->integer = (int64_t)size;
            return true;
        }
    }
    return false;
}

static bool read_number(struct macros *macros, enum knob_type type, struct knob_value *value,
                        struct error *err)
{
    bool truth = false, is_word = type == KNOB_TYPE_BOOL && text_to_bool(value->text, &truth);
    value->integer = truth;
    if (is_word || text_to_int(value->text, &value->integer)) {
        value->real = (double)value->integer;
        return true;
    }
    if (type == KNOB_TYPE_BYTES && read_size(value->text, value))
        return true;
    AUTO_EXPR struct expr *expr = expr_parse(value->text, CLASSAD_OLD, err);
    if (!expr)
        return false;
    struct value result = eval_expr(macros_evaluator(macros), expr, NULL, NULL);
    value->integer = value_to_int(result, 0);
    value->real = value_to_real(result, 0);
    return result.type == VALUE_INT || result.type == VALUE_REAL || result.type == VALUE_BOOL;
}

static bool convert(struct macros *macros, enum knob_type type, struct knob_value *value, struct error *err)
{
    static const char *const wanted[KNOB_TYPE_EXPRESSION + 1] = {
        [KNOB_TYPE_BOOL] = "true or false",
        [KNOB_TYPE_INT] = "a whole number, 0 or more",
        [KNOB_TYPE_SECONDS] = "a number of seconds, 0 or more",
        [KNOB_TYPE_BYTES] = "a size such as 4096 or 10 MB",
        [KNOB_TYPE_REAL] = "a number",
    };
    if (!*value->text)
        return true;
    if (type == KNOB_TYPE_EXPRESSION) {
        value->expr = expr_parse(value->text, CLASSAD_OLD, err);
        return value->expr || error_prefix(err, "must be a ClassAd expression, not '%.500s'", value->text);
    }
    if (!wanted[type] || (read_number(macros, type, value, err) &&
                          (value->real >= 0 || type == KNOB_TYPE_REAL || type == KNOB_TYPE_BOOL)))
        return true;
    return error_set(err, ERROR_INVALID, "must be %s, not '%.500s'", wanted[type], value->text);
}

static void take_text(struct knob_value *value, struct buffer *expanded)
{
    AUTO_FREE char *text = buffer_take(expanded);
    value->text = xstrdup(text_trim(text));
}

bool knob_value_read(const struct config *config, const char *name, enum knob_type type,
                     struct knob_value *value, struct error *err)
{
    AUTO_BUFFER struct buffer expanded = {0};
    if (!macros_expand_name(config->macros, name, &expanded, NULL, err))
        return false;
    take_text(value, &expanded);
    if (convert(config->macros, type, value, err))
        return true;
    AUTO_FREE char *origin = config_origin(config, name);
    return error_set(err, ERROR_INVALID, "%s: %s %s", origin, name, err->text);
}

static const struct knob_value *value_of(const struct config *config, enum knob_id id)
{
    struct knob_value *value = &config->cache->knobs[id];
    if (value->known)
        return value;
    const struct knob *knob = knob_get(id);
    struct error err;
    /* A number or truth value cannot be empty, so emptying one restores its default. */
    bool may_be_empty = knob->type < KNOB_TYPE_BOOL || knob->type == KNOB_TYPE_EXPRESSION;
    if (!knob_value_read(config, knob->name, knob->type, value, &err) || (!*value->text && !may_be_empty)) {
        knob_value_release(value);
        AUTO_BUFFER struct buffer expanded = {0};
        if (!macros_expand(config->macros, knob->fallback, &expanded, NULL, &err))
            buffer_truncate(&expanded, 0);
        take_text(value, &expanded);
        (void)convert(config->macros, knob->type, value, &err);
    }
    value->known = true;
    return value;
}

const char *config_string(const struct config *config, enum knob_id knob)
{
    return value_of(config, knob)->text;
}

int64_t config_int(const struct config *config, enum knob_id knob)
{
    return value_of(config, knob)->integer;
}

double config_real(const struct config *config, enum knob_id knob)
{
    return value_of(config, knob)->real;
}

bool config_bool(const struct config *config, enum knob_id knob)
{
    return value_of(config, knob)->real != 0;
}

struct expr *config_expr(const struct config *config, enum knob_id knob)
{
    return value_of(config, knob)->expr;
}

const char *config_lookup(const struct config *config, const char *name)
{
    char *text = strmap_get(&config->cache->lookups, name);
    if (!text) {
        AUTO_KNOB_VALUE struct knob_value value = {0};
        struct error err;
        if (!macros_raw(config->macros, name) ||
            !knob_value_read(config, name, KNOB_TYPE_STRING, &value, &err))
            return NULL;
        text = TAKE(value.text);
        strmap_put(&config->cache->lookups, name, text);
    }
    return *text ? text : NULL;
}

double config_lookup_number(const struct config *config, const char *name, enum knob_type type,
                            double fallback)
{
    AUTO_KNOB_VALUE struct knob_value value = {0};
    if (!knob_value_read(config, name, type, &value, &(struct error){0}))
        return NAN;
    return *value.text ? value.real : fallback;
}

void config_names(const struct config *config, const char *prefix, struct strings *names)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config->macros, &at));) {
        const char *name = macros_without_prefix(config->macros, macro->name);
        if (*macro->value && text_after_nocase(name, prefix) && macros_find(config->macros, name) == macro)
            strings_add(names, name);
    }
}

char *config_origin(const struct config *config, const char *name)
{
    const struct macro *macro = macros_find(config->macros, name);
    if (macro)
        return macro_origin_text(macro->origin);
    AUTO_STRINGS struct strings detected = {0};
    detected_names(&detected);
    return xstrdup(strings_contain_nocase(&detected, name) ? "<Detected>" : "<Default>");
}

void config_fill_blame(const struct config *config, const char *name, struct error *err)
{
    AUTO_FREE char *origin = config_origin(config, name);
    error_fill_prefix(err, "%s: %s", origin, name);
}

bool config_is_personal(const struct config *config)
{
    return config->personal_directory;
}

struct macros *config_macros(const struct config *config)
{
    return config->macros;
}

const struct strings *config_sources(const struct config *config)
{
    return &config->sources;
}

const struct strings *config_warnings(const struct config *config)
{
    return &config->warnings;
}

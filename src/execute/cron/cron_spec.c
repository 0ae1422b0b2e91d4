#include "execute/cron/cron_spec.h"

#include <ctype.h>
#include <math.h>

#include "base/words.h"
#include "classad/eval.h"

enum {
    MISSED_PERIODS = 3,
    LEAST_MAX_AGE_MS = 120 * 1000,
    LEAST_TIMEOUT_MS = 600 * 1000
};

static const double default_load = 0.01;

static double number_of(const char *text)
{
    bool truth = false;
    if (text_to_bool(text, &truth))
        return truth;
    struct error err;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, &err);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    return expr ? value_to_real(eval_expr(evaluator, expr, NULL, NULL), NAN) : NAN;
}

static bool read_duration(const char *text, int64_t *ms, struct error *err)
{
    size_t length = strlen(text);
    int unit = tolower((unsigned char)text[length - 1]);
    AUTO_FREE char *amount = xstrndup(text, length - (strchr("smh", unit) != NULL));
    double seconds = number_of(amount) * (unit == 'h' ? 3600 : unit == 'm' ? 60 : 1);
    if (!(seconds >= 0 && seconds <= INT32_MAX))
        return error_set(err, ERROR_INVALID, "'%s' is not a time: write 30, 30s, 5m or 2h", text);
    *ms = llround(seconds * 1000);
    return true;
}

static bool read_flag(const char *text, bool *flag, struct error *err)
{
    double number = number_of(text);
    *flag = number != 0;
    return !isnan(number) || error_set(err, ERROR_INVALID, "'%s' is neither true nor false", text);
}

static bool read_mode(const char *text, enum cron_mode *mode, struct error *err)
{
    static const char *const names[] = {"Periodic", "WaitForExit", "OneShot", "OnDemand"};
    for (*mode = CRON_PERIODIC; *mode < COUNT_OF(names); (*mode)++)
        if (text_equal_nocase(text, names[*mode]))
            return true;
    return error_set(err, ERROR_INVALID, "'%s' is not a mode: write Periodic, WaitForExit or OneShot", text);
}

static bool read_slots(const char *text, struct cron_spec *spec, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, text, LIST_SEPARATORS);
    VEC_FOREACH (word, &words) {
        int64_t id = 0;
        if (!text_to_int(*word, &id))
            return error_set(err, ERROR_INVALID, "'%s' is not a slot's id, which is a number", *word);
        VEC_PUSH(&spec->slots, id);
    }
    return true;
}

static bool read_metrics(const char *text, struct cron_spec *spec, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, text, LIST_SEPARATORS);
    VEC_FOREACH (word, &words) {
        const char *peak = text_after_nocase(*word, "PEAK:"),
                   *name = peak ?: text_after_nocase(*word, "SUM:");
        if (!name || !text_is_name(name))
            return error_set(err, ERROR_INVALID, "'%s' is not a metric: write SUM:name or PEAK:name", *word);
        VEC_PUSH(&spec->metrics, (struct cron_metric){xstrdup(name), peak != NULL});
    }
    return true;
}

/* In the order in which they are read: the defaults of the last two depend on the mode and the period. */
/* clang-format off */
#define SETTINGS(X) \
    X(PREFIX) X(EXECUTABLE) X(ARGS) X(ENV) X(CWD) X(MODE) X(PERIOD) X(KILL) X(RECONFIG) X(RECONFIG_RERUN) \
    X(JOB_LOAD) X(CONDITION) X(SLOTS) X(METRICS) X(TIMEOUT) X(MAX_AGE)
/* clang-format on */

enum setting {
#define X(name) SETTING_##name,
    SETTINGS(X)
#undef X
    SETTING_COUNT
};

static const char *const setting_names[] = {
#define X(name) #name,
    SETTINGS(X)
#undef X
};

static bool read_setting(struct cron_spec *spec, enum setting setting, const char *text, struct error *err)
{
    switch (setting) {
    case SETTING_PREFIX:
        return (text_is_name(text) && strlen(text) < ATTR_LONGEST_NAME / 2) ||
               error_set(err, ERROR_INVALID, "'%s' cannot begin a name: use letters, digits and '_'", text);
    case SETTING_EXECUTABLE:
        strings_add(&spec->command.argv, text);
        return true;
    case SETTING_ARGS:
        return words_parse_setting(text, &spec->command.argv, err);
    case SETTING_ENV:
        return environment_parse_setting(text, &spec->command.environment, err);
    case SETTING_CWD:
        spec->command.directory = xstrdup(text);
        return true;
    case SETTING_MODE:
        return read_mode(text, &spec->mode, err);
    case SETTING_PERIOD:
        return read_duration(text, &spec->period_ms, err);
    case SETTING_KILL:
        return read_flag(text, &spec->kills, err);
    case SETTING_RECONFIG:
        return read_flag(text, &spec->wants_hangup, err);
    case SETTING_RECONFIG_RERUN:
        return read_flag(text, &spec->reruns, err);
    case SETTING_JOB_LOAD:
        spec->load = number_of(text);
        return spec->load >= 0 || error_set(err, ERROR_INVALID, "'%s' is not a number from 0 up", text);
    case SETTING_CONDITION:
        spec->condition = expr_parse(text, CLASSAD_OLD, err);
        return spec->condition;
    case SETTING_SLOTS:
        return read_slots(text, spec, err);
    case SETTING_METRICS:
        return read_metrics(text, spec, err);
    case SETTING_TIMEOUT:
        return read_duration(text, &spec->command.timeout_ms, err);
    default:
        spec->has_own_max_age = true;
        return read_duration(text, &spec->max_age_ms, err);
    }
}

static bool is_required(const struct cron_spec *spec, enum setting setting)
{
    return setting == SETTING_EXECUTABLE || (setting == SETTING_PERIOD && spec->mode == CRON_PERIODIC);
}

static void set_default_limits(struct cron_spec *spec)
{
    spec->command.is_continuous = spec->mode == CRON_WAIT_FOR_EXIT;
    if (!spec->command.is_continuous)
        spec->command.timeout_ms = MAX(MISSED_PERIODS * spec->period_ms, LEAST_TIMEOUT_MS);
    spec->max_age_ms = MAX(MISSED_PERIODS * spec->period_ms, LEAST_MAX_AGE_MS);
}

bool cron_spec_read(struct cron_spec *spec, const struct config *config, const char *name, struct error *err)
{
    spec->name = xstrdup(name);
    spec->load = default_load;
    strings_add(&spec->command.environment, "STARTD_CRON_INTERFACE_VERSION=1");
    VEC_PUSH(&spec->command.environment,
             xasprintf("STARTD_CRON_CONFIG_VAL=%s", config_string(config, KNOB_STARTD_CRON_CONFIG_VAL)));
    buffer_add_text(&spec->source, config_string(config, KNOB_STARTD_CRON_CONFIG_VAL));
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        AUTO_FREE char *knob = xasprintf("STARTD_CRON_%s_%s", name, setting_names[setting]);
        const char *text = config_lookup(config, knob);
        buffer_printf(&spec->source, "\n%s", text ?: "");
        if (setting == SETTING_PREFIX)
            spec->prefix = xstrdup(text ?: "");
        if (setting == SETTING_TIMEOUT)
            set_default_limits(spec);
        if (text && !read_setting(spec, setting, text, err))
            return config_blame(config, knob, err);
        if (is_required(spec, setting) && (!text || (setting == SETTING_PERIOD && !spec->period_ms)))
            return error_set(err, ERROR_INVALID, "%s must be set%s", knob, text ? " above 0" : "");
    }
    return true;
}

void cron_spec_release(struct cron_spec *spec)
{
    free(spec->name);
    free(spec->prefix);
    buffer_release(&spec->source);
    cron_command_release(&spec->command);
    expr_unref(spec->condition);
    VEC_RELEASE(&spec->slots);
    VEC_FOREACH (metric, &spec->metrics)
        free(metric->name);
    VEC_RELEASE(&spec->metrics);
}

#include "cli/settings/show.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "base/file.h"
#include "base/version.h"
#include "classad/print.h"
#include "config/defaults.h"
#include "config/detect.h"
#include "config/template.h"

struct setting {
    const char *name;
    const char *raw;     /* NULL if there is none */
    struct macro *macro; /* NULL for a default */
};

static struct setting setting_named(const struct setting_view *view, const char *name)
{
    if (view->defaults)
        return (struct setting){name, default_value(name), NULL};
    struct macros *macros = config_macros(view->config);
    struct macro *macro = macros_find(macros, name);
    return (struct setting){macro ? macro->name : name, macros_raw(macros, name), macro};
}

/* Text that has no definite value by itself, such as a path or a policy, stays as it is. */
static void evaluate_in_place(struct buffer *text)
{
    struct error err;
    AUTO_EXPR struct expr *expr = expr_parse(buffer_text(text), CLASSAD_OLD, &err);
    if (!expr)
        return;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct value value = eval_expr(evaluator, expr, NULL, NULL);
    if (value.type == VALUE_UNDEFINED || value.type == VALUE_ERROR)
        return;
    buffer_truncate(text, 0);
    value_print(value, CLASSAD_OLD, text);
}

static bool value_in_form(const struct setting_view *view, struct setting setting, enum setting_form form,
                          struct buffer *value, struct error *err)
{
    const char *raw = setting.raw ? setting.raw : "";
    struct macros *macros = config_macros(view->config);
    if (form == SETTING_RAW)
        buffer_add_text(value, raw);
    else if (view->daemon && setting.macro)
        buffer_add_text(value, config_lookup(view->config, setting.name) ?: "");
    else if (!(setting.macro ? macros_expand_macro(macros, setting.macro, value, NULL, err)
                             : macros_expand(macros, raw, value, NULL, err)))
        return false;
    if (form == SETTING_EVALUATED)
        evaluate_in_place(value);
    return true;
}

/* Ends the last line too. */
static void add_lines(const char *text, const char *margin, struct buffer *out)
{
    for (const char *end; *(end = strchrnul(text, '\n')) && end[1]; text = end + 1)
        buffer_printf(out, "%.*s\n%s", (int)(end - text), text, margin);
    buffer_printf(out, "%.*s\n", (int)strcspn(text, "\n"), text);
}

static void add_assignment(const char *name, const char *value, struct buffer *out)
{
    if (!strchr(value, '\n')) {
        buffer_printf(out, "%s = %s\n", name, value);
        return;
    }
    AUTO_BUFFER struct buffer closing = {0};
    for (buffer_add_text(&closing, "@end"); strstr(value, closing.data);)
        buffer_add_char(&closing, '_');
    buffer_printf(out, "%s @=%s\n   ", name, closing.data + 1);
    add_lines(value, "   ", out);
    buffer_printf(out, "%s\n", closing.data);
}

static void add_note(const char *label, const char *text, struct buffer *out)
{
    buffer_printf(out, " # %s:%s", label, strchr(text, '\n') ? "\n #   " : " ");
    add_lines(text, " #   ", out);
}

static void add_origin(const struct setting_view *view, struct setting setting, struct buffer *out)
{
    AUTO_FREE char *origin = setting.macro    ? macro_origin_text(setting.macro->origin)
                             : view->defaults ? xstrdup("<Default>")
                                              : config_origin(view->config, setting.name);
    add_note("at", origin, out);
}

static bool print(const struct buffer *text)
{
    (void)fputs(buffer_text(text), stdout);
    return true;
}

bool settings_show_one(const struct setting_view *view, const char *name, bool *defined, struct error *err)
{
    AUTO_FREE char *capitals = xstrdup(name);
    for (char *at = capitals; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    struct setting setting = setting_named(view, capitals);
    AUTO_BUFFER struct buffer value = {0}, out = {0};
    if (!value_in_form(view, setting, view->form, &value, err))
        return false;
    if (!value.size && !(setting.macro && view->form == SETTING_RAW)) {
        (void)fflush(stdout);
        (void)fprintf(stderr, "Not defined: %s\n", setting.name);
        *defined = false;
    } else if (view->verbose) {
        add_assignment(setting.name, value.data, &out);
    } else {
        buffer_printf(&out, "%s\n", value.data);
    }
    if (view->verbose && setting.raw) {
        AUTO_FREE char *raw = xasprintf("%s = %s", setting.name, setting.raw);
        add_origin(view, setting, &out);
        if (view->form != SETTING_RAW)
            add_note("raw", raw, &out);
    }
    buffer_add_text(&out, view->verbose ? "\n" : "");
    return print(&out);
}

static bool add_entry(const struct setting_view *view, struct setting setting, struct buffer *out,
                      struct error *err)
{
    AUTO_BUFFER struct buffer value = {0}, other = {0};
    if (!value_in_form(view, setting, view->form, &value, err))
        return false;
    add_assignment(setting.name, value.data, out);
    if (!view->verbose)
        return true;
    add_origin(view, setting, out);
    bool raw = view->form == SETTING_RAW;
    /* One broken setting should not hide the others from someone who is looking for it. */
    bool expanded = value_in_form(view, setting, raw ? SETTING_EXPANDED : SETTING_RAW, &other, err);
    add_note(raw ? "expanded" : "raw", expanded ? other.data : err->text, out);
    const char *fallback = default_value(setting.name);
    if (fallback && *fallback)
        add_note("default", fallback, out);
    return true;
}

/* Keeps the names that match any of the patterns, or all if there are none. */
static bool keep_matching(struct strings *names, char *const *patterns, size_t count, struct error *err)
{
    if (!count)
        return true;
    AUTO_BUFFER struct buffer any = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&any, "%s%s", i ? "|" : "", patterns[i]);
    regex_t regex;
    if (regcomp(&regex, any.data, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return error_set(err, ERROR_INVALID, "'%s' is not a regular expression", any.data);
    AUTO_STRINGS struct strings all = *names;
    *names = (struct strings){0};
    VEC_FOREACH (name, &all)
        if (regexec(&regex, *name, 0, NULL, 0) == 0)
            strings_add(names, *name);
    regfree(&regex);
    return true;
}

static void add_set_names(const struct config *config, struct strings *names)
{
    const struct macro *macro = NULL;
    for (size_t at = 0; (macro = macros_next(config_macros(config), &at));)
        strings_add(names, macro->name);
}

/* "pattern" points at one pattern, or is NULL. */
static bool add_dump(const struct setting_view *view, char *const *pattern, struct buffer *out,
                     struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    default_names(&names);
    if (!view->defaults) {
        detected_names(&names);
        add_set_names(view->config, &names);
    }
    strings_sort_nocase(&names);
    if (!keep_matching(&names, pattern, pattern != NULL, err))
        return false;
    if (pattern)
        buffer_printf(out, "\n# Parameters with names that match %s:\n", *pattern);
    for (size_t i = 0; i < names.count; i++) {
        if (i && text_equal_nocase(names.items[i - 1], names.items[i]))
            continue;
        if (!add_entry(view, setting_named(view, names.items[i]), out, err))
            return false;
    }
    return true;
}

bool settings_dump(const struct setting_view *view, const struct strings *patterns, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    if (view->daemon)
        buffer_printf(&out, "# Configuration from %s\n", view->daemon);
    else
        buffer_printf(&out, "# Configuration from machine: %s\n",
                      config_string(view->config, KNOB_FULL_HOSTNAME));
    if (!patterns->count && !add_dump(view, NULL, &out, err))
        return false;
    VEC_FOREACH (pattern, patterns)
        if (!add_dump(view, pattern, &out, err))
            return false;
    if (!view->verbose) {
        buffer_add_text(&out, "# Contributing configuration file(s):\n");
        VEC_FOREACH (source, config_sources(view->config))
            buffer_printf(&out, "#\t%s\n", *source);
    }
    return print(&out);
}

static int compare_order(const void *a, const void *b)
{
    const struct macro *first = ((const struct setting *)a)->macro,
                       *second = ((const struct setting *)b)->macro;
    return (first->order > second->order) - (first->order < second->order);
}

/* The settings in the order in which they were last set, under the names of their sources. */
static bool add_by_source(const struct setting_view *view, const struct strings *names, bool only_changes,
                          struct buffer *out, struct error *err)
{
    AUTO_FREE struct setting *settings = xcalloc(names->count + 1, sizeof *settings);
    for (size_t i = 0; i < names->count; i++) {
        struct macro *macro = macros_find(config_macros(view->config), names->items[i]);
        settings[i] = (struct setting){macro->name, macro->value, macro};
    }
    qsort(settings, names->count, sizeof *settings, compare_order);
    const char *source = "";
    for (const struct setting *setting = settings; setting->macro; setting++) {
        const char *fallback = default_value(setting->name);
        bool unchanged = fallback && text_equal(fallback, setting->raw);
        if ((unchanged && only_changes) || text_equal(setting->macro->origin.source, "<Detected>") ||
            (setting > settings && setting[-1].macro == setting->macro))
            continue;
        if (!text_equal(source, setting->macro->origin.source))
            buffer_printf(out, "\n#\n# from %s\n#\n", source = setting->macro->origin.source);
        buffer_add_text(out, unchanged ? "#" : "");
        if (!add_entry(view, *setting, out, err))
            return false;
    }
    return true;
}

bool settings_show_summary(const struct setting_view *view, bool with_detected,
                           const struct strings *patterns, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_STRINGS struct strings detected = {0}, names = {0};
    buffer_add_text(&out, "# condor_config_val " CONDOR_VERSION_STRING "\n");
    if (with_detected) {
        buffer_add_text(&out, "\n#\n# from <Detected>\n#\n");
        detected_names(&detected);
    }
    add_set_names(view->config, &names);
    if (!keep_matching(&detected, patterns->items, patterns->count, err) ||
        !keep_matching(&names, patterns->items, patterns->count, err))
        return false;
    VEC_FOREACH (name, &detected)
        if (!add_entry(view, setting_named(view, *name), &out, err))
            return false;
    return add_by_source(view, &names, true, &out, err) && print(&out);
}

bool settings_write(const struct setting_view *view, bool only_changes, const char *path, struct error *err)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_STRINGS struct strings names = {0};
    add_set_names(view->config, &names);
    return add_by_source(view, &names, only_changes, &out, err) &&
           (text_equal(path, "-") ? print(&out) : file_replace(path, buffer_bytes(&out), 0644, err));
}

void settings_show_files(const struct config *config)
{
    const struct strings *sources = config_sources(config);
    if (config_is_personal(config))
        (void)fputs("This host has no configuration file, so the defaults describe your personal pool.\n",
                    stderr);
    VEC_FOREACH (source, sources)
        (void)printf("\t%s\n", *source);
}

bool settings_show_template(const char *which, struct error *err)
{
    AUTO_FREE char *category = which ? xstrdup(which) : NULL;
    char *name = category;
    (void)strsep(&name, ":");
    const struct template_row *row = which ? template_find(category, name) : NULL;
    if (which && !row)
        return error_set(err, ERROR_NOT_FOUND, "Not defined: use %s", which);
    AUTO_BUFFER struct buffer out = {0};
    if (row && name) {
        if (!row->text)
            return error_set(err, ERROR_UNSUPPORTED, "use %s:%s is not supported", row->category, row->name);
        buffer_printf(&out, "use %s:%s is\n\t", row->category, row->name);
        add_lines(row->text, "\t", &out);
        return print(&out);
    }
    AUTO_STRINGS struct strings names = {0};
    template_names(category, &names);
    strings_sort_nocase(&names);
    buffer_printf(&out, "use %s%saccepts\n", row ? row->category : "", row ? " " : "");
    VEC_FOREACH (choice, &names)
        buffer_printf(&out, "  %s\n", *choice);
    return print(&out);
}

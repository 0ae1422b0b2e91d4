#include "submit/draft.h"

#include <ctype.h>

#include "submit/constant.h"

enum {
    MOST_WARNINGS = 3,                 /* of one setting */
    MOST_EXPRESSION_BYTES = 32 * 1024, /* of the texts whose parse is kept */
    SHOWN_BYTES = 200,
};

static void forget_expressions(struct draft *draft)
{
    struct expr *expr;
    for (size_t at = 0; (expr = strmap_next(&draft->expressions, &at, NULL));)
        expr_unref(expr);
    strmap_release(&draft->expressions);

    draft->expression_bytes = 0;
}

void draft_release(struct draft *draft)
{
    for (size_t i = 0; i < COUNT_OF(draft->commands); i++)
        buffer_release(&draft->commands[i].storage);
    forget_expressions(draft);
    files_release(&draft->files);
    attr_set_release(&draft->forced);
    attr_set_release(&draft->requests);
    buffer_release(&draft->directory);
    buffer_release(&draft->path);
    buffer_release(&draft->scratch);
    free(draft->owner);
}

static void expand(struct draft *draft, struct setting *setting)
{
    setting->job = draft->job;
    setting->varies = false;
    setting->chosen = NULL;
    setting->text = NULL;
    for (size_t i = 0; i < SUBMIT_MOST_NAMES && !setting->text && !draft->failed; i++) {
        if (!setting->names[i])
            continue;
        buffer_truncate(&setting->storage, 0);
        draft->failed = !macros_expand_macro(draft->macros, setting->names[i], &setting->storage,
                                             &setting->varies, &draft->error);
        const char *text = setting->storage.size && !draft->failed ? text_trim(setting->storage.data) : "";
        if (*text) {
            setting->text = text;
            setting->chosen = setting->names[i];
        }
    }
}

const char *draft_setting_text(struct draft *draft, struct setting *setting)
{
    if (setting->job < (setting->varies ? draft->job : draft->statement_job))
        expand(draft, setting);
    draft->varies |= setting->varies;
    return setting->text;
}

const char *draft_text_or(struct draft *draft, enum submit_command_id command, enum knob_id knob)
{
    const char *text = draft_text(draft, command);
    text = text ? text : config_string(draft->config, knob);
    return *text ? text : NULL;
}

bool draft_bool(struct draft *draft, enum submit_command_id command, bool fallback)
{
    const char *text = draft_text(draft, command);
    if (text && !constant_bool(text, &fallback))
        draft_fail(draft, command, "write true or false");
    return fallback;
}

int64_t draft_int(struct draft *draft, enum submit_command_id command, int64_t fallback)
{
    const char *text = draft_text(draft, command);
    if (text && !constant_int(text, &fallback))
        draft_fail(draft, command, "write a whole number");
    return fallback;
}

size_t draft_choose(struct draft *draft, enum submit_command_id command, const char *text,
                    const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++)
        if (text_equal_nocase(text, choices[i]))
            return i;
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    draft_fail(draft, command, "'%.100s' is not a choice for %s: write %s", text,
               submit_command_get(command)->name, buffer_text(&list));
    return 0;
}

char *draft_unquoted(const char *text)
{
    size_t length = strlen(text);
    return length >= 2 && *text == '"' && text[length - 1] == '"' ? xstrndup(text + 1, length - 2)
                                                                  : xstrdup(text);
}

/* The caller owns the result. */
static char *describe(const struct draft *draft, const struct setting *setting, const char *format,
                      va_list args)
{
    struct buffer out = {0};
    const struct macro *macro = setting ? setting->chosen : NULL;
    AUTO_FREE char *place = macro_origin_text(macro && !macro->live ? macro->origin : draft->statement);
    buffer_printf(&out, "%s: ", place);
    if (macro) {
        const char *attribute = text_after_nocase(macro->name, "MY.");
        buffer_printf(&out, "%s%.*s = %.*s%s: ", attribute ? "+" : "", SHOWN_BYTES,
                      attribute ? attribute : macro->name, SHOWN_BYTES, setting->text,
                      strlen(setting->text) > SHOWN_BYTES ? "..." : "");
    }
    buffer_vprintf(&out, format, args);
    return buffer_take(&out);
}

void draft_fail_at(struct draft *draft, const struct setting *setting, const char *format, ...)
{
    if (draft->failed)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = describe(draft, setting, format, args);
    va_end(args);
    error_fill(&draft->error, ERROR_INVALID, "%s", text);
    draft->failed = true;
}

void draft_warn_at(struct draft *draft, struct setting *setting, const char *format, ...)
{
    if (draft->failed || setting->warnings == MOST_WARNINGS)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = describe(draft, setting, format, args);
    va_end(args);
    if (strings_contain(draft->warnings, text))
        return;
    bool is_last = ++setting->warnings == MOST_WARNINGS;
    VEC_PUSH(draft->warnings,
             xasprintf("%s%s", text, is_last ? " (further warnings about this command are left out)" : ""));
}

static void report_missing(struct draft *draft, enum submit_command_id command,
                           const struct submit_feature *what, bool *reported)
{
    if (what->support < SUBMIT_WARNED || *reported || draft->failed)
        return;
    *reported = true;
    if (what->support == SUBMIT_WARNED) {
        draft_warn(draft, command, "%s is not supported, and has no effect; %s", what->name, what->reason);
    } else if (draft->options->allow_missing_features) {
        draft_warn(draft, command, "%s is not supported, so a real submission is refused; %s", what->name,
                   what->reason);
    } else {
        draft_fail(draft, command, "%s is not supported; %s", what->name, what->reason);
        draft->error.kind = ERROR_UNSUPPORTED;
    }
}

static bool asks_for_nothing(const struct submit_command *row, const char *text)
{
    bool usual = row->type == SUBMIT_TYPE_BOOL_ON, value = !usual;
    return text_equal_nocase(text, "never") ||
           (isalpha((unsigned char)*text) && constant_bool(text, &value) && value == usual);
}

void draft_use_command(struct draft *draft, enum submit_command_id command)
{
    const struct submit_command *row = submit_command_get(command);
    const char *text = row->support >= SUBMIT_WARNED && !draft->missing_reported[command]
                           ? draft_text(draft, command)
                           : NULL;
    if (text && !asks_for_nothing(row, text))
        report_missing(draft, command, &(struct submit_feature){row->name, row->support, row->reason},
                       &draft->missing_reported[command]);
}

void draft_use_feature(struct draft *draft, enum submit_command_id command, enum submit_feature_id feature)
{
    report_missing(draft, command, submit_feature_get(feature),
                   &draft->missing_reported[SUBMIT_COMMAND_COUNT + feature]);
}

static const char *advice_on_expression(const char *text)
{
    if (strstr(text, "\u201c") || strstr(text, "\u201d"))
        return "use plain double quotes, not curly ones";
    for (const char *sign = text; (sign = strchr(sign, '=')); sign++)
        if (sign > text && !strchr("=!<>?", sign[-1]) && !(sign[1] && strchr("=!?", sign[1])))
            return "compare with ==";
    return strpbrk(text, "\"()<>=&|+") ? "correct the expression" : "if it is text, put it in double quotes";
}

struct expr *draft_parse(struct draft *draft, const struct setting *setting, const char *text)
{
    struct expr *expr = strmap_get(&draft->expressions, text);
    if (expr)
        return expr;
    struct error err;
    if (!(expr = expr_parse(text, CLASSAD_OLD, &err))) {
        draft_fail_at(draft, setting, "%s; %s", err.text, advice_on_expression(text));
        return NULL;
    }
    if (draft->expression_bytes > MOST_EXPRESSION_BYTES)
        forget_expressions(draft);
    draft->expression_bytes += strlen(text);
    strmap_put(&draft->expressions, text, expr);
    return expr;
}

void draft_set_bool(struct draft *draft, attr_id attr, bool value)
{
    if (!attr_set_contains(&draft->forced, attr))
        classad_set_bool(draft->ad, attr, value);
}

void draft_set_int(struct draft *draft, attr_id attr, int64_t value)
{
    if (!attr_set_contains(&draft->forced, attr))
        classad_set_int(draft->ad, attr, value);
}

void draft_set_string(struct draft *draft, attr_id attr, const char *value)
{
    if (!attr_set_contains(&draft->forced, attr))
        classad_set_string(draft->ad, attr, value);
}

void draft_set_expr(struct draft *draft, attr_id attr, const struct setting *setting, const char *text)
{
    struct expr *expr = draft_parse(draft, setting, text);
    if (expr && !attr_set_contains(&draft->forced, attr))
        classad_set_expr(draft->ad, attr, expr);
}

static const char *join(struct buffer *out, const char *directory, const char *name)
{
    buffer_truncate(out, 0);
    if (*name != '/') {
        buffer_add_text(out, directory);
        if (out->data[out->size - 1] != '/')
            buffer_add_char(out, '/');
    }
    buffer_add_text(out, name);
    return out->data;
}

const char *draft_directory(struct draft *draft)
{
    const char *given = draft_text(draft, CMD_initialdir);
    return given ? join(&draft->directory, draft->options->directory, given) : draft->options->directory;
}

const char *draft_path(struct draft *draft, const char *name)
{
    return join(&draft->path, draft_directory(draft), name);
}

const char *draft_submit_path(struct draft *draft, const char *name)
{
    return join(&draft->path, draft->options->directory, name);
}

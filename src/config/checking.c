#include "config/checking.h"

#include <ctype.h>

void findings_release(struct findings *findings)
{
    VEC_FOREACH (finding, findings) {
        free(finding->text);
        free(finding->name);
        free(finding->source);
        free(finding->suggestion);
    }
    VEC_RELEASE(findings);
}

void findings_add(struct findings *findings, enum severity severity, const char *kind, const char *text)
{
    VEC_PUSH(findings, (struct finding){.severity = severity, .kind = kind, .text = xstrdup(text)});
}

void findings_blame(struct findings *findings, const struct macro *macro, enum severity severity,
                    const char *kind, const char *suggestion, const char *format, ...)
{
    AUTO_FREE char *place = macro_origin_text(macro->origin);
    struct buffer text = {0};
    buffer_printf(&text, "%s: %s ", place, macro->name);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    if (suggestion)
        buffer_printf(&text, ": did you mean %s?", suggestion);
    VEC_PUSH(findings, (struct finding){severity, kind, buffer_take(&text), xstrdup(macro->name),
                                        xstrdup(macro->origin.source), macro->origin.line,
                                        suggestion ? xstrdup(suggestion) : NULL});
}

bool findings_allow_start(const struct findings *findings, struct error *err)
{
    VEC_FOREACH (finding, findings)
        if (finding->severity == SEVERITY_ERROR)
            return error_set(err, ERROR_INVALID, "%s", finding->text);
    return true;
}

struct guess guess_begin(const char *typed)
{
    size_t length = strlen(typed);
    return (struct guess){.typed = typed, .most_slips = length < 4 ? 0 : length < 10 ? 1 : 2};
}

void guess_consider(struct guess *guess, const char *name)
{
    size_t typed = strlen(guess->typed), own = strlen(name);
    if (MAX(typed, own) - MIN(typed, own) > guess->most_slips)
        return;
    size_t slips = text_distance(guess->typed, name);
    if (!slips || slips > guess->most_slips)
        return;
    free(guess->nearest);
    guess->nearest = xstrdup(name);
    guess->most_slips = slips - 1;
}

/* A dot after a '_' is part of the name, as in GROUP_QUOTA_physics.cms. */
const char *name_without_daemon(const char *name)
{
    const char *dot = strchr(name, '.');
    bool has_prefix =
        dot && (!memchr(name, '_', (size_t)(dot - name)) || text_after_nocase(name, "SHARED_PORT."));
    return has_prefix ? dot + 1 : name;
}

const char *name_without_slot(const char *name)
{
    const char *number = text_after_nocase(name, "SLOT_TYPE_") ?: text_after_nocase(name, "SLOT");
    size_t digits = number ? strspn(number, "0123456789") : 0;
    return digits && number[digits] == '_' ? number + digits + 1 : name;
}

void words_collect(struct strmap *words, const char *text)
{
    for (const char *at = text; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        AUTO_FREE char *word = xstrndup(at, length);
        if (length)
            strmap_put(words, word, words);
        at += length ?: 1;
    }
}

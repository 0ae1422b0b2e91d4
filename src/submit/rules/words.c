/* Arguments and the environment. */
#include <fnmatch.h>

#include "submit/constant.h"
#include "submit/quoting.h"
#include "submit/rules/rules.h"

static void refuse_quoting(struct draft *draft, enum submit_command_id command, const char *text,
                           const struct error *err)
{
    AUTO_BUFFER struct buffer corrected = {0};
    quoting_correct(text, &corrected);
    if (text_equal(buffer_text(&corrected), text))
        draft_fail(draft, command, "%s", err->text);
    else
        draft_fail(draft, command, "%s. Did you mean:\n    %s = %s", err->text,
                   submit_command_get(command)->name, buffer_text(&corrected));
}

static void set_words(struct draft *draft, attr_id attr, const struct strings *words)
{
    buffer_truncate(&draft->scratch, 0);
    words_print_quoted(words, &draft->scratch);
    draft_set_string(draft, attr, buffer_text(&draft->scratch));
}

void rule_arguments(struct draft *draft)
{
    const char *shell = draft_text(draft, CMD_shell), *text = shell ? NULL : draft_text(draft, CMD_arguments);
    AUTO_STRINGS struct strings words = {0};
    struct buffer *inside = &draft->scratch;
    struct error err;
    buffer_truncate(inside, 0);
    if (text && !quoting_is_quoted(text)) {
        if (!quoting_unescape(text, inside, &err))
            refuse_quoting(draft, CMD_arguments, text, &err);
        else
            draft_set_string(draft, ATTR("Args"), buffer_text(inside));
        return;
    }
    if (shell) {
        strings_add(&words, "-c");
        strings_add(&words, shell);
    } else if (text && !(quoting_unwrap(text, inside, &err) &&
                         words_parse_quoted(buffer_text(inside), &words, &err))) {
        refuse_quoting(draft, CMD_arguments, text, &err);
    }
    set_words(draft, ATTR("Arguments"), &words);
}

/* A pattern that starts with "!" excludes. With only those, all other names are wanted. */
static bool is_wanted(const struct strings *patterns, const char *name)
{
    bool has_inclusions = false, included = false;
    VEC_FOREACH (pattern, patterns) {
        bool excludes = **pattern == '!', matches = fnmatch(*pattern + excludes, name, FNM_CASEFOLD) == 0;
        if (excludes && matches)
            return false;
        has_inclusions |= !excludes;
        included |= matches;
    }
    return included || !has_inclusions;
}

static void import_environment(struct draft *draft, struct strings *environment)
{
    const char *text = draft_text(draft, CMD_getenv);
    bool all = false;
    if (!text || (constant_bool(text, &all) && !all))
        return;
    if (all && !config_bool(draft->config, KNOB_SUBMIT_ALLOW_GETENV))
        draft_fail(draft, CMD_getenv,
                   "SUBMIT_ALLOW_GETENV forbids that here; list the variables that the job needs");
    AUTO_STRINGS struct strings patterns = {0};
    strings_split(&patterns, all ? "" : text, LIST_SEPARATORS ";");
    for (char *const *entry = draft->options->environment; entry && *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
        /* As in HTCondor, values of several lines stay behind: they are mostly shell functions. */
        if (*name && (*entry)[strlen(name)] && !strchr(*entry, '\n') && is_wanted(&patterns, name))
            strings_add(environment, *entry);
    }
}

void rule_environment(struct draft *draft)
{
    AUTO_STRINGS struct strings environment = {0};
    import_environment(draft, &environment);
    const char *text = draft_text(draft, CMD_environment);
    struct error err;
    buffer_truncate(&draft->scratch, 0);
    if (text && !quoting_is_quoted(text)) {
        if (!environment_parse_plain(text, &environment, &err))
            draft_fail(draft, CMD_environment, "%s", err.text);
    } else if (text && !(quoting_unwrap(text, &draft->scratch, &err) &&
                         environment_parse_quoted(buffer_text(&draft->scratch), &environment, &err))) {
        refuse_quoting(draft, CMD_environment, text, &err);
    }
    environment_sort(&environment);
    set_words(draft, ATTR("Environment"), &environment);
}

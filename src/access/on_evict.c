#include "access/on_evict.h"

#include "access/job_ad.h"
#include "base/text.h"
#include "classad/print.h"

enum {
    MOST_TRANSFORMS = 16,
    LONGEST_BODY = 16 * 1024
};

static char *next_word(char **text)
{
    *text += strspn(*text, " \t");
    char *word = strsep(text, " \t");
    *text = *text ?: strchr(word, '\0');
    return word;
}

/* Returns false if the transform does not apply, or is not understood. */
static bool run_statement(struct evaluator *evaluator, char *text, struct classad *trial)
{
    const char *verb = next_word(&text);
    bool is_condition = text_equal_nocase(verb, "REQUIREMENTS");
    const char *name = is_condition ? "" : next_word(&text);
    struct error err;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, &err);
    if (!expr)
        return false;
    struct value value = eval_expr(evaluator, expr, trial, NULL);
    if (is_condition)
        return value_to_bool(value, false);
    attr_id attr = text_is_name(name) ? attr_of(name) : 0;
    if (!attr || job_ad_is_protected(attr))
        return false;
    if (text_equal_nocase(verb, "SET")) {
        classad_set_expr(trial, attr, expr);
        return true;
    }
    AUTO_BUFFER struct buffer printed = {0};
    value_print(value, CLASSAD_OLD, &printed);
    return text_equal_nocase(verb, "EVALSET") && value.type != VALUE_UNDEFINED && value.type != VALUE_ERROR &&
           printed.size <= LONGEST_BODY && classad_set_parsed(trial, attr, buffer_text(&printed), &err);
}

static bool apply(struct evaluator *evaluator, const char *body, struct classad *job)
{
    AUTO_STRINGS struct strings statements = {0};
    strings_split(&statements, strlen(body) <= LONGEST_BODY ? body : "", "\x1e\n");
    AUTO_AD struct classad *trial = classad_new(job);
    VEC_FOREACH (statement, &statements)
        if (!run_statement(evaluator, *statement, trial))
            return false;
    AUTO_AD struct classad *changes = classad_difference(trial, job);
    classad_update(job, changes);
    return classad_own_count(changes);
}

bool on_evict_apply(struct evaluator *evaluator, struct classad *job)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(job, ATTR("TransformOnEvict"), ""), LIST_SEPARATORS);
    for (size_t i = 0; i < MIN(names.count, MOST_TRANSFORMS); i++) {
        AUTO_FREE char *name = xasprintf("TransformBody_%s", names.items[i]);
        attr_id body = attr_find(name);
        if (body && apply(evaluator, classad_get_string(job, body, ""), job))
            return true;
    }
    return false;
}

#include "access/placing/match_expansion.h"

#include "base/text.h"
#include "classad/print.h"

#define OPENING "$$("

enum {
    LONGEST_EXPANSION = 1 << 20
};

/* A reason may quote a $$(...) that failed, and must not then fail in its turn. */
static bool is_written_by_us(const char *name)
{
    return text_after_nocase(name, "MATCH_") || strcasestr(name, "Reason");
}

static const char *template_in(const struct classad *ad, attr_id attr)
{
    const char *text = classad_get_string(ad, attr, NULL);
    return text && strstr(text, OPENING) && !is_written_by_us(attr_name(attr)) ? text : NULL;
}

void match_find_templates(const struct classad *ad, struct attr_set *templates)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(ad, &at));)
        if (template_in(ad, attr))
            attr_set_add(templates, attr);
}

static void find_all(const struct classad *job, const struct attr_set *inherited, struct attr_set *templates)
{
    match_find_templates(job, templates);
    for (size_t i = 0; i < inherited->count; i++)
        if (template_in(job, inherited->items[i]))
            attr_set_add(templates, inherited->items[i]);
}

static bool add_value(struct value value, struct buffer *out)
{
    if (value.type == VALUE_STRING)
        buffer_add_text(out, value.string);
    else if (value.type != VALUE_UNDEFINED && value.type != VALUE_ERROR)
        value_print(value, CLASSAD_OLD, out);
    else
        return false;
    return true;
}

/* "body" is what stands between the parentheses. */
static bool add_reference(struct evaluator *evaluator, const struct classad *slot, struct classad *job,
                          char *body, struct buffer *out)
{
    if (*body == '[') {
        body[strlen(body) - 1] = '\0';
        struct error err;
        AUTO_EXPR struct expr *expr = expr_parse(body + 1, CLASSAD_OLD, &err);
        return expr && add_value(eval_expr(evaluator, expr, job, slot), out);
    }
    if (text_equal_nocase(body, "DOLLARDOLLAR")) {
        buffer_add_text(out, "$$");
        return true;
    }
    char *fallback = body;
    const char *name = text_trim(strsep(&fallback, ":"));
    attr_id attr = attr_of(name), record = attr_printf("MATCH_%s", name);
    size_t start = out->size;
    if (!attr || !add_value(eval_attr(evaluator, attr, slot, job), out)) {
        if (!fallback)
            return false;
        buffer_add_text(out, fallback);
    }
    if (record)
        classad_set_string(job, record, buffer_text(out) + start);
    return true;
}

static bool expand(struct evaluator *evaluator, const struct classad *slot, struct classad *job,
                   const char *text, struct buffer *out, struct error *err)
{
    for (const char *opening; (opening = strstr(text, OPENING));) {
        const char *start = opening + strlen(OPENING);
        const char *closing = *start == '[' ? strstr(start, "])") : strchr(start, ')');
        if (!closing)
            break;
        closing += *start == '[';
        buffer_add(out, text, (size_t)(opening - text));
        AUTO_FREE char *body = xstrndup(start, (size_t)(closing - start));
        if (!add_reference(evaluator, slot, job, body, out))
            return error_set(
                err, ERROR_NOT_FOUND,
                "Cannot expand $$ expression (%.*s): it has no value on %s. Require it of the machine, "
                "or give a default as in $$(NAME:default)",
                (int)MIN(closing - start, 200), start, classad_get_string(slot, ATTR("Name"), "the slot"));
        if (out->size > LONGEST_EXPANSION)
            return error_set(err, ERROR_LIMIT, "Expanding $$ gives more than the limit of %d bytes",
                             LONGEST_EXPANSION);
        text = closing + 1;
    }
    buffer_add_text(out, text);
    return true;
}

bool match_expand(struct evaluator *evaluator, const struct classad *slot, const struct attr_set *inherited,
                  struct classad *job, struct error *err)
{
    AUTO_ATTR_SET struct attr_set templates = {0};
    find_all(job, inherited, &templates);
    for (size_t i = 0; i < templates.count; i++) {
        AUTO_FREE char *text = xstrdup(classad_get_string(job, templates.items[i], ""));
        AUTO_BUFFER struct buffer expanded = {0};
        if (!expand(evaluator, slot, job, text, &expanded, err))
            return false;
        attr_id record = attr_printf("MATCH_EXP_%s", attr_name(templates.items[i]));
        if (record)
            classad_set_string(job, record, buffer_text(&expanded));
    }
    return true;
}

struct classad *match_expanded_ad(struct classad *job, const struct attr_set *inherited)
{
    AUTO_ATTR_SET struct attr_set templates = {0};
    find_all(job, inherited, &templates);
    if (!templates.count)
        return classad_ref(job);
    struct classad *expanded = classad_new(classad_parent(job));
    classad_update(expanded, job);
    for (size_t i = 0; i < templates.count; i++) {
        attr_id record = attr_printf("MATCH_EXP_%s", attr_name(templates.items[i]));
        if (record)
            classad_copy_attr(expanded, templates.items[i], job, record);
    }
    return expanded;
}

#include "gateway/request.h"

#include "base/text.h"
#include "classad/print.h"
#include "classad/references.h"

const char *request_expression(const struct classad *request, attr_id attr, struct buffer *out)
{
    classad_print_attr(request, attr, CLASSAD_OLD, out);
    return buffer_text(out);
}

static bool add_references(const char *text, struct attr_set *names)
{
    struct error ignored;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, &ignored);
    if (!expr)
        return false;
    AUTO_REFERENCES struct references references = {0};
    references_of_expr(&references, expr, NULL);
    VEC_FOREACH (attr, &references.my)
        attr_set_add(names, *attr);
    return true;
}

static void add_names(struct value value, struct attr_set *names)
{
    if (value.type != VALUE_STRING)
        return;
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, value.string, LIST_SEPARATORS);
    VEC_FOREACH (word, &words)
        if (text_is_name(*word) || !add_references(*word, names))
            attr_set_add_list(names, *word);
}

void request_add_projection(const struct classad *request, attr_id attr, struct attr_set *names)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct value value = eval_attr(evaluator, attr, request, NULL);
    add_names(value, names);
    for (size_t i = 0; value.type == VALUE_LIST && i < value_list_size(value); i++)
        add_names(value_list_item(evaluator, value, i), names);
}

const char *request_projection_text(const struct attr_set *names, struct buffer *out)
{
    VEC_FOREACH (name, names)
        buffer_printf(out, "%s ", attr_name(*name));
    return buffer_text(out);
}

static bool has_only_literals(const struct classad *row, const struct attr_set *names)
{
    VEC_FOREACH (name, names)
        if (!classad_is_literal(row, *name) && classad_has(row, *name))
            return false;
    return true;
}

void request_put_row(struct cedar *stream, const struct classad *row, const struct attr_set *wanted)
{
    if (has_only_literals(row, wanted)) {
        cedar_put_ad(stream, row, wanted->count ? wanted : NULL);
        return;
    }
    AUTO_REFERENCES struct references reach = {0};
    VEC_FOREACH (name, wanted)
        references_of_attr(&reach, *name, row);
    cedar_put_ad(stream, row, reach.is_open ? NULL : &reach.my);
}

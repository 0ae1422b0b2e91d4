#include "transform/old_form.h"

#include "base/text.h"
#include "classad/print.h"

/* In the order in which they take effect. */
static const struct {
    const char *prefix, *statement;
} kinds[] = {{"copy_", "COPY"}, {"delete_", "DELETE"}, {"set_", "SET"}, {"eval_set_", "EVALSET"}};

static void add_statements(const struct classad *ad, const char *prefix, const char *statement,
                           struct buffer *out)
{
    AUTO_STRINGS struct strings names = {0};
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(ad, &at));)
        if (text_after_nocase(attr_name(attr), prefix))
            strings_add(&names, attr_name(attr));
    strings_sort(&names);
    VEC_FOREACH (name, &names) {
        buffer_printf(out, "%s %s ", statement, *name + strlen(prefix));
        if (text_equal(statement, "COPY"))
            buffer_add_text(out, classad_get_string(ad, attr_of(*name), ""));
        else if (!text_equal(statement, "DELETE"))
            classad_print_attr(ad, attr_of(*name), CLASSAD_OLD, out);
        buffer_add_char(out, '\n');
    }
}

bool old_form_translate(const char *text, struct buffer *statements, struct error *err)
{
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_NEW, err);
    const struct classad *ad = expr ? expr_as_classad(expr) : NULL;
    if (!ad)
        return expr && error_set(err, ERROR_INVALID, "a transform that begins with '[' must be one ClassAd");
    if (classad_has(ad, ATTR("Requirements"))) {
        buffer_add_text(statements, "REQUIREMENTS ");
        classad_print_attr(ad, ATTR("Requirements"), CLASSAD_OLD, statements);
        buffer_add_char(statements, '\n');
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_statements(ad, kinds[i].prefix, kinds[i].statement, statements);
    return true;
}

#include "submit/constant.h"

#include "base/text.h"
#include "classad/eval.h"

/* A number or a truth value, or else an error. */
static struct value evaluate(const char *text)
{
    struct error ignored;
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, &ignored);
    CLEANUP(evaluator_free) struct evaluator *evaluator = expr ? evaluator_new() : NULL;
    struct value value = expr ? eval_expr(evaluator, expr, NULL, NULL) : (struct value){0};
    bool is_number = value.type == VALUE_BOOL || value.type == VALUE_INT || value.type == VALUE_REAL;
    return is_number ? value : (struct value){.type = VALUE_ERROR};
}

bool constant_int(const char *text, int64_t *value)
{
    if (text_to_int(text, value))
        return true;
    struct value result = evaluate(text);
    *value = value_to_int(result, *value);
    return result.type != VALUE_ERROR;
}

bool constant_bool(const char *text, bool *value)
{
    if (text_to_bool(text, value))
        return true;
    struct value result = evaluate(text);
    *value = value_to_bool(result, *value);
    return result.type != VALUE_ERROR;
}

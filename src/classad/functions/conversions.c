/* Functions that test and change the type of a value. */
#include "base/text.h"
#include "classad/function.h"
#include "classad/times.h"
#include "classad/unparse.h"

struct value convert_to_string(struct evaluator *evaluator, struct value value)
{
    if (value.type <= VALUE_ERROR || value.type == VALUE_STRING)
        return value;
    if (evaluator->budget < 0)
        return ERROR_VALUE;
    struct buffer *out = evaluator_begin_string(evaluator);
    if (value.type == VALUE_ABSTIME || value.type == VALUE_RELTIME)
        time_print(without_fraction_of_time(value), out);
    else
        unparse_value(value, STYLE_NEW, out);
    /* Printing costs far more than copying. */
    (void)evaluator_spend(evaluator, out->size);
    return evaluator_end_string(evaluator);
}

struct value convert_to_real(struct value value)
{
    char *end = NULL;
    switch (value.type) {
    case VALUE_UNDEFINED:
        return value;
    case VALUE_STRING: {
        double real = strtod(value.string, &end);
        return end == value.string ? ERROR_VALUE : real_value(real);
    }
    case VALUE_ABSTIME:
        return real_value((double)value.integer);
    case VALUE_RELTIME:
        return real_value(without_fraction_of_time(value).real);
    default:
        return value_is_number(value) ? real_value(value_to_real(value, 0)) : ERROR_VALUE;
    }
}

BODY(has_type)
{
    return bool_value((int)call->args[0].type == call->variant);
}

BODY(identity)
{
    return call->args[0];
}

BODY(to_bool)
{
    struct value value = call->args[0];
    if (value.type != VALUE_STRING)
        return value_truth(value.type == VALUE_RELTIME ? convert_to_real(value) : value);
    if (text_equal_nocase(value.string, "true"))
        return bool_value(true);
    return text_equal_nocase(value.string, "false") ? bool_value(false) : UNDEFINED_VALUE;
}

BODY(to_int)
{
    if (call->args[0].type == VALUE_INT)
        return call->args[0];
    struct value real = convert_to_real(call->args[0]);
    return real.type == VALUE_REAL ? int_value(int_of_real(real.real)) : real;
}

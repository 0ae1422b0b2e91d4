/* Functions that match regular expressions. */
#include "classad/function.h"
#include "classad/regex.h"

static const struct regex *pattern_of(const struct call *call, size_t options_index)
{
    return regex_get(call->evaluator, call->args[0].string, call_string_or(call, options_index, ""));
}

static struct value matches(const struct call *call, const char *subject)
{
    const struct regex *regex = pattern_of(call, 2);
    return regex ? regex_matches(call->evaluator, regex, bytes_of_text(subject)) : ERROR_VALUE;
}

BODY(regexp)
{
    return matches(call, call->args[1].string);
}

BODY(regexp_member)
{
    const struct value_list *list = call->args[1].list;
    struct value otherwise = bool_value(false);
    for (size_t i = 0; i < list->count; i++) {
        struct value item = evaluate_item(call->evaluator, list, i);
        if (item.type == VALUE_UNDEFINED)
            otherwise = item;
        else if (item.type != VALUE_STRING || !evaluator_spend_on_text(call->evaluator, item.string) ||
                 !evaluator_spend_on_text(call->evaluator, call->args[0].string))
            return ERROR_VALUE;
        else if (value_to_bool(matches(call, item.string), false))
            return bool_value(true);
    }
    return otherwise;
}

BODY(rewrite)
{
    const char *letters = call_string_or(call, 3, "");
    unsigned how = (unsigned)call->variant | (strchr(letters, 'f') ? REWRITE_KEEP_REST : 0U) |
                   (strchr(letters, 'g') ? REWRITE_EVERY : 0U);
    const struct regex *regex = pattern_of(call, 3);
    return regex ? regex_rewrite(call->evaluator, regex, call->args[1].string, call->args[2].string, how)
                 : ERROR_VALUE;
}

/* Alone among these, it takes its options in either letter case. */
BODY(string_list_regexp_member)
{
    struct value letters = string_value(call_string_or(call, 3, ""));
    letters = fn_change_case(&(struct call){.evaluator = call->evaluator, .args = &letters, .count = 1});
    const struct regex *regex = regex_get(call->evaluator, call->args[0].string, letters.string);
    if (!regex)
        return ERROR_VALUE;
    struct value result = UNDEFINED_VALUE;
    struct pieces pieces = pieces_of(call->evaluator, call->args[1].string, call_string_or(call, 2, ", "));
    for (struct bytes piece; pieces_next(&pieces, &piece);) {
        result = regex_matches(call->evaluator, regex, piece);
        if (value_to_bool(result, true))
            break;
    }
    return result;
}

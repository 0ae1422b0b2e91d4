/* Functions on strings. They count bytes, and know only ASCII's letter case. */
#include <ctype.h>

#include "base/text.h"
#include "classad/function.h"
#include "classad/operators.h"

/* "parts" are strings or undefined. A separator follows only text that is not empty, as in HTCondor. */
static struct value concatenate(struct evaluator *evaluator, const char *separator, const struct value *parts,
                                size_t count)
{
    struct buffer *out = evaluator_begin_string(evaluator);
    for (size_t i = 0; i < count && out->size <= MOST_STRING_BYTES; i++) {
        if (parts[i].type != VALUE_STRING)
            continue;
        if (out->size)
            buffer_add_text(out, separator);
        buffer_add_text(out, parts[i].string);
    }
    return evaluator_end_string(evaluator);
}

BODY(strcat)
{
    struct value *parts = evaluator_allocate(call->evaluator, call->count * sizeof *parts);
    for (size_t i = 0; i < call->count; i++) {
        parts[i] = convert_to_string(call->evaluator, call->args[i]);
        if (parts[i].type != VALUE_STRING)
            return parts[i];
    }
    return concatenate(call->evaluator, "", parts, call->count);
}

/* join(list), join(separator, list) or join(separator, item...). Undefined items are left out. */
BODY(join)
{
    struct evaluator *evaluator = call->evaluator;
    if (call->count == 0)
        return string_value("");
    struct value last = call->args[call->count - 1];
    const struct value_list *list = call->count <= 2 && last.type == VALUE_LIST ? last.list : NULL;
    struct value separator =
        list && call->count == 1 ? string_value("") : convert_to_string(evaluator, call->args[0]);
    if (separator.type == VALUE_ERROR)
        return separator;

    size_t count = list ? list->count : call->count - 1, defined = 0;
    struct value *parts = evaluator_allocate(evaluator, count * sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[i] = convert_to_string(evaluator, list ? evaluate_item(evaluator, list, i) : call->args[i + 1]);
        if (parts[i].type == VALUE_ERROR)
            return parts[i];
        defined += parts[i].type == VALUE_STRING;
    }
    if (!defined && (count || separator.type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    return concatenate(evaluator, separator.type == VALUE_STRING ? separator.string : "", parts, count);
}

BODY(change_case)
{
    const char *text = call->args[0].string;
    size_t size = strlen(text) + 1;
    char *changed = evaluator_allocate(call->evaluator, size);
    const char first = call->variant ? 'a' : 'A';
    for (size_t i = 0; i < size; i++)
        changed[i] = (char)(text[i] ^ ((unsigned char)(text[i] - first) <= 'z' - 'a' ? 'a' ^ 'A' : 0));
    return string_value(changed);
}

BODY(substr)
{
    int64_t length = call->count > 2 ? call->args[2].integer : INT64_MAX;
    return evaluator_string(call->evaluator, text_part(call->args[0].string, call->args[1].integer, length));
}

BODY(strcmp)
{
    const char *a = call->args[0].string, *b = call->args[1].string;
    int order = call->variant == CASE_IGNORED ? strcasecmp(a, b) : strcmp(a, b);
    return int_value(ORDER_OF(order, 0));
}

static int digit_count(const char *text)
{
    return (int)strspn(text, "0123456789");
}

/* The last digit of a number never counts as a leading zero. */
static int leading_zeros(const char *number)
{
    return MAX(0, MIN((int)strspn(number, "0"), digit_count(number) - 1));
}

/* As text, but where the two first differ inside numbers, more leading zeros and then fewer digits come
 * first. Scripts see the size of the result, so it is HTCondor's rather than strverscmp's. */
static int version_order(const char *a, const char *b)
{
    size_t same = 0;
    while (a[same] && a[same] == b[same])
        same++;
    int by_character = (signed char)a[same] - (signed char)b[same];
    size_t start = same;
    while (start && isdigit((unsigned char)a[start - 1]))
        start--;
    a += start;
    b += start;
    if (!by_character || !digit_count(a) || !digit_count(b))
        return by_character;
    if (leading_zeros(a) != leading_zeros(b))
        return leading_zeros(b) - leading_zeros(a);
    return leading_zeros(a) || digit_count(a) == digit_count(b) ? by_character
                                                                : digit_count(a) - digit_count(b);
}

BODY(versioncmp)
{
    int order = version_order(call->args[0].string, call->args[1].string);
    return call->variant == OP_NONE ? int_value(order)
                                    : bool_value(order_satisfies((enum op)call->variant, order));
}

BODY(version_in_range)
{
    if (call->args[1].type == VALUE_UNDEFINED || call->args[2].type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    const char *versions[3];
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct value text = convert_to_string(call->evaluator, call->args[i]);
        if (text.type != VALUE_STRING)
            return ERROR_VALUE;
        versions[i] = text.string;
    }
    return bool_value(version_order(versions[1], versions[0]) <= 0 &&
                      version_order(versions[0], versions[2]) <= 0);
}

/* An empty piece counts only before a repeat of the last separator that was not white space. */
BODY(split)
{
    const char *text = call->args[0].string, *separators = call_string_or(call, 1, ", \t");
    struct list_builder list = {0};
    for (char last = '\0'; *text && evaluator_spend_on_text(call->evaluator, separators);
         text += *text != '\0') {
        size_t length = strcspn(text, separators);
        if (length || *text == last)
            list_builder_add(call->evaluator, &list,
                             evaluator_string(call->evaluator, (struct bytes){text, length}));
        text += length;
        if (!isspace((unsigned char)*text))
            last = *text;
    }
    return list_builder_finish(call->evaluator, &list);
}

/* The variant is the half that gets a name without an @. */
BODY(split_at_sign)
{
    const char *text = call->args[0].string, *sign = strchr(text, '@');
    struct value halves[2] = {string_value(""), string_value("")};
    if (sign) {
        halves[0] = evaluator_string(call->evaluator, (struct bytes){text, (size_t)(sign - text)});
        halves[1] = string_value(sign + 1);
    } else {
        halves[call->variant] = call->args[0];
    }
    struct list_builder list = {0};
    list_builder_add(call->evaluator, &list, halves[0]);
    list_builder_add(call->evaluator, &list, halves[1]);
    return list_builder_finish(call->evaluator, &list);
}

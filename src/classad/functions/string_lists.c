/* Functions on lists that are written in one string, such as "a, b, c". */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "classad/function.h"
#include "classad/operators.h"

struct pieces pieces_of(struct evaluator *evaluator, const char *text, const char *delimiters)
{
    struct pieces pieces = {.evaluator = evaluator, .rest = text, .trims = true, .delimiters = {1}};
    for (const unsigned char *c = (const unsigned char *)delimiters; *c; c++)
        pieces.delimiters[*c / 64] |= (uint64_t)1 << *c % 64;
    return pieces;
}

static bool is_delimiter(const struct pieces *pieces, char character)
{
    unsigned char c = (unsigned char)character;
    return pieces->delimiters[c / 64] >> c % 64 & 1;
}

static bool is_trimmed(const struct pieces *pieces, char c)
{
    return pieces->trims && isspace((unsigned char)c);
}

bool pieces_next(struct pieces *pieces, struct bytes *piece)
{
    const char *start = pieces->rest;
    while (*start && (is_delimiter(pieces, *start) || is_trimmed(pieces, *start)))
        start++;
    const char *end = start;
    while (!is_delimiter(pieces, *end))
        end++;
    pieces->rest = end;
    while (end > start && is_trimmed(pieces, end[-1]))
        end--;
    *piece = (struct bytes){start, (size_t)(end - start)};
    return piece->size && evaluator_spend(pieces->evaluator, 1);
}

static struct pieces pieces_of_first(const struct call *call)
{
    return pieces_of(call->evaluator, call->args[0].string, call_string_or(call, 1, ", "));
}

BODY(string_list_size)
{
    struct pieces pieces = pieces_of_first(call);
    int64_t count = 0;
    for (struct bytes piece; pieces_next(&pieces, &piece);)
        count++;
    return int_value(count);
}

BODY(string_list_summarize)
{
    bool adds = call->variant == SUMMARY_SUM || call->variant == SUMMARY_AVERAGE, all_whole = true;
    double result = 0, count = 0;
    struct pieces pieces = pieces_of_first(call);
    for (struct bytes piece; pieces_next(&pieces, &piece); count++) {
        struct value text = evaluator_string(call->evaluator, piece), number = convert_to_real(text);
        if (number.type != VALUE_REAL)
            return ERROR_VALUE;
        all_whole &= strspn(text.string, "+-0123456789") == piece.size;
        if (adds || count == 0)
            result += number.real;
        else
            result = call->variant == SUMMARY_LEAST ? fmin(result, number.real) : fmax(result, number.real);
    }
    if (count == 0)
        return adds ? real_value(0) : UNDEFINED_VALUE;
    if (call->variant == SUMMARY_AVERAGE)
        result /= count;
    return all_whole ? int_value(int_of_real(result)) : real_value(result);
}

static int order_with_case(const void *left, const void *right)
{
    const struct bytes *a = left, *b = right;
    return a->size == b->size ? memcmp(a->data, b->data, a->size) : ORDER_OF(a->size, b->size);
}

static int order_without_case(const void *left, const void *right)
{
    const struct bytes *a = left, *b = right;
    return a->size == b->size ? strncasecmp(a->data, b->data, a->size) : ORDER_OF(a->size, b->size);
}

static comparison_fn_t order_for(const struct call *call)
{
    return call->variant == CASE_IGNORED ? order_without_case : order_with_case;
}

/* Where one undefined argument counts as empty. Gives a boolean if the call can go on. */
static struct value check_lenient_strings(const struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i].type != VALUE_STRING && call->args[i].type != VALUE_UNDEFINED)
            return ERROR_VALUE;
    bool both_undefined = call->args[0].type == VALUE_UNDEFINED && call->args[1].type == VALUE_UNDEFINED;
    return both_undefined ? UNDEFINED_VALUE : bool_value(true);
}

static struct pieces lenient_pieces(const struct call *call, size_t index)
{
    return pieces_of(call->evaluator, call_string_or(call, index, ""),
                     call_string_or(call, 2, LIST_SEPARATORS));
}

BODY(string_list_member)
{
    struct value checked = check_lenient_strings(call);
    if (checked.type != VALUE_BOOL)
        return checked;
    struct bytes sought = bytes_of_text(call_string_or(call, 0, ""));
    struct pieces pieces = lenient_pieces(call, 1);
    for (struct bytes piece; pieces_next(&pieces, &piece);)
        if (order_for(call)(&piece, &sought) == 0)
            return bool_value(true);
    return bool_value(false);
}

struct overlap {
    size_t present, absent;
};

/* How many of the sought pieces are among the others. Those are sorted, so long lists are not quadratic. */
static struct overlap overlap_of(const struct call *call, struct pieces sought, struct pieces among)
{
    size_t count = 0;
    struct bytes piece;
    for (struct pieces counted = among; pieces_next(&counted, &piece);)
        count++;
    struct bytes *sorted = evaluator_allocate(call->evaluator, count * sizeof *sorted);
    for (count = 0; pieces_next(&among, &piece);)
        sorted[count++] = piece;
    qsort(sorted, count, sizeof *sorted, order_for(call));

    struct overlap overlap = {0};
    while (pieces_next(&sought, &piece))
        ++*(bsearch(&piece, sorted, count, sizeof *sorted, order_for(call)) ? &overlap.present
                                                                            : &overlap.absent);
    return overlap;
}

BODY(string_list_subset)
{
    struct value checked = check_lenient_strings(call);
    if (checked.type != VALUE_BOOL || !*call_string_or(call, 0, ""))
        return checked;
    struct overlap overlap = overlap_of(call, lenient_pieces(call, 0), lenient_pieces(call, 1));
    return bool_value(overlap.present && !overlap.absent);
}

BODY(string_lists_intersect)
{
    const char *delimiters = *call_string_or(call, 2, "") ? call->args[2].string : ", ";
    struct pieces first = pieces_of(call->evaluator, call->args[0].string, delimiters);
    first.trims = false;
    struct pieces second = first;
    second.rest = call->args[1].string;
    return bool_value(overlap_of(call, first, second).present > 0);
}

/* Functions on a job's arguments and environment, in the two forms in which ads hold them.
 *
 * Version 1 has no quoting. In version 2 white space separates words, single quotes protect it, and inside
 * them two single quotes stand for one.
 */
#include "classad/function.h"

#define BLANKS " \t\r\n"

/* Gives a list of strings, or an error if a quote is left open. */
static struct value split_words(struct evaluator *evaluator, const char *text, bool with_quotes)
{
    struct list_builder words = {0};
    while (*(text += strspn(text, BLANKS))) {
        struct buffer *word = evaluator_begin_string(evaluator);
        bool is_quoted = false;
        for (; *text && (is_quoted || !strchr(BLANKS, *text)); text++) {
            if (*text != '\'' || !with_quotes)
                buffer_add_char(word, *text);
            else if (is_quoted && text[1] == '\'')
                buffer_add_char(word, *text++);
            else
                is_quoted = !is_quoted;
        }
        if (is_quoted || evaluator->budget < 0)
            return ERROR_VALUE;
        list_builder_add(evaluator, &words, evaluator_end_string(evaluator));
    }
    return list_builder_finish(evaluator, &words);
}

/* Like HTCondor, it quotes only the runs of characters that need it. */
static void add_quoted_word(const char *word, struct buffer *out)
{
    buffer_add_text(out, out->size ? " " : "");
    buffer_add_text(out, *word ? "" : "''");
    bool is_quoted = false;
    for (;; word++) {
        bool needs_quotes = *word && strchr(BLANKS "'", *word);
        buffer_add_text(out, needs_quotes != is_quoted ? "'" : "");
        is_quoted = needs_quotes;
        if (!*word)
            return;
        buffer_add_text(out, *word == '\'' ? "'" : "");
        buffer_add_char(out, *word);
    }
}

static int64_t version_of(const struct call *call)
{
    int64_t version = call->count == 2 ? call->args[1].integer : 2;
    return version == 1 || version == 2 ? version : 0;
}

BODY(args_to_list)
{
    return version_of(call) ? split_words(call->evaluator, call->args[0].string, version_of(call) == 2)
                            : ERROR_VALUE;
}

BODY(list_to_args)
{
    const struct value_list *list = call->args[0].list;
    AUTO_BUFFER struct buffer out = {0};
    for (size_t i = 0; i < list->count; i++) {
        struct value word = evaluate_item(call->evaluator, list, i);
        if (word.type != VALUE_STRING || !evaluator_spend(call->evaluator, strlen(word.string)))
            return ERROR_VALUE;
        if (version_of(call) == 2)
            add_quoted_word(word.string, &out);
        else if (strpbrk(word.string, BLANKS))
            return ERROR_VALUE;
        else
            buffer_printf(&out, "%s%s", out.size ? " " : "", word.string);
    }
    return version_of(call) ? evaluator_string(call->evaluator, buffer_bytes(&out)) : ERROR_VALUE;
}

static int order_of_names(const char *a, const char *b)
{
    size_t a_size = strcspn(a, "="), b_size = strcspn(b, "=");
    int order = memcmp(a, b, MIN(a_size, b_size));
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

static int by_name_then_place(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return order_of_names(a->string, b->string) ?: (int)a->count - (int)b->count;
}

/* Sorts the "name=value" strings by name, and keeps the last of each. */
static struct value environment_of(struct evaluator *evaluator, const struct list_builder *settings)
{
    struct node *items = settings->items;
    for (size_t i = 0; i < settings->count; i++) {
        if (items[i].kind != VALUE_STRING || *items[i].string == '=' ||
            !(strchr(items[i].string, '=') || strstr(items[i].string, "$$")))
            return ERROR_VALUE;
        items[i].count = (uint32_t)i;
    }
    if (settings->count)
        qsort(items, settings->count, sizeof *items, by_name_then_place);
    struct buffer *out = evaluator_begin_string(evaluator);
    for (size_t i = 0; i < settings->count; i++)
        if (i + 1 == settings->count || order_of_names(items[i].string, items[i + 1].string))
            add_quoted_word(items[i].string, out);
    return evaluator_end_string(evaluator);
}

/* The text may begin with its own delimiter. */
BODY(env_v1_to_v2)
{
    const char *text = call->args[0].string;
    char delimiters[] = ";\n";
    if (*text && strchr("!#$%&*+,-/:;<>?@^`|~\x1f", *text))
        delimiters[0] = *text++;
    struct pieces pieces = pieces_of(call->evaluator, text, delimiters);
    pieces.trims = false;
    struct list_builder settings = {0};
    for (struct bytes piece; pieces_next(&pieces, &piece);) {
        size_t blanks = MIN(strspn(piece.data, BLANKS), piece.size);
        if (blanks < piece.size)
            list_builder_add(
                call->evaluator, &settings,
                evaluator_string(call->evaluator, (struct bytes){piece.data + blanks, piece.size - blanks}));
    }
    return environment_of(call->evaluator, &settings);
}

BODY(merge_environment)
{
    struct list_builder settings = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (call->args[i].type == VALUE_UNDEFINED)
            continue;
        struct value words = call->args[i].type == VALUE_STRING
                                 ? split_words(call->evaluator, call->args[i].string, true)
                                 : ERROR_VALUE;
        if (words.type != VALUE_LIST)
            return ERROR_VALUE;
        for (size_t word = 0; word < words.list->count; word++)
            list_builder_add(call->evaluator, &settings, node_value(&words.list->items[word]));
    }
    return environment_of(call->evaluator, &settings);
}

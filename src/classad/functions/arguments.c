/* Functions on a job's arguments and environment. Version 1 is the plain syntax, and version 2 the quoted. */
#include "base/words.h"
#include "classad/function.h"

enum {
    VERSION_PLAIN = 1,
    VERSION_QUOTED = 2,
};

static int64_t version_of(const struct call *call)
{
    return call->count == 2 ? call->args[1].integer : VERSION_QUOTED;
}

/* Words are allocated one by one, which costs far more than reading them. */
static bool spend_on_words(struct evaluator *evaluator, const char *text)
{
    return evaluator_spend(evaluator, strlen(text));
}

static struct value quoted(struct evaluator *evaluator, const struct strings *words)
{
    words_print_quoted(words, evaluator_begin_string(evaluator));
    return evaluator_end_string(evaluator);
}

BODY(args_to_list)
{
    struct error ignored;
    AUTO_STRINGS struct strings words = {0};
    if (!spend_on_words(call->evaluator, call->args[0].string))
        return ERROR_VALUE;
    if (version_of(call) == VERSION_PLAIN)
        words_parse_plain(call->args[0].string, &words);
    else if (version_of(call) != VERSION_QUOTED ||
             !words_parse_quoted(call->args[0].string, &words, &ignored))
        return ERROR_VALUE;
    struct list_builder list = {0};
    VEC_FOREACH (word, &words)
        list_builder_add(call->evaluator, &list, evaluator_string(call->evaluator, bytes_of_text(*word)));
    return list_builder_finish(call->evaluator, &list);
}

BODY(list_to_args)
{
    const struct value_list *list = call->args[0].list;
    AUTO_STRINGS struct strings words = {0};
    for (size_t i = 0; i < list->count; i++) {
        struct value word = evaluate_item(call->evaluator, list, i);
        if (word.type != VALUE_STRING || !spend_on_words(call->evaluator, word.string) ||
            (version_of(call) == VERSION_PLAIN && strpbrk(word.string, WHITE_SPACE)))
            return ERROR_VALUE;
        strings_add(&words, word.string);
    }
    if (version_of(call) != VERSION_PLAIN)
        return version_of(call) == VERSION_QUOTED ? quoted(call->evaluator, &words) : ERROR_VALUE;
    strings_join(&words, " ", evaluator_begin_string(call->evaluator));
    return evaluator_end_string(call->evaluator);
}

static struct value environment_value(struct evaluator *evaluator, struct strings *environment)
{
    environment_sort(environment);
    return quoted(evaluator, environment);
}

BODY(env_v1_to_v2)
{
    struct error ignored;
    AUTO_STRINGS struct strings environment = {0};
    if (!spend_on_words(call->evaluator, call->args[0].string) ||
        !environment_parse_plain(call->args[0].string, &environment, &ignored))
        return ERROR_VALUE;
    return environment_value(call->evaluator, &environment);
}

BODY(merge_environment)
{
    struct error ignored;
    AUTO_STRINGS struct strings environment = {0};
    for (const struct value *text = call->args; text < call->args + call->count; text++)
        if (text->type != VALUE_UNDEFINED &&
            (text->type != VALUE_STRING || !spend_on_words(call->evaluator, text->string) ||
             !environment_parse_quoted(text->string, &environment, &ignored)))
            return ERROR_VALUE;
    return environment_value(call->evaluator, &environment);
}

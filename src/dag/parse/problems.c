/* Keywords, and what is said of a faulty DAG file. */
#include <stdio.h>

#include "dag/parse/parser.h"

enum {
    MAX_WARNINGS = 100,
    MAX_TYPING_MISTAKES = 2,
    /* Pairs of letters compared in search of names that were meant: about a second in all. */
    MAX_SUGGESTION_WORK = 300 * 1000 * 1000
};

static const struct {
    const char *name, *syntax;
} keywords[KEYWORD_UNKNOWN + 1] = {
#define COMMAND(name, pass, handler, syntax, help) {#name, syntax},
#include "dag/parse/commands.def"
#undef COMMAND
};

const char *keyword_name(enum keyword keyword)
{
    return keywords[keyword].name;
}

enum keyword keyword_take(struct line *line)
{
    enum keyword keyword = 0;
    while (keyword < KEYWORD_UNKNOWN && !line_accept(line, keywords[keyword].name))
        keyword++;
    return keyword;
}

void parser_report(struct parser *parser)
{
    const struct error *error = &parser->line.error;
    if (parser->has_stopped)
        return;
    VEC_PUSH(&parser->findings->problems,
             (struct dag_problem){.place = parser->place,
                                  .command = keyword_name(parser->keyword),
                                  .text = dag_keep_text(parser->dag, error->text),
                                  .kind = error->kind,
                                  .os_errno = error->os_errno});
    parser->has_stopped =
        error->kind == ERROR_LIMIT || parser->findings->problems.count >= parser->most_problems;
}

void parser_warn(struct parser *parser, enum doubt doubt, const char *format, ...)
{
    struct strings *warnings = &parser->findings->warnings;
    bool is_error = parser->files->strictness >= doubt;
    if (!is_error && warnings->count == MAX_WARNINGS)
        strings_add(warnings, "further warnings are left out");
    if (!is_error && warnings->count > MAX_WARNINGS)
        return;
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    if (is_error) {
        (void)line_fail(&parser->line, "%s (an error unless DAGMAN_USE_STRICT is below %d)",
                        buffer_text(&text), doubt);
        parser_report(parser);
    } else {
        VEC_PUSH(warnings,
                 xasprintf("%s:%d: %s", parser->place.file, parser->place.line, buffer_text(&text)));
    }
}

bool with_syntax(struct parser *parser)
{
    struct error *error = &parser->line.error;
    size_t length = strlen(error->text);
    (void)snprintf(error->text + length, sizeof error->text - length, "; the form is: %s",
                   keywords[parser->keyword].syntax);
    return false;
}

struct suggestion {
    const char *typed, *nearest;
    size_t length, distance;
};

static struct suggestion suggestion_for(const char *typed)
{
    size_t length = strlen(typed);
    /* Every short name is near to every other. */
    return (struct suggestion){typed, NULL, length, MIN(length / 2, MAX_TYPING_MISTAKES) + 1};
}

static void consider(struct parser *parser, struct suggestion *suggestion, const char *name)
{
    size_t length = strlen(name);
    if (MAX(length, suggestion->length) - MIN(length, suggestion->length) >= suggestion->distance ||
        parser->suggestion_work > MAX_SUGGESTION_WORK)
        return;
    parser->suggestion_work += length * suggestion->length;
    size_t distance = text_distance(suggestion->typed, name);
    if (distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

bool refuse_keyword(struct parser *parser)
{
    struct line *line = &parser->line;
    AUTO_FREE char *word = xstrndup(line->next, MIN(strcspn(line->next, " \t"), 80));
    struct suggestion suggestion = suggestion_for(word);
    for (enum keyword keyword = 0; keyword < KEYWORD_UNKNOWN; keyword++)
        consider(parser, &suggestion, keywords[keyword].name);
    if (suggestion.nearest)
        return line_fail(line, "unknown keyword '%s': did you mean %s?", word, suggestion.nearest);
    if (word_is(word, "CHILD"))
        return line_fail(line, "CHILD cannot begin a line: end the PARENT line above with a backslash");
    return line_fail(
        line, "unknown keyword '%s': a line begins with a command such as JOB or PARENT, or with #", word);
}

bool refuse_unknown_name(struct parser *parser, const char *name)
{
    struct line *line = &parser->line;
    const struct scope *scope = parser->scope;
    if (*name == '#')
        return line_fail(line, "a comment must have a line of its own");
    if (word_is(name, "ALL_NODES"))
        return line_fail(line, "%s cannot be used with ALL_NODES: name each node",
                         keyword_name(parser->keyword));
    if (dag_find(parser->dag, full_name(parser, name)))
        return line_fail(line, "node '%s' is inside a splice: only the splice's own file can name it", name);

    size_t prefix_length = strlen(full_name(parser, ""));
    struct suggestion suggestion = suggestion_for(name);
    VEC_FOREACH (index, &scope->nodes)
        consider(parser, &suggestion, parser->dag->nodes.items[*index].name + prefix_length);
    VEC_FOREACH (splice, &scope->splices)
        consider(parser, &suggestion, (*splice)->name + prefix_length);
    if (suggestion.nearest)
        return line_fail(line, "unknown node '%.200s': did you mean '%s'?", name, suggestion.nearest);
    return line_fail(line, "unknown node '%.200s': define it with JOB, or correct the name", name);
}

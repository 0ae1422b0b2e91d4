/* The statements of the macro language. */
#include "config/statement.h"

#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "config/condition.h"
#include "config/expansion.h"
#include "config/template.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* One "if" whose "endif" is still to come. */
struct branch {
    int line;
    bool active;  /* the present part is being read */
    bool settled; /* no later part can be */
    bool in_else;
};

/* The reading of one source. */
struct reading {
    const struct statement_reader *reader;
    struct source *source;
    bool is_template; /* so that its lines are not worth naming */
    int nesting;
    VEC(struct branch) branches;
    struct macro_origin origin; /* of the present statement */
    bool error_has_place;
    struct error *err;
};

static bool read_all(struct reading *reading);

static bool is_active(const struct reading *reading)
{
    return !reading->branches.count || reading->branches.items[reading->branches.count - 1].active;
}

static void warn(const struct reading *reading, const char *text)
{
    AUTO_FREE char *place = macro_origin_text(reading->origin);
    if (reading->reader->warnings)
        VEC_PUSH(reading->reader->warnings, xasprintf("%s: %s", place, text));
}

/* The trimmed expansion, kept in "storage", or NULL. */
static char *expand(const struct reading *reading, const char *text, struct buffer *storage)
{
    return macros_expand(reading->reader->macros, text, storage, NULL, reading->err)
               ? text_trim(storage->data)
               : NULL;
}

/* A NULL condition always holds. */
static bool enter_part(struct reading *reading, const char *condition)
{
    struct branch *branch = &reading->branches.items[reading->branches.count - 1];
    branch->active = !branch->settled;
    if (branch->active && condition &&
        !condition_evaluate(reading->reader->macros, condition, &branch->active, reading->err))
        return false;
    branch->settled |= branch->active;
    return true;
}

static bool read_if(struct reading *reading, char *condition)
{
    struct branch branch = {.line = reading->origin.line, .settled = !is_active(reading)};
    VEC_PUSH(&reading->branches, branch);
    return enter_part(reading, condition);
}

static bool read_elif(struct reading *reading, char *condition)
{
    const char *word = condition ? "elif" : "else";
    if (!reading->branches.count)
        return error_set(reading->err, ERROR_INVALID, "'%s' has no 'if' before it", word);
    struct branch *branch = &reading->branches.items[reading->branches.count - 1];
    if (branch->in_else)
        return error_set(reading->err, ERROR_INVALID, "'%s' cannot follow 'else'; is an 'endif' missing?",
                         word);
    branch->in_else = !condition;
    return enter_part(reading, condition);
}

static bool read_else(struct reading *reading, char *rest)
{
    return read_elif(reading, after_word(rest, "if"));
}

static bool read_endif(struct reading *reading, char *rest)
{
    (void)rest;
    if (!reading->branches.count)
        return error_set(reading->err, ERROR_INVALID, "'endif' has no 'if' before it");
    reading->branches.count--;
    return true;
}

static bool read_nested(struct reading *outer, struct source *source, bool is_template)
{
    if (outer->nesting >= STATEMENT_MAX_NESTING)
        return error_set(outer->err, ERROR_LIMIT,
                         "includes nest too deeply: the limit is %d; does a file include itself?",
                         STATEMENT_MAX_NESTING);
    struct reading inner = {.reader = outer->reader,
                            .source = source,
                            .is_template = is_template,
                            .nesting = outer->nesting + 1,
                            .err = outer->err};
    outer->error_has_place = !read_all(&inner);
    return !outer->error_has_place;
}

/* The command's output, by way of the file "cache", which spares running it again. */
static bool open_cached(struct source *source, const char *command, const char *cache, struct error *err)
{
    if (access(cache, F_OK) < 0) {
        AUTO_SOURCE struct source output = {0};
        if (!source_from_command(&output, command, err) ||
            !file_replace(cache, buffer_bytes(&output.text), 0644, err))
            return false;
    }
    return source_from_file(source, cache, err);
}

static bool read_include(struct reading *reading, char *options, char *argument)
{
    if (macros_scope(reading->reader->macros)->is_sealed)
        return error_set(reading->err, ERROR_DENIED,
                         "include cannot be used here, where no file is read and no command is run");
    char *rest = NULL;
    bool optional = (rest = after_word(options, "ifexist")) || (rest = after_word(options, "ifexists"));
    options = rest ? rest : options;
    bool is_command = (rest = after_word(options, "command")) || (rest = after_word(options, "output"));
    options = rest ? rest : options;
    const char *into = is_command ? after_word(options, "into") : NULL;
    if (into ? !*into : *options)
        return error_set(reading->err, ERROR_INVALID,
                         "'%.200s' is not understood: write 'include [ifexist] [command [into FILE]] : ...'",
                         options);

    AUTO_BUFFER struct buffer name_storage = {0}, cache_storage = {0};
    char *name = expand(reading, argument, &name_storage);
    const char *cache = name && into ? expand(reading, into, &cache_storage) : NULL;
    if (!name || (into && !cache))
        return false;
    char *bar = strrchr(name, '|');
    if (bar && !bar[1]) {
        *bar = '\0';
        is_command = true;
    }
    AUTO_SOURCE struct source source = {0};
    if (!(cache        ? open_cached(&source, name, cache, reading->err)
          : is_command ? source_from_command(&source, text_trim(name), reading->err)
                       : source_from_file(&source, name, reading->err)))
        return optional &&
               (is_command || reading->err->os_errno == ENOENT || reading->err->os_errno == ENOTDIR);
    if (reading->reader->included)
        strings_add(reading->reader->included, source.name);
    return read_nested(reading, &source, false);
}

static bool refuse_template(const struct reading *reading, const char *category, const char *name)
{
    if (reading->reader->template)
        return error_set(reading->err, ERROR_NOT_FOUND, "there is no template %.100s:%.100s", category, name);
    bool known_category = template_find(category, NULL);
    AUTO_STRINGS struct strings names = {0};
    AUTO_BUFFER struct buffer list = {0};
    template_names(known_category ? category : NULL, &names);
    strings_join(&names, ", ", &list);
    return error_set(reading->err, ERROR_NOT_FOUND, "there is no template %.100s:%.100s; the %s are %s",
                     category, name, known_category ? "choices" : "categories", buffer_text(&list));
}

static bool use_template(struct reading *reading, const char *category, const char *name,
                         const char *arguments)
{
    const struct statement_reader *reader = reading->reader;
    const struct template_row *row = reader->template ? NULL : template_find(category, name);
    if (row && !row->text) {
        AUTO_FREE char *text =
            xasprintf("use %s:%s is not supported, and has no effect", row->category, row->name);
        warn(reading, text);
        return true;
    }
    const char *text = row                ? row->text
                       : reader->template ? reader->template(reader->context, category, name)
                                          : NULL;
    if (!text)
        return refuse_template(reading, category, name);

    AUTO_FREE char *place = macro_origin_text(reading->origin);
    AUTO_FREE char *title =
        reading->is_template ? xstrdup(place) : xasprintf("%s, use %s:%s", place, category, name);
    AUTO_BUFFER struct buffer filled = {0};
    AUTO_SOURCE struct source source = {0};
    return template_fill(text, arguments, &filled, reading->err) &&
           source_from_text(&source, title, buffer_bytes(&filled), reading->err) &&
           read_nested(reading, &source, true);
}

static bool read_use(struct reading *reading, char *category, char *list)
{
    for (char *name = NULL, *arguments = NULL;;) {
        if (!template_take(&list, &name, &arguments, reading->err))
            return false;
        if (!name)
            return true;
        if (!use_template(reading, category, name, arguments))
            return false;
    }
}

static bool read_error(struct reading *reading, char *code, char *message)
{
    (void)code;
    AUTO_BUFFER struct buffer storage = {0};
    const char *text = expand(reading, message, &storage);
    return text && error_set(reading->err, ERROR_INVALID, "%s", text);
}

static bool read_warning(struct reading *reading, char *code, char *message)
{
    (void)code;
    AUTO_BUFFER struct buffer storage = {0};
    const char *text = expand(reading, message, &storage);
    if (text)
        warn(reading, text);
    return text;
}

/* The length of the text before the first of "stops" that is outside a macro's parentheses. */
static size_t span_outside_macros(const char *text, const char *stops)
{
    size_t length = 0;
    for (size_t depth = 0; text[length] && (depth || !strchr(stops, text[length])); length++) {
        if (text[length] == '(')
            depth++;
        else if (text[length] == ')' && depth)
            depth--;
    }
    return length;
}

/* Joins the lines up to "@tag". */
static bool read_block(struct reading *reading, const char *tag, struct buffer *value)
{
    for (const char *line; (line = source_next_statement(reading->source));) {
        if (*line == '@' && text_equal(line + 1, tag))
            return true;
        buffer_printf(value, "%s%s", value->size ? "\n" : "", line);
    }
    return error_set(reading->err, ERROR_INVALID, "the value never ends: close it with a line '@%.100s'",
                     tag);
}

/* "sign" is what stands between the name and its "=": nothing, "@", or "+" with or without a separator. */
static bool read_assignment(struct reading *reading, const char *spelled, const char *sign, const char *value)
{
    AUTO_BUFFER struct buffer block = {0}, storage = {0}, name = {0}, joined = {0};
    if (*sign == '@') {
        if (!read_block(reading, value, &block))
            return false;
        value = buffer_text(&block);
    }
    if (!is_active(reading))
        return true;
    bool attribute = reading->reader->plus_sets_attribute && (*spelled == '+' || *spelled == '-');
    const char *expanded = expand(reading, spelled + attribute, &storage);
    if (!expanded)
        return false;
    if (!macro_name_is_valid(expanded))
        return error_set(reading->err, ERROR_INVALID,
                         "'%.200s' cannot be a name: use letters, digits, '_' and '.'", spelled);
    buffer_printf(&name, "%s%s", attribute ? "MY." : "", expanded);

    struct macros *macros = reading->reader->macros;
    const char *former = *sign == '+' ? macros_raw(macros, name.data) : NULL;
    if (former && *former) {
        const char *gap = strlen(sign) > 2 ? " " : "";
        buffer_printf(&joined, "$(%s)%s%s%s%s", name.data, gap, sign[1] ? sign + 1 : " ", gap, value);
        value = joined.data;
    }
    return macros_set(macros, name.data, *spelled == '-' ? "" : value, reading->origin, reading->err);
}

static bool read_other(struct reading *reading, char *statement)
{
    const struct statement_reader *reader = reading->reader;
    if (!is_active(reading) || (*statement == '[' && !strchr(statement, '=')))
        return true;
    if (reader->plus_sets_attribute && *statement == '-' && macro_name_is_valid(statement + 1))
        return read_assignment(reading, statement, "", "");
    if (reader->other)
        return reader->other(reader->context, statement, reading->source, reading->err);
    return error_set(reading->err, ERROR_INVALID,
                     "'%.200s' is not understood: write NAME = value, or start a comment with '#'",
                     statement);
}

static bool read_keyword_statement(struct reading *reading, char *statement)
{
    if (!is_active(reading) && statement[strlen(statement) - 1] == '(')
        for (const char *line; (line = source_next_line(reading->source)) && *line != ')';)
            continue;
    return read_other(reading, statement);
}

static const struct {
    const char *word;
    bool (*read)(struct reading *reading, char *rest);
} conditionals[] = {{"if", read_if}, {"elif", read_elif}, {"else", read_else}, {"endif", read_endif}};

/* "WORD options : argument" */
static const struct {
    const char *word;
    bool (*read)(struct reading *reading, char *options, char *argument);
} directives[] = {{"include", read_include},
                  {"@include", read_include},
                  {"use", read_use},
                  {"error", read_error},
                  {"warning", read_warning}};

static bool read_with_colon(struct reading *reading, char *statement, char *colon)
{
    if (!is_active(reading))
        return true;
    AUTO_FREE char *copy = xstrndup(statement, (size_t)(colon - statement));
    char *head = text_trim(copy);
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        char *options = after_word(head, directives[i].word);
        if (options)
            return directives[i].read(reading, options, text_trim(colon + 1));
    }
    /* Old configuration files write some settings as "START : true". */
    if (!reading->reader->other && macro_name_is_valid(head))
        return read_assignment(reading, head, "", text_trim(colon + 1));
    return read_other(reading, statement);
}

/* Text pasted from a web page often has no-break spaces for its blanks. */
static char *after_blanks(char *text)
{
    for (;; text += strlen(NO_BREAK_SPACE)) {
        text += strspn(text, " \t");
        if (!text_after(text, NO_BREAK_SPACE))
            return text;
    }
}

static bool read_statement(struct reading *reading, char *statement)
{
    size_t name_length = *statement == '+';
    name_length += span_outside_macros(statement + name_length, " \t=:+@");
    char *sign = statement + name_length + strspn(statement + name_length, " \t");
    char *equals = sign + (*sign == '+' ? 1 + strspn(sign + 1, ",;&|") : *sign == '@');
    if (*equals == '=') {
        AUTO_FREE char *name = xstrndup(statement, name_length);
        *equals = '\0';
        return read_assignment(reading, name, sign, text_trim(after_blanks(equals + 1)));
    }
    for (size_t i = 0; i < COUNT_OF(conditionals); i++) {
        char *rest = after_word(statement, conditionals[i].word);
        if (rest)
            return conditionals[i].read(reading, rest);
    }
    if (reading->reader->keyword && after_word(statement, reading->reader->keyword))
        return read_keyword_statement(reading, statement);
    char *colon = statement + span_outside_macros(statement, ":");
    return *colon ? read_with_colon(reading, statement, colon) : read_other(reading, statement);
}

static bool read_statements(struct reading *reading)
{
    for (char *statement; (statement = source_next_statement(reading->source));) {
        reading->origin.line = reading->is_template ? 0 : reading->source->line;
        if (*statement && !read_statement(reading, statement))
            return false;
    }
    if (!reading->branches.count)
        return true;
    reading->origin.line = reading->branches.items[reading->branches.count - 1].line;
    return error_set(reading->err, ERROR_INVALID, "this 'if' has no 'endif'");
}

static bool read_all(struct reading *reading)
{
    reading->origin.source = reading->source->name;
    bool read = read_statements(reading);
    VEC_RELEASE(&reading->branches);
    if (read || reading->error_has_place)
        return read;
    AUTO_FREE char *place = macro_origin_text(reading->origin);
    return error_prefix(reading->err, "%s", place);
}

bool statements_read(const struct statement_reader *reader, struct source *source, struct error *err)
{
    return read_all(&(struct reading){.reader = reader, .source = source, .err = err});
}

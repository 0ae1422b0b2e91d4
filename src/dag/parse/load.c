/* DAG files as lists of statements, with their inline descriptions, includes and splices attached. */
#include <sys/stat.h>

#include "base/file.h"
#include "dag/parse/parser.h"

struct loader {
    struct parser *parser;
    bool loads_includes, loads_splices;
    int depth;
    uint64_t bytes_read;
};

static const enum pass passes[] = {
#define COMMAND(name, pass, ...) pass,
#include "dag/parse/commands.def"
#undef COMMAND
    PASS_DEFINE};

const char *join_directory(struct parser *parser, const char *directory, const char *name)
{
    if (!*name || text_equal(name, "."))
        return directory;
    AUTO_FREE char *path = path_join(directory, name);
    return dag_keep_text(parser->dag, path);
}

const char *directory_of(struct parser *parser, const char *path)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *directory = xstrndup(path, slash ? MAX((size_t)(slash - path), 1) : 0);
    return join_directory(parser, "", directory);
}

static bool is_skipped(const char *line)
{
    return !*line || *line == '#' || (line[0] == '/' && line[1] == '/');
}

static char *next_meant_line(struct source *source)
{
    char *line = NULL;
    do
        line = source_next_line(source);
    while (line && is_skipped(line));
    return line;
}

/* Unlike in a submit file, a final backslash stands for a blank, and passes over empty lines. */
static char *next_statement(struct source *source, int32_t *number)
{
    char *statement = next_meant_line(source);
    if (!statement)
        return NULL;
    *number = source->line;
    for (char *end = strchr(statement, '\0'); end[-1] == '\\';) {
        end[-1] = ' ';
        const char *line = next_meant_line(source);
        if (!line)
            return text_trim(statement);
        size_t length = strlen(line);
        end = (char *)memmove(end, line, length + 1) + length;
    }
    return statement;
}

/* Returns what follows the closing mark, or NULL if that never comes. */
static const char *read_until(struct source *source, const char *mark, struct buffer *body)
{
    for (const char *line = NULL; (line = source_next_line(source));) {
        const char *rest = text_after(line, mark);
        if (rest && (!*rest || *rest == ' ' || *rest == '\t'))
            return rest;
        /* Skipped lines stay as empty ones, so that errors in the description have the right numbers. */
        buffer_printf(body, "%s\n", is_skipped(line) ? "" : line);
    }
    return NULL;
}

static bool load_description(struct parser *parser, struct dag_text *text, struct attachment *attachment)
{
    struct line *line = &parser->line;
    if (!strpbrk(line->next, "{@") || !line_next(line))
        return true;
    const char *opening = line_next(line), *tag = opening ? text_after(opening, "@=") : NULL;
    if (!tag && (!opening || *opening != '{'))
        return true;
    if (tag && !*tag)
        return line_fail(line, "a tag must follow '@=', as in @=end, which a line @end closes");
    if ((!tag && opening[1] && opening[1] != '#') ||
        (line_has_more(line) && *line->next != '#' && !strchr(opening, '#')))
        return line_fail(line,
                         "an inline description begins on the line after '%s', and options follow its end",
                         tag ? "@=tag" : "{");

    AUTO_FREE char *mark = tag ? xasprintf("@%s", tag) : xstrdup("}");
    AUTO_BUFFER struct buffer body = {0};
    struct dag_description description = {.file = text->path, .line = text->source.lines_read + 1};
    attachment->options = read_until(&text->source, mark, &body);
    if (!attachment->options)
        return line_fail(line, "the inline description is not closed: end it with a line '%.80s'", mark);
    description.text = dag_keep_text(parser->dag, buffer_text(&body));
    attachment->description = dag_keep(parser->dag, &description, sizeof description);
    return true;
}

static const struct dag_text *load_text(struct loader *loader, const char *path, const char *directory);

static bool check_size(struct line *line, const struct dag_text *text)
{
    if (text->nodes > DAG_MAX_NODES)
        return error_set(
            &line->error, ERROR_LIMIT,
            "the DAG has more than %d nodes, splices and includes: divide it with SUBDAG EXTERNAL",
            DAG_MAX_NODES);
    return text->bytes <= DAG_MAX_TEXT_BYTES || error_set(&line->error, ERROR_LIMIT,
                                                          "with its splices and includes written out the DAG "
                                                          "is over %d MiB: divide it with SUBDAG EXTERNAL",
                                                          DAG_MAX_TEXT_BYTES >> 20);
}

static bool load_inner(struct loader *loader, struct dag_text *text, const char *directory,
                       struct attachment *attachment)
{
    struct parser *parser = loader->parser;
    struct line *line = &parser->line;
    bool is_splice = parser->keyword == KEYWORD_SPLICE;
    const char *name = "", *file = NULL, *option = "";
    if ((is_splice && !line_word(line, "the splice's name", &name)) ||
        !line_path(line, "the DAG file", &file) ||
        (is_splice && line_accept(line, "DIR") && !line_path(line, "the directory", &option)) ||
        !line_end(line))
        return with_syntax(parser);
    attachment->name = dag_keep_text(parser->dag, name);
    attachment->directory = join_directory(parser, "", option);
    AUTO_FREE char *from_here = path_join(option, file);
    AUTO_FREE char *path = path_join(directory, from_here);
    if (parser->files->use_dag_dir)
        attachment->directory = directory_of(parser, from_here);

    const struct dag_text *inner =
        load_text(loader, path, join_directory(parser, directory, attachment->directory));
    if (!inner)
        return false;
    attachment->text = inner;
    text->height = MAX(text->height, inner->height + 1);
    text->passes |= is_splice ? 0 : inner->passes;
    text->nodes += inner->nodes + 1;
    text->bytes += inner->bytes + inner->nodes * (strlen(attachment->name) + strlen(attachment->directory));
    return true;
}

static bool load_attachment(struct loader *loader, struct dag_text *text, const char *directory,
                            struct attachment *attachment)
{
    switch (loader->parser->keyword) {
    case KEYWORD_SUBDAG:
        text->nodes++;
        return true;
    case KEYWORD_JOB:
    case KEYWORD_NODE:
    case KEYWORD_FINAL:
    case KEYWORD_SERVICE:
    case KEYWORD_PROVISIONER:
        text->nodes++;
        return load_description(loader->parser, text, attachment);
    case KEYWORD_SUBMIT_DESCRIPTION:
        return load_description(loader->parser, text, attachment);
    case KEYWORD_INCLUDE:
        return !loader->loads_includes || load_inner(loader, text, directory, attachment);
    case KEYWORD_SPLICE:
        return !loader->loads_splices || load_inner(loader, text, directory, attachment);
    default:
        return true;
    }
}

static void load_statements(struct loader *loader, struct dag_text *text, const char *directory)
{
    struct parser *parser = loader->parser;
    struct statement statement = {0};
    for (const char *words = NULL;
         !parser->has_stopped && (words = next_statement(&text->source, &statement.line));) {
        if (!*words)
            continue;
        line_begin(&parser->line, words);
        parser->place = (struct dag_place){text->path, statement.line};
        parser->keyword = statement.keyword = keyword_take(&parser->line);
        statement.offset = (uint32_t)(parser->line.next - text->source.text.data);
        struct attachment attachment = {0};
        if (!load_attachment(loader, text, directory, &attachment) || !check_size(&parser->line, text)) {
            parser_report(parser);
            /* A splice that cannot be read keeps its name, or each use of that would be a problem too. */
            if (!attachment.name)
                continue;
        }
        statement.attachment = 0;
        if (attachment.description || attachment.name) {
            VEC_PUSH(&text->attachments, attachment);
            statement.attachment = (uint32_t)text->attachments.count;
        }
        text->passes |= 1U << passes[statement.keyword];
        VEC_PUSH(&text->statements, statement);
    }
}

/* Adds what is the same however the path is spelled. Returns false if it is there, but is no regular file. */
static bool identify(const char *path, struct buffer *out)
{
    struct stat status;
    if (stat(*path ? path : ".", &status) < 0) {
        buffer_printf(out, "%s\n", path);
        return true;
    }
    buffer_printf(out, "%ju %ju\n", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return S_ISREG(status.st_mode);
}

static bool read_source(struct loader *loader, const char *path, struct source *source)
{
    struct parser *parser = loader->parser;
    if (!(parser->files->read ? parser->files->read : source_from_file)(
            source, text_equal(path, "-") ? "./-" : path, &parser->line.error))
        return false;
    loader->bytes_read += source->text.size;
    return check_size(&parser->line, &(struct dag_text){.bytes = loader->bytes_read});
}

/* NULL comes with the line's error. The place in hand stays what it was. */
static const struct dag_text *load_text(struct loader *loader, const char *path, const char *directory)
{
    struct parser *parser = loader->parser;
    struct error *err = &parser->line.error;
    AUTO_BUFFER struct buffer key = {0};
    bool is_file = identify(path, &key);
    (void)identify(directory, &key);
    struct dag_text *text = strmap_get(&parser->texts, buffer_text(&key));
    AUTO_SOURCE struct source source = {0};
    if (!is_file) {
        error_fill(err, ERROR_INVALID, "'%s' is not a regular file", path);
    } else if (text && text->is_loading) {
        error_fill(err, ERROR_INVALID, "'%s' includes or splices itself, by way of this line", path);
    } else if (loader->depth + (text ? text->height : 0) > DAG_MAX_NESTING) {
        error_fill(err, ERROR_LIMIT, "includes and splices are nested more than %d deep", DAG_MAX_NESTING);
    } else if (text) {
        return text;
    } else if (read_source(loader, path, &source)) {
        text = NEW(struct dag_text);
        *text = (struct dag_text){.path = dag_keep_text(parser->dag, path),
                                  .source = source,
                                  .bytes = source.text.size,
                                  .is_loading = true};
        source = (struct source){0};
        (void)strmap_put(&parser->texts, buffer_text(&key), text);
        struct dag_place place = parser->place;
        enum keyword keyword = parser->keyword;
        loader->depth++;
        load_statements(loader, text, directory);
        loader->depth--;
        parser->place = place;
        parser->keyword = keyword;
        text->is_loading = false;
        return text;
    }
    return NULL;
}

static const struct dag_text *load_top(struct loader *loader, const char *path, const char *directory)
{
    struct parser *parser = loader->parser;
    parser->place = (struct dag_place){dag_keep_text(parser->dag, path), 0};
    parser->keyword = KEYWORD_UNKNOWN;
    const struct dag_text *text = load_text(loader, path, directory);
    if (text &&
        check_size(&parser->line, &(struct dag_text){.nodes = parser->dag->nodes.count + text->nodes}))
        return text;
    parser_report(parser);
    return NULL;
}

const struct dag_text *load_dag_file(struct parser *parser, const char *path, bool loads_splices,
                                     const char **directory)
{
    *directory = parser->files->use_dag_dir ? directory_of(parser, path) : "";
    return load_top(&(struct loader){parser, .loads_includes = true, .loads_splices = loads_splices}, path,
                    *directory);
}

const struct dag_text *load_rescue_file(struct parser *parser, const char *path)
{
    return load_top(&(struct loader){.parser = parser}, path, "");
}

void release_texts(struct parser *parser)
{
    struct dag_text *text = NULL;
    for (size_t at = 0; (text = strmap_next(&parser->texts, &at, NULL));) {
        source_release(&text->source);
        VEC_RELEASE(&text->statements);
        VEC_RELEASE(&text->attachments);
        free(text);
    }
    strmap_release(&parser->texts);
}

/* The passes over a DAG's files, and over a rescue file. */
#include <stdio.h>

#include "dag/parse/parser.h"

static const struct {
    enum pass pass;
    statement_handler *handle;
} commands[] = {
#define COMMAND(name, pass, handler, syntax, help) {pass, handler},
#include "dag/parse/commands.def"
#undef COMMAND
    {PASS_DEFINE, refuse_keyword}};

static const struct attachment *attachment_of(const struct dag_text *text, const struct statement *statement)
{
    return statement->attachment ? &text->attachments.items[statement->attachment - 1] : NULL;
}

static void handle(struct parser *parser, const struct dag_text *text, const struct statement *statement,
                   statement_handler *handler)
{
    parser->place = (struct dag_place){text->path, statement->line};
    parser->keyword = statement->keyword;
    parser->attachment = attachment_of(text, statement);
    const char *words = text->source.text.data + statement->offset;
    line_begin(&parser->line, words);
    if (handler(parser))
        return;
    if (strstr(words, "\xc2\xa0"))
        error_fill_prefix(&parser->line.error, "a no-break space in this line does not separate words");
    parser_report(parser);
}

static void walk(struct parser *parser, const struct dag_text *text, const char *directory, enum pass pass)
{
    if (!(text->passes & 1U << pass))
        return;
    VEC_FOREACH (statement, &text->statements) {
        if (parser->has_stopped)
            return;
        if (commands[statement->keyword].pass == pass) {
            parser->directory = directory;
            handle(parser, text, statement, commands[statement->keyword].handle);
        } else if (statement->keyword == KEYWORD_INCLUDE) {
            const struct attachment *included = attachment_of(text, statement);
            if (included && included->text)
                walk(parser, included->text, join_directory(parser, directory, included->directory), pass);
        }
    }
}

void read_scope(struct parser *parser, struct scope *scope, const struct dag_text *text,
                const char *directory)
{
    struct scope *outer = parser->scope;
    parser->scope = scope;
    for (enum pass pass = PASS_PREAMBLE; pass <= PASS_REFER; pass++)
        walk(parser, text, directory, pass);
    apply_shared_settings(parser);
    VEC_FOREACH (index, &scope->nodes)
        resolve_description(&parser->dag->nodes.items[*index], &scope->descriptions);
    VEC_FOREACH (splice, &scope->splices)
        add_fans(parser, *splice);
    parser->scope = outer;

    VEC_RELEASE(&scope->nodes);
    VEC_RELEASE(&scope->splices);
    strmap_release(&scope->descriptions);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        VEC_RELEASE(&scope->exceptions[i]);
}

static void parser_release(struct parser *parser)
{
    release_texts(parser);
    struct splice *splice = NULL;
    for (size_t at = 0; (splice = strmap_next(&parser->splices, &at, NULL));)
        release_splice(splice);
    strmap_release(&parser->splices);
    strmap_release(&parser->categories);
    strmap_release(&parser->submit_files);
    strmap_release(&parser->descriptions);
    buffer_release(&parser->line.words);
    buffer_release(&parser->full_name);
    VEC_RELEASE(&parser->notes);
    VEC_RELEASE(&parser->origins);
    VEC_RELEASE(&parser->members[SIDE_PARENTS]);
    VEC_RELEASE(&parser->members[SIDE_CHILDREN]);
    VEC_RELEASE(&parser->side);
}
#define AUTO_PARSER __attribute__((cleanup(parser_release)))

void dag_findings_release(struct dag_findings *findings)
{
    VEC_RELEASE(&findings->problems);
    strings_release(&findings->warnings);
}

/* Hands on the warnings, which may be NULL, and the first problem, and releases the findings. */
static bool conclude(struct dag_findings *findings, struct strings *warnings, struct error *err)
{
    if (warnings)
        VEC_FOREACH (warning, &findings->warnings)
            strings_add(warnings, *warning);
    bool is_sound = !findings->problems.count;
    if (!is_sound) {
        const struct dag_problem *problem = findings->problems.items;
        error_fill(err, problem->kind, "%s", problem->text);
        err->os_errno = problem->os_errno;
        if (problem->place.line)
            error_fill_prefix(err, "%s:%d", problem->place.file, problem->place.line);
    }
    dag_findings_release(findings);
    return is_sound;
}

struct dag *dag_check(const struct dag_files *files, size_t most, struct dag_findings *findings)
{
    struct dag_preamble preamble = {0};
    AUTO_PARSER struct parser parser = {
        .files = files, .dag = dag_new(), .preamble = &preamble, .findings = findings, .most_problems = most};
    for (size_t i = 0; i < files->paths->count && !parser.has_stopped; i++) {
        if (files->munges_names && files->paths->count > 1)
            (void)snprintf(parser.munge, sizeof parser.munge, "%zu.", i);
        const char *directory = NULL;
        const struct dag_text *text = load_dag_file(&parser, files->paths->items[i], true, &directory);
        if (text)
            read_scope(&parser, &(struct scope){.prefix = "", .depth = 1}, text, directory);
    }
    if (!parser.dag->nodes.count && !findings->problems.count)
        strings_add(&findings->warnings, "the DAG has no nodes");
    release_texts(&parser);
    dag_preamble_release(&preamble);
    VEC_FOREACH (node, &parser.dag->nodes)
        resolve_description(node, &parser.descriptions);
    dag_finish(parser.dag);
    if (!parser.has_stopped)
        report_cycle(&parser);
    return parser.dag;
}

struct dag *dag_parse(const struct dag_files *files, struct strings *warnings, struct error *err)
{
    struct dag_findings findings = {0};
    CLEANUP(dag_free) struct dag *dag = dag_check(files, 1, &findings);
    return conclude(&findings, warnings, err) ? TAKE(dag) : NULL;
}

bool dag_read_preamble(const struct dag_files *files, struct dag_preamble *preamble, struct error *err)
{
    struct dag_findings findings = {0};
    CLEANUP(dag_free) struct dag *dag = dag_new();
    AUTO_PARSER struct parser parser = {.files = files,
                                        .dag = dag,
                                        .preamble = preamble,
                                        .findings = &findings,
                                        .most_problems = 1,
                                        .scope = &(struct scope){.prefix = "", .depth = 1}};
    for (size_t i = 0; i < files->paths->count && !parser.has_stopped; i++) {
        const char *directory = NULL;
        const struct dag_text *text = load_dag_file(&parser, files->paths->items[i], false, &directory);
        if (text)
            walk(&parser, text, directory, PASS_PREAMBLE);
    }
    if (parser.has_stopped)
        dag_preamble_release(preamble);
    return conclude(&findings, NULL, err);
}

void dag_preamble_release(struct dag_preamble *preamble)
{
    free(TAKE(preamble->config_file));
    strings_release(&preamble->job_attrs);
    strings_release(&preamble->environment);
    strings_release(&preamble->imported_names);
}

static bool apply_rescue_line(struct parser *parser)
{
    struct line *line = &parser->line;
    bool is_retry = parser->keyword == KEYWORD_RETRY;
    if (!is_retry && parser->keyword != KEYWORD_DONE)
        return line_fail(line, "a rescue or save file has only DONE and RETRY lines");
    const char *name = NULL;
    struct dag_node value = {0};
    if (!line_word(line, "the node's name", &name) || !(is_retry ? read_retry(line, &value) : line_end(line)))
        return with_syntax(parser);

    const struct dag_node *found = dag_find(parser->dag, name);
    if (!found || !dag_is_ordinary(found)) {
        /* HTCondor puts such a node between many parents and many children. */
        if (!strstr(name, "_condor_join_node"))
            parser_warn(parser, DOUBT_HARMLESS, "the DAG has no ordinary node '%.200s': the line is ignored",
                        name);
        return true;
    }
    struct dag_node *node = &parser->dag->nodes.items[dag_index(parser->dag, found)];
    if (is_retry)
        node->retries = value.retries;
    else
        node->is_done = true;
    if (value.has_unless_exit) {
        node->has_unless_exit = true;
        node->unless_exit = value.unless_exit;
    }
    return true;
}

bool dag_apply_rescue(struct dag *dag, const char *path, struct strings *warnings, struct error *err)
{
    struct dag_findings findings = {0};
    AUTO_PARSER struct parser parser = {
        .files = &(struct dag_files){0}, .dag = dag, .findings = &findings, .most_problems = 1};
    const struct dag_text *text = load_rescue_file(&parser, path);
    for (size_t i = 0; text && i < text->statements.count && !parser.has_stopped; i++)
        handle(&parser, text, &text->statements.items[i], apply_rescue_line);
    return conclude(&findings, warnings, err);
}

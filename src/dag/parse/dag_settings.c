/* The commands that say something of the DAG as a whole, or of its own job. In a splice they do nothing. */
#include "base/file.h"
#include "base/words.h"
#include "dag/parse/parser.h"

static bool is_ignored(struct parser *parser)
{
    if (parser->scope->splice)
        parser_warn(parser, DOUBT_HARMLESS, "%s does nothing in a splice", keyword_name(parser->keyword));
    return parser->scope->splice;
}

/* Of several files of one kind, the first counts. */
static bool is_first(struct parser *parser, const char *earlier)
{
    if (is_ignored(parser))
        return false;
    if (earlier)
        parser_warn(parser, DOUBT_SLIGHT, "%s is already '%s', and stays so", keyword_name(parser->keyword),
                    earlier);
    return !earlier;
}

static bool keep_path(struct parser *parser, const char *what, const char **path)
{
    if (!line_path(&parser->line, what, path))
        return false;
    *path = dag_keep_text(parser->dag, *path);
    return true;
}

static bool read_dot_options(struct parser *parser, struct dag_dot_file *dot)
{
    for (struct line *line = &parser->line;;) {
        if (line_accept(line, "UPDATE"))
            dot->updates = true;
        else if (line_accept(line, "DONT-UPDATE"))
            dot->updates = false;
        else if (line_accept(line, "OVERWRITE"))
            dot->overwrites = true;
        else if (line_accept(line, "DONT-OVERWRITE"))
            dot->overwrites = false;
        else if (!line_accept(line, "INCLUDE"))
            return line_end(line);
        else if (!keep_path(parser, "the file to include", &dot->header_path))
            return false;
    }
}

bool set_dot_file(struct parser *parser)
{
    struct dag_dot_file dot = {.overwrites = true};
    if (!keep_path(parser, "the file", &dot.path) || !read_dot_options(parser, &dot))
        return with_syntax(parser);
    if (!is_ignored(parser))
        parser->dag->dot_file = dot;
    return true;
}

bool set_status_file(struct parser *parser)
{
    struct line *line = &parser->line;
    struct dag_status_file status = {.least_seconds = 60};
    if (!keep_path(parser, "the file", &status.path))
        return with_syntax(parser);
    while (line_has_more(line)) {
        if (line_accept(line, "ALWAYS-UPDATE"))
            status.always_updates = true;
        else if (!line_number(line, "the time between updates", 0, INT32_MAX, &status.least_seconds))
            return with_syntax(parser);
    }
    if (is_first(parser, parser->dag->status_file.path))
        parser->dag->status_file = status;
    return true;
}

bool set_jobstate_log(struct parser *parser)
{
    const char *path = NULL;
    if (!keep_path(parser, "the file", &path) || !line_end(&parser->line))
        return with_syntax(parser);
    if (is_first(parser, parser->dag->jobstate_log))
        parser->dag->jobstate_log = path;
    return true;
}

bool reject_dag(struct parser *parser)
{
    return line_fail(&parser->line, "the DAG is marked REJECT: remove this line to run it");
}

bool set_config_file(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *file = NULL;
    if (!line_path(line, "the file", &file) || !line_end(line))
        return with_syntax(parser);
    if (is_ignored(parser))
        return true;
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return error_from_errno(&line->error, "cannot find the current directory");
    AUTO_FREE char *path = path_join(join_directory(parser, here, parser->directory), file);
    char **chosen = &parser->preamble->config_file;
    if (!*chosen)
        *chosen = TAKE(path);
    return !path || text_equal(path, *chosen) ||
           line_fail(line,
                     "a DAG can have only one CONFIG file, and has '%s': put the settings of '%s' there",
                     *chosen, file);
}

bool set_job_attr(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *assignment = NULL;
    if (!line_rest(line, "the attribute", &assignment))
        return with_syntax(parser);
    AUTO_FREE char *copy = xstrdup(assignment);
    char *value = copy;
    const char *name = text_trim(strsep(&value, "="));
    if (!text_is_name(name) || !value || !*text_trim(value)) {
        (void)line_fail(line, "'%.80s' is not an attribute's name and value", assignment);
        return with_syntax(parser);
    }
    if (!is_ignored(parser))
        VEC_PUSH(&parser->preamble->job_attrs, xasprintf("%s = %s", name, text_trim(value)));
    return true;
}

bool set_environment(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *variables = NULL;
    bool sets = line_accept(line, "SET");
    if ((!sets && !line_accept(line, "GET") && !line_fail(line, "GET or SET must follow ENV")) ||
        !line_rest(line, "a variable", &variables))
        return with_syntax(parser);
    if (is_ignored(parser))
        return true;
    if (sets)
        return environment_parse_delimited(variables, &parser->preamble->environment, &line->error) ||
               with_syntax(parser);
    strings_split(&parser->preamble->imported_names, variables, LIST_SEPARATORS);
    return true;
}

/* The commands that say something of a node, or of ALL_NODES.
 *
 * ALL_NODES changes one pattern, which is copied to the nodes when the scope ends, so that many such lines
 * cost no more than one.
 */
#include "dag/parse/parser.h"

enum {
    /* A repeated variable is warned of if it is among so many before it. */
    VARS_LOOKED_BACK = 32
};

static void copy_setting(enum setting setting, const struct dag_node *from, struct dag_node *to)
{
    switch (setting) {
    case SETTING_RETRY:
        to->retries = from->retries;
        to->has_unless_exit = from->has_unless_exit;
        to->unless_exit = from->unless_exit;
        break;
    case SETTING_ABORT:
        to->aborts = true;
        to->abort_on = from->abort_on;
        to->has_abort_return = from->has_abort_return;
        to->abort_return = from->abort_return;
        break;
    case SETTING_PRIORITY:
        to->priority = from->priority;
        break;
    case SETTING_PRE_SKIP:
        to->pre_skip = from->pre_skip;
        break;
    case SETTING_TOLERANCE:
        to->tolerance = from->tolerance;
        to->tolerance_is_percent = from->tolerance_is_percent;
        to->on_failed_jobs = from->on_failed_jobs;
        break;
    case SETTING_CATEGORY:
        to->category = from->category;
        break;
    default:
        to->scripts[setting] = from->scripts[setting];
    }
}
_Static_assert((int)SETTING_HOLD_SCRIPT == (int)SCRIPT_HOLD, "a script's setting is its kind");

void apply_shared_settings(struct parser *parser)
{
    const struct scope *scope = parser->scope;
    if (!scope->shared_settings && !scope->shared.vars)
        return;
    VEC_FOREACH (index, &scope->nodes) {
        struct dag_node *node = &parser->dag->nodes.items[*index];
        if (!dag_is_ordinary(node))
            continue;
        node->shared_vars = scope->shared.vars;
        unsigned settings = scope->shared_settings & ~(unsigned)parser->notes.items[*index].own_settings;
        for (enum setting setting = 0; settings >> setting; setting++)
            if (settings >> setting & 1)
                copy_setting(setting, &scope->shared, node);
    }
}

/* ALL_NODES gives the scope's pattern. */
static bool read_target(struct parser *parser, struct dag_node **node)
{
    const char *name = NULL;
    *node = &parser->scope->shared;
    if (!line_word(&parser->line, "the node's name", &name))
        return with_syntax(parser);
    return word_is(name, "ALL_NODES") || need_node(parser, name, node);
}

static bool apply(struct parser *parser, struct dag_node *node, enum setting setting,
                  const struct dag_node *value)
{
    struct scope *scope = parser->scope;
    struct node_list *exceptions = &scope->exceptions[setting];
    uint16_t bit = (uint16_t)(1U << setting);
    copy_setting(setting, value, node);
    if (node == &scope->shared) {
        scope->shared_settings |= bit;
        while (exceptions->count)
            parser->notes.items[exceptions->items[--exceptions->count]].own_settings &= (uint16_t)~bit;
        return true;
    }
    uint32_t index = dag_index(parser->dag, node);
    if (parser->notes.items[index].own_settings & bit) {
        enum doubt doubt = setting == SETTING_PRIORITY                                  ? DOUBT_MEDIUM
                           : setting == SETTING_PRE_SKIP || setting == SETTING_CATEGORY ? DOUBT_SLIGHT
                                                                                        : DOUBT_HARMLESS;
        parser_warn(parser, doubt, "this replaces an earlier %s for node '%s'", keyword_name(parser->keyword),
                    node->name);
    } else {
        parser->notes.items[index].own_settings |= bit;
        VEC_PUSH(exceptions, index);
    }
    return true;
}

/* For a command of the form KEYWORD NODE VALUE. */
static bool set(struct parser *parser, enum setting setting,
                bool (*read)(struct line *line, struct dag_node *value))
{
    struct dag_node *node = NULL, value = {0};
    if (!read_target(parser, &node))
        return false;
    bool suits_any = setting == SETTING_PRE_SKIP || setting == SETTING_TOLERANCE ||
                     (setting == SETTING_ABORT && node->kind != NODE_FINAL);
    if (!suits_any && !need_ordinary(parser, node))
        return false;
    return read(&parser->line, &value) ? apply(parser, node, setting, &value) : with_syntax(parser);
}

static bool read_exit_code(struct line *line, int32_t *code)
{
    return line_number(line, "the exit code", INT32_MIN, INT32_MAX, code);
}

bool read_retry(struct line *line, struct dag_node *value)
{
    if (!line_number(line, "the number of retries", 0, INT32_MAX, &value->retries))
        return false;
    value->has_unless_exit = line_accept(line, "UNLESS-EXIT");
    return (!value->has_unless_exit || read_exit_code(line, &value->unless_exit)) && line_end(line);
}

bool set_retry(struct parser *parser)
{
    return set(parser, SETTING_RETRY, read_retry);
}

static bool read_abort(struct line *line, struct dag_node *value)
{
    if (!read_exit_code(line, &value->abort_on))
        return false;
    value->has_abort_return = line_accept(line, "RETURN");
    return (!value->has_abort_return ||
            line_number(line, "the code to return", 0, 255, &value->abort_return)) &&
           line_end(line);
}

bool set_abort(struct parser *parser)
{
    return set(parser, SETTING_ABORT, read_abort);
}

static bool read_priority(struct line *line, struct dag_node *value)
{
    return line_number(line, "the priority", INT32_MIN, INT32_MAX, &value->priority) && line_end(line);
}

bool set_priority(struct parser *parser)
{
    return set(parser, SETTING_PRIORITY, read_priority);
}

static bool read_pre_skip(struct line *line, struct dag_node *value)
{
    return line_number(line, "the exit code", 1, 255, &value->pre_skip) && line_end(line);
}

bool set_pre_skip(struct parser *parser)
{
    return set(parser, SETTING_PRE_SKIP, read_pre_skip);
}

static bool read_tolerance(struct line *line, struct dag_node *value)
{
    const char *word = NULL;
    if (!line_word(line, "the tolerance", &word))
        return false;
    size_t length = strlen(word);
    bool has_sign = word[length - 1] == '%';
    AUTO_FREE char *digits = xstrndup(word, length - has_sign);
    if (!line_as_number(line, digits, "the tolerance", 0, INT32_MAX, &value->tolerance))
        return false;
    value->tolerance_is_percent = has_sign || line_accept(line, "%");
    if (line_accept(line, "FAIL-FAST"))
        value->on_failed_jobs = FAILED_JOBS_REMOVE_REST;
    else if (line_accept(line, "WAIT"))
        value->on_failed_jobs = FAILED_JOBS_AWAIT_REST;
    return line_end(line);
}

bool set_tolerance(struct parser *parser)
{
    return set(parser, SETTING_TOLERANCE, read_tolerance);
}

static bool read_script_debug(struct parser *parser, struct dag_script *script)
{
    struct line *line = &parser->line;
    const char *file = NULL;
    if (!line_path(line, "the file for the script's output", &file))
        return false;
    script->debug_file = dag_keep_text(parser->dag, file);
    bool both = line_accept(line, "ALL");
    script->debugs_output = both || line_accept(line, "STDOUT");
    script->debugs_error = both || (!script->debugs_output && line_accept(line, "STDERR"));
    return script->debugs_output || script->debugs_error ||
           line_fail(line, "STDOUT, STDERR or ALL must follow the file");
}

static bool read_script_head(struct parser *parser, struct dag_script *script, enum script_kind *kind)
{

    struct line *line = &parser->line;
    for (;;) {
        for (*kind = 0; *kind < SCRIPT_KIND_COUNT; ++*kind)
            if (line_accept(line, script_kind_name(*kind)))
                return true;
        if (line_accept(line, "DEFER")) {
            script->defers = true;
            if (!read_exit_code(line, &script->defer_status) ||
                !line_number(line, "the time to defer", 0, INT32_MAX, &script->defer_seconds))
                return false;
        } else if (!line_accept(line, "DEBUG")) {
            return line_fail(line, "PRE, POST or HOLD must come before the node's name");
        } else if (!read_script_debug(parser, script)) {
            return false;
        }
    }
}

bool set_script(struct parser *parser)
{
    struct dag_script *script = dag_allocate(parser->dag, sizeof *script);
    enum script_kind kind = SCRIPT_PRE;
    struct dag_node *node = NULL, value = {0};
    const char *command = NULL;
    if (!read_script_head(parser, script, &kind))
        return with_syntax(parser);
    if (!read_target(parser, &node))
        return false;
    if (!line_rest(&parser->line, "the program", &command))
        return with_syntax(parser);
    script->command = dag_keep_text(parser->dag, command);
    value.scripts[kind] = script;
    return apply(parser, node, (enum setting)kind, &value);
}

static bool add_var(struct parser *parser, struct dag_node *node, struct dag_var var)
{
    if (text_equal(var.name, "+") || text_equal_nocase(var.name, "My."))
        return line_fail(&parser->line, "an attribute's name must follow '%s'", var.name);
    if (text_after_nocase(var.name, "queue"))
        return line_fail(&parser->line, "a variable's name cannot begin with 'queue': rename '%.80s'",
                         var.name);
    AUTO_FREE char *attribute = *var.name == '+' ? xasprintf("My.%s", var.name + 1) : NULL;
    var.name = dag_keep_text(parser->dag, attribute ? attribute : var.name);
    var.value = dag_keep_text(parser->dag, var.value);

    const struct dag_var_link *earlier = node->vars;
    for (int left = VARS_LOOKED_BACK; earlier && left; left--, earlier = earlier->earlier) {
        if (text_equal_nocase(earlier->var.name, var.name)) {
            parser_warn(parser, DOUBT_SLIGHT,
                        "VAR %.200s is already defined in node %s: the last value counts", var.name,
                        node->name ? node->name : "ALL_NODES");
            break;
        }
    }
    struct dag_var_link link = {var, node->vars, ++parser->var_serial};
    node->vars = dag_keep(parser->dag, &link, sizeof link);
    return true;
}

bool set_vars(struct parser *parser)
{
    struct line *line = &parser->line;
    struct dag_node *node = NULL;
    if (!read_target(parser, &node))
        return false;
    struct dag_var var = {.place = line_accept(line, "PREPEND")  ? VAR_PREPEND
                                   : line_accept(line, "APPEND") ? VAR_APPEND
                                                                 : VAR_AS_CONFIGURED};
    do {
        if (!line_assignment(line, &var.name, &var.value))
            return with_syntax(parser);
        if (!add_var(parser, node, var))
            return false;
    } while (line_has_more(line));
    return true;
}

/* A name that begins with '+' is the same category in every splice. */
static struct dag_category *category_named(struct parser *parser, const char *name)
{
    AUTO_FREE char *scoped =
        *name != '+' && parser->scope->splice ? xasprintf("%s%s", parser->scope->prefix, name) : NULL;
    if (scoped)
        name = scoped;
    struct dag_category *category = strmap_get(&parser->categories, name);
    if (!category) {
        category = dag_allocate(parser->dag, sizeof *category);
        *category = (struct dag_category){dag_keep_text(parser->dag, name),
                                          (uint32_t)parser->dag->categories.count, -1};
        (void)strmap_put(&parser->categories, name, category);
        VEC_PUSH(&parser->dag->categories, category);
    }
    return category;
}

bool set_category(struct parser *parser)
{
    struct dag_node *node = NULL;
    const char *name = NULL;
    if (!read_target(parser, &node) || !need_ordinary(parser, node))
        return false;
    if (!line_word(&parser->line, "the category", &name) || !line_end(&parser->line))
        return with_syntax(parser);
    return apply(parser, node, SETTING_CATEGORY,
                 &(struct dag_node){.category = category_named(parser, name)});
}

/* Splices have been read by now, so the outer DAG's limit replaces theirs. */
bool set_category_limit(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *name = NULL;
    int32_t limit = 0;
    if (!line_word(line, "the category", &name) || !line_number(line, "the limit", 0, INT32_MAX, &limit) ||
        !line_end(line))
        return with_syntax(parser);
    category_named(parser, name)->max_nodes = limit;
    return true;
}

bool set_done(struct parser *parser)
{
    struct dag_node *node = NULL;
    const char *name = NULL;
    if (!line_word(&parser->line, "the node's name", &name) || !line_end(&parser->line))
        return with_syntax(parser);
    if (!need_node(parser, name, &node) || !need_ordinary(parser, node))
        return false;
    node->is_done = true;
    return true;
}

bool set_save_point(struct parser *parser)
{
    struct line *line = &parser->line;
    struct dag_node *node = NULL;
    const char *name = NULL, *file = NULL;
    if (!line_word(line, "the node's name", &name) ||
        (line_has_more(line) && !line_path(line, "the file", &file)) || !line_end(line))
        return with_syntax(parser);
    if (!need_node(parser, name, &node) || !need_ordinary(parser, node))
        return false;
    if (file && strchr(file, '/')) {
        node->save_point = join_directory(parser, parser->files->use_dag_dir ? parser->directory : "", file);
        return true;
    }
    AUTO_FREE char *path = file ? xasprintf("save_files/%s", file)
                                : xasprintf("save_files/%s-%s.save", name, basename(parser->place.file));
    node->save_point = join_directory(parser, directory_of(parser, parser->files->paths->items[0]), path);
    return true;
}

/* The commands that define names: nodes, splices and submit descriptions. */
#include "dag/parse/parser.h"

static const char *const kind_names[] = {
    [NODE_JOB] = "JOB",         [NODE_SUBDAG] = "SUBDAG",           [NODE_FINAL] = "FINAL",
    [NODE_SERVICE] = "SERVICE", [NODE_PROVISIONER] = "PROVISIONER",
};

const char *full_name(struct parser *parser, const char *name)
{
    if (!*parser->scope->prefix && !*parser->munge)
        return name;
    buffer_truncate(&parser->full_name, 0);
    buffer_add_text(&parser->full_name, parser->scope->prefix);
    buffer_add_text(&parser->full_name, parser->munge);
    buffer_add_text(&parser->full_name, name);
    return buffer_text(&parser->full_name);
}

struct dag_node *find_node(struct parser *parser, const char *name)
{
    const struct dag_node *node = dag_find(parser->dag, full_name(parser, name));
    if (!node)
        return NULL;
    uint32_t index = dag_index(parser->dag, node);
    return parser->notes.items[index].depth == parser->scope->depth ? &parser->dag->nodes.items[index] : NULL;
}

struct splice *find_splice(struct parser *parser, const char *name)
{
    struct splice *splice = strmap_get(&parser->splices, full_name(parser, name));
    return splice && splice->depth == parser->scope->depth + 1 ? splice : NULL;
}

bool need_node(struct parser *parser, const char *name, struct dag_node **node)
{
    *node = find_node(parser, name);
    if (*node)
        return true;
    if (find_splice(parser, name))
        return line_fail(&parser->line,
                         "'%s' is a splice, and %s needs a node: use ALL_NODES in the splice's file", name,
                         keyword_name(parser->keyword));
    (void)refuse_unknown_name(parser, name);
    return false;
}

bool need_ordinary(struct parser *parser, const struct dag_node *node)
{
    return dag_is_ordinary(node) ||
           line_fail(&parser->line, "%s cannot name '%s', which is a %s node", keyword_name(parser->keyword),
                     node->name, kind_names[node->kind]);
}

static bool refuse_repeat(struct line *line, const char *name, struct dag_place first)
{
    return line_fail(line, "the name '%s' is already defined at %s:%d: give one of them another", name,
                     first.file, first.line);
}

static bool check_new_name(struct parser *parser, const char *name)
{
    struct line *line = &parser->line;
    if (word_is(name, "PARENT") || word_is(name, "CHILD") || word_is(name, "ALL_NODES"))
        return line_fail(line, "'%s' is a reserved word: choose another name", name);
    const char *full = full_name(parser, name);
    if (strlen(full) > DAG_MAX_NAME_BYTES)
        return error_set(&line->error, ERROR_LIMIT, "the name '%.80s...' is longer than %d bytes", full,
                         DAG_MAX_NAME_BYTES);
    const struct splice *splice = strmap_get(&parser->splices, full);
    if (splice)
        return refuse_repeat(line, full, splice->place);
    const struct dag_node *node = dag_find(parser->dag, full);
    return !node || refuse_repeat(line, full, node->place);
}

static enum node_kind kind_of(enum keyword keyword)
{
    switch (keyword) {
    case KEYWORD_SUBDAG:
        return NODE_SUBDAG;
    case KEYWORD_FINAL:
        return NODE_FINAL;
    case KEYWORD_SERVICE:
        return NODE_SERVICE;
    case KEYWORD_PROVISIONER:
        return NODE_PROVISIONER;
    default:
        return NODE_JOB;
    }
}

/* A DAG has at most one FINAL node and one PROVISIONER. The one about to be added takes that place. */
static bool claim_kind(struct parser *parser, enum node_kind kind)
{
    if (kind != NODE_FINAL && kind != NODE_PROVISIONER)
        return true;
    if (kind == NODE_FINAL && parser->scope->splice)
        return line_fail(&parser->line,
                         "a splice cannot have a FINAL node: move it to the top DAG, or use SUBDAG "
                         "EXTERNAL in place of SPLICE");
    uint32_t *number = kind == NODE_FINAL ? &parser->final_number : &parser->provisioner_number;
    if (*number) {
        const struct dag_node *first = &parser->dag->nodes.items[*number - 1];
        return line_fail(&parser->line, "a DAG can have only one %s node, and has '%s' at %s:%d",
                         kind_names[kind], first->name, first->place.file, first->place.line);
    }
    *number = (uint32_t)parser->dag->nodes.count + 1;
    return true;
}

static const struct dag_description *share_submit_file(struct parser *parser, const char *file)
{
    struct dag_description *description = strmap_get(&parser->submit_files, file);
    if (!description) {
        description = dag_allocate(parser->dag, sizeof *description);
        description->file = dag_keep_text(parser->dag, file);
        (void)strmap_put(&parser->submit_files, file, description);
    }
    return description;
}

static bool read_description(struct parser *parser, struct dag_node *node)
{
    struct line *line = &parser->line;
    if (parser->attachment) {
        node->description = parser->attachment->description;
        line_begin(line, parser->attachment->options);
        return true;
    }
    const char *file = NULL;
    if (!line_path(line, node->kind == NODE_SUBDAG ? "the DAG file" : "the submit file", &file))
        return with_syntax(parser);
    node->description = share_submit_file(parser, file);
    return true;
}

static bool read_node_options(struct parser *parser, struct dag_node *node)
{
    struct line *line = &parser->line;
    for (const char *directory = NULL;;) {
        if (line_accept(line, "NOOP"))
            node->is_noop = true;
        else if (line_accept(line, "DONE"))
            node->is_done = true;
        else if (!line_accept(line, "DIR"))
            return line_end(line);
        else if (line_path(line, "the directory", &directory))
            node->directory = join_directory(parser, parser->directory, directory);
        else
            return false;
    }
}

bool define_node(struct parser *parser)
{
    struct line *line = &parser->line;
    enum node_kind kind = kind_of(parser->keyword);
    const char *name = NULL;
    if ((kind == NODE_SUBDAG && !line_accept(line, "EXTERNAL") &&
         !line_fail(line, "EXTERNAL must follow SUBDAG")) ||
        !line_word(line, "the node's name", &name))
        return with_syntax(parser);
    if (!check_new_name(parser, name) || !claim_kind(parser, kind))
        return false;

    /* It is added even if the rest is faulty, or each line that names it would be a problem too. */
    struct dag_node *node = dag_add_node(parser->dag, full_name(parser, name), kind);
    node->place = parser->place;
    node->directory = parser->directory;
    VEC_PUSH(&parser->notes, (struct node_notes){.depth = parser->scope->depth});
    VEC_PUSH(&parser->scope->nodes, dag_index(parser->dag, node));
    if (strchr(name, '+') && !parser->files->allows_any_name)
        return line_fail(line,
                         "the name '%s' has a '+', which is kept for splices: rename the node, or set "
                         "DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS",
                         name);
    if (!read_description(parser, node))
        return false;
    if (!read_node_options(parser, node))
        return with_syntax(parser);
    if (node->is_done && !dag_is_ordinary(node)) {
        node->is_done = false;
        parser_warn(parser, DOUBT_SEVERE, "a %s node cannot be DONE: use NOOP, or leave it out",
                    kind_names[kind]);
    }
    return true;
}

bool define_description(struct parser *parser)
{
    struct line *line = &parser->line;
    const char *name = NULL;
    if (!line_word(line, "the description's name", &name) ||
        (!parser->attachment && !line_fail(line, "'{' or '@=tag' must follow the name")))
        return with_syntax(parser);
    void *description = (void *)parser->attachment->description;
    if (strmap_get(&parser->scope->descriptions, name))
        parser_warn(parser, DOUBT_HARMLESS,
                    "the description '%.200s' is already defined: the first one counts", name);
    else
        (void)strmap_put(&parser->scope->descriptions, name, description);
    /* Any scope may use it that has none of that name. Those of the top DAG are preferred. */
    if (!parser->scope->splice || !strmap_get(&parser->descriptions, name))
        (void)strmap_put(&parser->descriptions, name, strmap_get(&parser->scope->descriptions, name));
    return true;
}

void resolve_description(struct dag_node *node, const struct strmap *descriptions)
{
    if (!MAP_COUNT(descriptions) || node->kind == NODE_SUBDAG || node->description->text)
        return;
    const struct dag_description *named = strmap_get(descriptions, node->description->file);
    if (named)
        node->description = named;
}

bool define_splice(struct parser *parser)
{
    const struct attachment *attachment = parser->attachment;
    if (!check_new_name(parser, attachment->name))
        return false;
    struct splice *splice = dag_allocate(parser->dag, sizeof *splice);
    *splice = (struct splice){.name = dag_keep_text(parser->dag, full_name(parser, attachment->name)),
                              .place = parser->place,
                              .first_node = (uint32_t)parser->dag->nodes.count,
                              .depth = (uint8_t)(parser->scope->depth + 1),
                              .is_faulty = !attachment->text};
    (void)strmap_put(&parser->splices, splice->name, splice);
    VEC_PUSH(&parser->scope->splices, splice);
    parser->dag->splice_count++;
    if (attachment->text) {
        AUTO_FREE char *prefix = xasprintf("%s+", splice->name);
        read_scope(parser, &(struct scope){.splice = splice, .prefix = prefix, .depth = splice->depth},
                   attachment->text, join_directory(parser, parser->directory, attachment->directory));
    }
    splice->end_node = (uint32_t)parser->dag->nodes.count;
    return true;
}

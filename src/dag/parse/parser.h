/* parser.h: what the parts of the DAG parser share.
 *
 * Every file is first loaded and weighed, once, so that splices which multiply are refused before they are
 * written out. A scope is a DAG file or a splice, with all that it includes. Its statements are gone through
 * in passes, definitions first, so that a node may be named above its definition.
 */
#pragma once

#include "config/source.h"
#include "dag/parse.h"
#include "dag/parse/line.h"
#include "dag/storage.h"

enum pass {
    PASS_NONE,
    PASS_PREAMBLE,
    PASS_DEFINE,
    PASS_REFER
};

/* The strictness from which a warning is an error. */
enum doubt {
    DOUBT_SEVERE = 1,
    DOUBT_MEDIUM,
    DOUBT_SLIGHT,
    DOUBT_HARMLESS = INT32_MAX
};

enum keyword {
#define COMMAND(name, ...) KEYWORD_##name,
#include "dag/parse/commands.def"
#undef COMMAND
    KEYWORD_UNKNOWN
};

struct statement {
    uint32_t offset; /* in the file, of what follows the keyword; of the keyword if it is unknown */
    int32_t line;
    uint32_t attachment; /* its index and 1; 0 is none */
    enum keyword keyword;
};

struct attachment {
    /* An inline description, and what follows its closing mark. */
    const struct dag_description *description;
    const char *options;
    /* An include or a splice. The directory is from that of the file which names it. */
    const struct dag_text *text;
    const char *name, *directory;
};

/* One file, as read from one directory. */
struct dag_text {
    const char *path;
    struct source source;
    VEC(struct statement) statements;
    VEC(struct attachment) attachments;
    bool is_loading;
    unsigned passes; /* a bit for each that has something to do here */
    /* With its includes and splices written out. Each of those counts as a node. */
    uint64_t nodes, bytes;
    int height;
};

enum side {
    SIDE_PARENTS,
    SIDE_CHILDREN
};

/* A node or a splice, as a dependency names it. */
struct member {
    struct splice *splice; /* NULL for a node */
    uint32_t node;
};

/* All the lines that have one splice alone on a side. As one dependency they list its nodes only once. */
struct fan {
    VEC(struct member) members;
    VEC(struct dag_place) places; /* of each member */
    enum side side;               /* of the members */
};

struct pin {
    int32_t number;
    uint32_t node;
};

struct pins {
    struct pin *items;
    size_t count, capacity;
};

struct splice {
    const char *name;
    struct dag_place place;
    uint32_t first_node, end_node;
    uint32_t stamp;
    uint8_t depth;
    bool is_faulty, is_fully_pinned;
    /* By the side on which the splice stands. "ends" are found when first needed. */
    struct dag_indexes ends[2];
    struct pins pins[2];
    struct fan *fans[2][2]; /* and by weakness */
};

/* What a command sets as a whole, so that the last to name a node wins. */
enum setting {
    SETTING_PRE_SCRIPT,
    SETTING_POST_SCRIPT,
    SETTING_HOLD_SCRIPT,
    SETTING_RETRY,
    SETTING_ABORT,
    SETTING_PRIORITY,
    SETTING_PRE_SKIP,
    SETTING_TOLERANCE,
    SETTING_CATEGORY,
    SETTING_COUNT
};

struct node_list {
    uint32_t *items;
    size_t count, capacity;
};

struct scope {
    struct splice *splice;  /* NULL at the top */
    const char *prefix;     /* of its names */
    uint8_t depth;          /* 1 at the top */
    struct node_list nodes; /* not those of its splices */
    VEC(struct splice *) splices;
    struct strmap descriptions;

    /* What ALL_NODES has said, which is applied at the end, and the nodes that have since said otherwise. */
    struct dag_node shared;
    unsigned shared_settings;
    struct node_list exceptions[SETTING_COUNT];
};

struct node_notes {
    uint32_t stamp;
    uint16_t own_settings;
    uint8_t depth;           /* of its scope */
    uint8_t linked_depth[2]; /* by side: of the deepest scope in which it stands there */
};

struct dependency_origin {
    struct dag_place place;
    const struct fan *fan; /* may be NULL */
};

struct parser {
    const struct dag_files *files;
    struct dag *dag;
    struct dag_preamble *preamble;
    struct dag_findings *findings;
    size_t most_problems;
    bool has_stopped;
    uint64_t suggestion_work;

    /* The statement in hand. */
    struct line line;
    struct dag_place place;
    enum keyword keyword;
    const struct attachment *attachment; /* may be NULL */
    const char *directory;
    struct scope *scope;

    char munge[24]; /* goes before each name in this DAG file */
    struct buffer full_name;
    struct strmap texts, splices, categories, submit_files, descriptions;
    VEC(struct node_notes) notes;
    VEC(struct dependency_origin) origins;
    VEC(struct member) members[2];
    struct node_list side;
    uint32_t stamp, var_serial, final_number, provisioner_number;
    size_t ends;
};

/* problems.c */
const char *keyword_name(enum keyword keyword);
/* Passes the keyword, if it is known. */
enum keyword keyword_take(struct line *line);
/* Both are about the statement in hand. The first records the line's error, and stops at a limit. */
void parser_report(struct parser *parser);
void parser_warn(struct parser *parser, enum doubt doubt, const char *format, ...) PRINTF_LIKE(3);
/* These fill the line's error, and return false. */
bool refuse_keyword(struct parser *parser);
bool refuse_unknown_name(struct parser *parser, const char *name);
/* Adds how the command is written to the line's error. */
bool with_syntax(struct parser *parser);

/* load.c. These give NULL once they have reported why. */
const struct dag_text *load_dag_file(struct parser *parser, const char *path, bool loads_splices,
                                     const char **directory);
const struct dag_text *load_rescue_file(struct parser *parser, const char *path);
void release_texts(struct parser *parser);
/* The results last as long as the DAG. */
const char *join_directory(struct parser *parser, const char *directory, const char *name);
const char *directory_of(struct parser *parser, const char *path);

/* walk.c */
void read_scope(struct parser *parser, struct scope *scope, const struct dag_text *text,
                const char *directory);

/* nodes.c */
/* With the scope's prefixes. It lasts until the next call. */
const char *full_name(struct parser *parser, const char *name);
/* Among those of the scope in hand. NULL if there is none. */
struct dag_node *find_node(struct parser *parser, const char *name);
struct splice *find_splice(struct parser *parser, const char *name);
/* The same, but with an error. */
bool need_node(struct parser *parser, const char *name, struct dag_node **node);
bool need_ordinary(struct parser *parser, const struct dag_node *node);
/* If the node's submit file is the name of one of these descriptions, it gets that. */
void resolve_description(struct dag_node *node, const struct strmap *descriptions);

/* node_settings.c */
void apply_shared_settings(struct parser *parser);
bool read_retry(struct line *line, struct dag_node *value);

/* dependencies.c */
void add_fans(struct parser *parser, struct splice *splice);
void report_cycle(struct parser *parser);
void release_splice(struct splice *splice);

/* Each reads the statement in hand, and fills the line's error if it fails. */
typedef bool statement_handler(struct parser *parser);
statement_handler define_node, define_description, define_splice;
statement_handler set_vars, set_retry, set_script, set_done, set_category, set_category_limit, set_priority,
    set_pre_skip, set_abort, set_tolerance, set_save_point;
statement_handler add_dependency, add_pin, connect_splices;
statement_handler set_dot_file, set_status_file, set_jobstate_log, reject_dag, set_config_file, set_job_attr,
    set_environment;

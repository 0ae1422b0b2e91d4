/* command.h: the tables of submit commands (commands.def) and of features (features.def). */
#pragma once

enum submit_type {
    SUBMIT_TYPE_RULE, /* read by a rule in rules/, if at all; the others are copied to their attribute */
    SUBMIT_TYPE_STRING,
    SUBMIT_TYPE_NAME, /* a string that may be written in double quotes */
    SUBMIT_TYPE_LIST,
    SUBMIT_TYPE_PATH, /* made absolute against initialdir */
    SUBMIT_TYPE_BOOL,
    SUBMIT_TYPE_BOOL_ON, /* true unless stated */
    SUBMIT_TYPE_INT,
    SUBMIT_TYPE_EXPR,
    SUBMIT_TYPE_SIGNAL,
};

/* A value that asks for nothing, such as "false" or "never", is neither warned of nor refused. */
enum submit_support {
    SUBMIT_WORKS,
    SUBMIT_NOT_NEEDED, /* accepted in silence */
    SUBMIT_WARNED,     /* missing, but the job does its work without it */
    SUBMIT_REFUSED,    /* missing */
};

enum submit_command_id {
#define SUBMIT_COMMAND(name, aliases, attribute, type, support, reason) CMD_##name,
#include "submit/commands.def"
#undef SUBMIT_COMMAND
    SUBMIT_COMMAND_COUNT
};

enum {
    SUBMIT_MOST_NAMES = 4 /* of one command */
};

struct submit_command {
    const char *name;
    const char *aliases;   /* between blanks; when several names are set, the earliest counts */
    const char *attribute; /* "" if none */
    enum submit_type type;
    enum submit_support support;
    const char *reason; /* why it is not needed, or what happens or can be done instead */
};

const struct submit_command *submit_command_get(enum submit_command_id id);

enum submit_feature_id {
#define SUBMIT_FEATURE(id, name, support, reason) FEATURE_##id,
#include "submit/features.def"
#undef SUBMIT_FEATURE
    SUBMIT_FEATURE_COUNT
};

struct submit_feature {
    const char *name;
    enum submit_support support;
    const char *reason;
};

const struct submit_feature *submit_feature_get(enum submit_feature_id id);

/* The command that has this name, case aside, or NULL. *rank is 0 for its own name, then counts its aliases.
 */
const struct submit_command *submit_command_find(const char *name, enum submit_command_id *id, int *rank);

/* The name of the command that this is most likely a mistake for, or NULL if none is near. */
const char *submit_command_nearest(const char *name);

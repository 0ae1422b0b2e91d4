/* knob.h: the table of knobs. Its rows are in knobs/, a file to each part of the system:
 *
 *     KNOB(NAME, TYPE, "default", "One sentence of help.")
 *     KNOB_FAMILY("PATTERN", TYPE, "One sentence of help.")
 *
 * A family stands for all the names that match its pattern, in which "*" is any text: "SLOT_TYPE_*" or
 * "*_LOG". It has no id and no default: read its members with config_lookup and config_names. Its row has
 * their values checked, and keeps them from being reported as not supported.
 */
#pragma once

enum knob_type {
    KNOB_TYPE_STRING,
    KNOB_TYPE_PATH,
    KNOB_TYPE_LIST,
    KNOB_TYPE_BOOL,
    KNOB_TYPE_INT,     /* not negative */
    KNOB_TYPE_SECONDS, /* not negative */
    KNOB_TYPE_BYTES,   /* takes a unit, as in "10 Mb" */
    KNOB_TYPE_REAL,
    KNOB_TYPE_EXPRESSION,
};

enum knob_id {
#define KNOB(name, type, fallback, help) KNOB_##name,
#define KNOB_FAMILY(pattern, type, help)
#include "config/knobs/all.def"
#undef KNOB_FAMILY
#undef KNOB
    KNOB_COUNT
};

struct knob {
    const char *name;
    enum knob_type type;
    const char *fallback; /* may use macros */
    const char *help;
};

const struct knob *knob_get(enum knob_id id);
/* The knob of exactly that name, case aside, or NULL. */
const struct knob *knob_find(const char *name);
/* The first family that the name belongs to, or NULL. Its "name" is the pattern. */
const struct knob *knob_find_family(const char *name);

enum knob_support {
    KNOB_SUPPORTED,
    KNOB_NOT_NEEDED,    /* HTCondor's, for machinery that we do without */
    KNOB_NOT_SUPPORTED, /* HTCondor's, and setting it there would change what users see */
    KNOB_UNKNOWN,       /* a site's own macro */
};

/* "name" has no subsystem prefix. */
enum knob_support knob_support_of(const char *name);

/* knob.h: the table of knobs. Its rows are in knobs/, a file to each part of the system:
 *
 *     KNOB(NAME, TYPE, "default", "One sentence of help.")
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
#include "config/knobs/all.def"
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

/* check.h: all that is wrong or doubtful in a configuration. "kuntur check" prints it, and daemons log it. */
#pragma once

#include "config/config.h"

enum severity {
    SEVERITY_NOTE,    /* harmless, or right if something outside this configuration is */
    SEVERITY_WARNING, /* it does not do what it seems to */
    SEVERITY_ERROR,   /* a daemon refuses to start */
    SEVERITY_COUNT,
};

struct finding {
    enum severity severity;
    const char *kind; /* a word for programs, such as "mistyped" */
    char *text;       /* whole, with the place */
    char *name;       /* of the setting at fault; NULL, like "source", if no one setting is */
    char *source;
    int line;
    char *suggestion; /* may be NULL */
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

void findings_release(struct findings *findings);
#define AUTO_FINDINGS __attribute__((cleanup(findings_release)))
/* For what no one setting is to blame for. */
void findings_add(struct findings *findings, enum severity severity, const char *kind, const char *text);
/* False, with the first of them, if any is an error. */
bool findings_allow_start(const struct findings *findings, struct error *err);

/* Appends what it finds, as the configuration's own subsystem sees it. Call it before reading values: a macro
 * that has been read counts as used. */
void config_check(const struct config *config, struct findings *findings);

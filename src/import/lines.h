/* lines.h: a file of HTCondor's, line by line, and the attributes in its lines. */
#pragma once

#include <stdio.h>

#include "classad/classad.h"
#include "import/findings.h"

DEFINE_CLEANUP(FILE *, fclose)

/* Fill in the first three, which are borrowed. */
struct lines {
    FILE *file;
    const char *name;
    struct findings *losses;

    char *text; /* of the last line, without white space at its end */
    size_t number, capacity;
    struct strmap parsed; /* expressions that were met lately, so that ads share them */
};

void lines_release(struct lines *lines);
#define AUTO_LINES __attribute__((cleanup(lines_release)))

/* False at the end. A last line that was never finished is none, and a NUL is read as '?'. */
bool lines_next(struct lines *lines);
/* Whether that was the end of the file, and not a failure to read. */
bool lines_check_end(const struct lines *lines, struct error *err);

/* A value that cannot be read becomes "error", and is a loss. "line" is for telling of it. */
void lines_set(struct lines *lines, size_t line, struct classad *ad, const char *name, const char *value);

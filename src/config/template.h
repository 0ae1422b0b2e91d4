/* template.h: the ready-made settings that "use CATEGORY : name(arguments)" brings in. */
#pragma once

#include "base/text.h"

struct template_row {
    const char *category, *name;
    const char *text; /* NULL if HTCondor has the template and we do not support it */
};

/* Case aside. A NULL name finds the category's first. */
const struct template_row *template_find(const char *category, const char *name);
/* Appends the names in the category, or the categories if it is NULL. */
void template_names(const char *category, struct strings *names);

/* Takes the next "name" or "name(arguments)" off a list, in place. *name is NULL at the end. */
bool template_take(char **list, char **name, char **arguments, struct error *err);

/* Appends the text with its arguments filled in: $(1) is the first, $(2+) the second and all after it, and
 * $(0) all. $(1:x) has a default, $(1?) is 1 if the first is given and else 0, and $(0#) is their number. */
bool template_fill(const char *text, const char *arguments, struct buffer *out, struct error *err);

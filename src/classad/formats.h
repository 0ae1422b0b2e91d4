/* formats.h: what print.c and reader.c need of each format. Private to this folder. */
#pragma once

#include "classad/reader.h"
#include "classad/unparse.h"

void json_print_members(const struct members *members, bool on_one_line, struct buffer *out);
void xml_print_members(const struct members *members, struct buffer *out);

struct ad_input {
    const char *cursor; /* in text that ends with a NUL; after a failure, at the fault */
    const char *end;
    struct error *err;
};

/* Both read one ad. They translate it to the new syntax, so that there is one way to build a tree. */
struct classad *json_read_ad(struct ad_input *input);
struct classad *xml_read_ad(struct ad_input *input);
/* Moves to the next ad, past what surrounds them. Returns false at the end. */
bool xml_find_ad(struct ad_input *input);

/* Appends the exact text of an expression in the new syntax, so that it cannot spill into what follows. */
bool translate_expr(const char *text, struct buffer *out, struct error *err);

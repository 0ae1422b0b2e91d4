/* request.h: the parts of the ad in which a client states a query or an order. */
#pragma once

#include "cedar/stream.h"
#include "classad/eval.h"

/* Appends the attribute's definition, if there is one, and returns all of the text. */
const char *request_expression(const struct classad *request, attr_id attr, struct buffer *out);

/* A projection is a string or a list. Where it has an expression for a name, what that reads is added. */
void request_add_projection(const struct classad *request, attr_id attr, struct attr_set *names);
/* As a query message has it. Appends, and returns all of the text. */
const char *request_projection_text(const struct attr_set *names, struct buffer *out);
/* A row may hold more than was asked for; the caller gets only that, and what it refers to. */
void request_put_row(struct cedar *stream, const struct classad *row, const struct attr_set *wanted);

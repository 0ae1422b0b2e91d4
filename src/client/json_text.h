/* json_text.h: a user's text as a JSON string, and JSON as a command's output. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *json_of_bytes(struct bytes text);
/* The same. NULL becomes null. */
json_t *json_of_text(const char *text);

/* On standard output, indented, and in ASCII so that it cannot drive a terminal. */
void json_show(const json_t *value);

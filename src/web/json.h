/* json.h: the members of an answer, from text and numbers that users control. */
#pragma once

#include <jansson.h>

#include "client/json_text.h"

/* To three decimals, and null if it is not finite. */
json_t *json_of_number(double number);

/* NULL and "" are left out. */
void put_text(json_t *object, const char *name, const char *text);
/* NAN is left out. */
void put_number(json_t *object, const char *name, double number);
void put_int(json_t *object, const char *name, int64_t number);
void put_bool(json_t *object, const char *name, bool truth);
/* These return the new member, borrowed. */
json_t *put_object(json_t *object, const char *name);
json_t *put_array(json_t *object, const char *name);
json_t *append_object(json_t *array);

/* On one line. */
void json_print(const json_t *value, struct buffer *out);

/* constant.h: numbers and truth values in a submit file, where "2 * 4" is as good as "8". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Both leave *value alone if the text is no such constant. */
bool constant_int(const char *text, int64_t *value);
bool constant_bool(const char *text, bool *value);

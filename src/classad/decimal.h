/* decimal.h: reals as decimal text, and back. Private to this folder.
 *
 * The results are exactly those of printf and strtod, which would be most of the cost of a listing. Everyday
 * magnitudes take a few integer operations instead.
 */
#pragma once

#include "base/buffer.h"

/* As "%.*G" and "%.15E". "count" is 16 or 17. */
void decimal_print_general(double real, int count, struct buffer *out);
void decimal_print_scientific(double real, struct buffer *out);

/* The text up to "end" must be a well-formed real. */
double decimal_read(const char *text, const char *end);

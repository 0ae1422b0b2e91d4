/* plain_text.h: small pieces of text as commands show them in columns. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Replaces control characters from "start" on, so that they can neither drive a terminal nor break a row. */
void text_scrub(struct buffer *text, size_t start);
/* The most bytes, up to "limit", that do not end inside a UTF-8 character. */
size_t text_cut_size(struct bytes text, size_t limit);
void blanks_print(size_t count, struct buffer *out);
/* "  1+02:03:04" and "11/14 19:38". */
void duration_print(int64_t seconds, struct buffer *out);
void date_print(int64_t seconds, struct buffer *out);

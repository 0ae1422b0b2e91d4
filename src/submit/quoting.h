/* quoting.h: arguments and environment as a submit file writes them. Around the syntaxes of base/words.h it
 * has a layer of its own: the quoted syntax stands in double quotes and doubles those inside, and the plain
 * one writes a double quote as \". */
#pragma once

#include "base/words.h"

static inline bool quoting_is_quoted(const char *text)
{
    return *text == '"';
}

/* Both take that layer off, and append to "out". The second also leaves one blank between words. */
bool quoting_unwrap(const char *text, struct buffer *out, struct error *err);
bool quoting_unescape(const char *text, struct buffer *out, struct error *err);

/* Appends, in the quoted syntax, what a text that is quoted wrongly most likely means. */
void quoting_correct(const char *text, struct buffer *out);

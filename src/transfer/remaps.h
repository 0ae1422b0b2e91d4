/* remaps.h: the syntax of TransferOutputRemaps, "name = new name; other = new other". */
#pragma once

#include "base/text.h"

/* Appends each name and then its new name. A backslash protects ';' and '='. As in HTCondor, a piece that
 * lacks either side says nothing. */
void remaps_parse(const char *text, struct strings *pairs);

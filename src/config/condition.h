/* condition.h: the tests of "if" and "elif". */
#pragma once

#include "config/macro.h"

/* After expansion: a truth value, a number, "defined NAME" or "version >= 9.0", with or without "!" before.
 */
bool condition_evaluate(struct macros *macros, const char *condition, bool *holds, struct error *err);

/* What follows "word" and the blanks after it, case aside, or NULL if the text does not start with that word.
 */
char *after_word(char *text, const char *word);

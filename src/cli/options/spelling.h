/* spelling.h: the ways in which one option may be typed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether "argument" is this option as HTCondor's tools allow it: one or two dashes, then at least
 * "shortest" letters of the name. */
bool option_is(const char *argument, const char *name, size_t shortest);
/* The same for options with modifiers, as in "-af:jh". Returns the modifiers, "" if none, NULL if it is not.
 */
const char *option_modifiers(const char *argument, const char *name, size_t shortest);
/* What follows the '=' of "--name=VALUE", or NULL for any other argument. */
char *option_joined_value(char *argument);

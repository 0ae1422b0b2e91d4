/* command.h: what a subcommand is, and what all of them share. commands/NAME.c defines command_NAME. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct command {
    const char *name;          /* after "kuntur" */
    const char *htcondor_name; /* the link that runs it too, or NULL */
    const char *summary;       /* one line for "kuntur help" */
    /* argv[0] is the name as the user typed it: "condor_q" or "kuntur q". Returns the exit status. */
    int (*run)(int argc, char **argv);
};

#define COMMAND(name) extern const struct command command_##name;
#include "cli/commands.def"
#undef COMMAND

/* Whether "argument" is this option as HTCondor's tools allow it: one or two dashes, then at least
 * "shortest" letters of the name. */
bool option_is(const char *argument, const char *name, size_t shortest);
/* The same for options with modifiers, as in "-af:jh". Returns the modifiers, "" if none, NULL if it is not.
 */
const char *option_modifiers(const char *argument, const char *name, size_t shortest);
/* What follows the '=' of "--name=VALUE", or NULL for any other argument. */
char *option_joined_value(char *argument);

/* Standard output is a terminal, and NO_COLOR is not set. */
bool output_takes_colour(void);

/* Prints the error on standard error, and returns the exit status 1. */
int command_fail(const struct error *err);
/* Replaces this process by the program words[0], which lies beside ours. "words" ends with NULL. Returns only
 * on failure. */
bool command_become(const char *words[], struct error *err);

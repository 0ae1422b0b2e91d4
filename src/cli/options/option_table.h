/* option_table.h: a command line read by a table of options, which also gives -help. */
#pragma once

#include "base/text.h"

/* Every command shares these. Its own ids start at OPTION_FIRST_OWN. */
enum {
    OPTION_UNSUPPORTED, /* HTCondor has it: refused */
    OPTION_IGNORED,     /* the same, but going without is harmless: a warning */
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_OPERAND, /* an argument with no dash; a row with this id admits negative numbers too */
    OPTION_FIRST_OWN,
};

struct option_row {
    const char *name; /* NULL ends a table */
    int shortest;     /* abbreviation, in letters */
    int id;
    /* As -help shows it, and as it is read: "[:...]" first if it takes modifiers, then a word for each
     * argument. A final "..." takes all that follow, up to the next dash. */
    const char *syntax;
    const char *help; /* NULL keeps it out of -help */
};

/* A row for an option of HTCondor's that we lack. */
#define OPTION_LACKED(option, letters)                                    \
    {                                                                     \
        .name = (option), .shortest = (letters), .id = OPTION_UNSUPPORTED \
    }

struct option_use {
    int id;
    const char *typed;
    const char *modifiers; /* "" if none */
    char **arguments;
    int argument_count;
};

struct option_parser {
    const char *usage; /* what follows the command's name */
    /* The first row that fits wins. The second table may be NULL. */
    const struct option_row *tables[2];
    bool (*apply)(void *context, const struct option_use *use, struct error *err);
};

/* -help and -version print their answer, and end the process. */
bool options_parse(const struct option_parser *parser, int argc, char **argv, void *context,
                   struct error *err);
/* The same for options that may be typed in any letter case. The rows have them in lower case. */
bool options_parse_nocase(const struct option_parser *parser, int argc, char **argv, void *context,
                          struct error *err);

/* The option's argument as a whole number. */
bool option_number(const struct option_use *use, int64_t least, int64_t *number, struct error *err);

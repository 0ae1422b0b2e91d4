/* statement.h: reads the statements of the macro language into a table:
 *
 *     NAME = value        NAME @=tag ... @tag        if, elif, else, endif
 *     include : file      use CATEGORY : template    error : text      warning : text
 *
 * A dialect adds statements of its own, as submit files add "queue".
 */
#pragma once

#include "config/source.h"

enum {
    STATEMENT_MAX_NESTING = 20
}; /* of includes and templates */

struct statement_reader {
    struct macros *macros;
    /* Collects "warning :" statements and the like, each with its place. May be NULL. */
    struct strings *warnings;
    /* Collects the name of each file or command included. May be NULL. */
    struct strings *included;

    /* "+Attr = value" sets MY.Attr, and "-Attr" empties it. */
    bool plus_sets_attribute;
    /* Handles a statement that is none of the above and not in a false branch, or refuses it. It may change
     * the statement in place, and may read on from "source". The reader puts the statement's place before the
     * error. NULL refuses them all. */
    bool (*other)(void *context, char *statement, struct source *source, struct error *err);
    /* A statement that starts with this word is for "other" even if it holds "=", and when it ends in "(" in
     * a false branch, the lines up to ")" are skipped with it. May be NULL. */
    const char *keyword;
    /* The text of "use CATEGORY : name", or NULL if there is none. It must outlive the call to read. If the
     * hook is NULL, the configuration's own templates are used. */
    const char *(*template)(void *context, const char *category, const char *name);
    void *context;
};

/* Reads to the end. An error starts with "FILE, line N: ". */
bool statements_read(const struct statement_reader *reader, struct source *source, struct error *err);

/* macro.h: the table of the macro language that configuration and submit files share, and its expansion.
 *
 * Names ignore case. A value is stored as written and expanded when it is used; only a reference to the name
 * being set is replaced at once. "$$(...)" is left alone. A table belongs to one thread.
 */
#pragma once

#include "base/text.h"

enum {
    MACRO_MAX_DEPTH = 200,              /* of macros within macros */
    MACRO_MAX_BYTES = 16 * 1024 * 1024, /* of one value, as stored or as expanded */
    MACRO_MAX_REFERENCES = 1000 * 1000, /* followed in one expansion */
};

struct macro_origin {
    const char *source; /* a file's name, or words such as "<Environment>" */
    int line;           /* 0 if the source has no lines */
};

/* "FILE, line N", or the source alone. The caller owns the result. */
char *macro_origin_text(struct macro_origin origin) NEVER_NULL;

/* It keeps its address for the life of its table, also when it is set again. */
struct macro {
    const char *name;  /* as first spelled */
    const char *value; /* unexpanded; "" rather than NULL */
    struct macro_origin origin;
    size_t order; /* greater for one that was set later */
    bool used;    /* it has been expanded, or its owner has said so */
    bool live;    /* see macros_define_live */
};

/* Letters, digits, "_", "." and "/". */
bool macro_name_is_valid(const char *name);

struct classad;
struct macros;

struct macro_scope {
    /* LOCAL_NAME.X comes before SUBSYSTEM.X, and that before X. Either may be NULL. They are copied. */
    const char *local_name, *subsystem;
    const char *second_subsystem; /* after the first, for a daemon with two roles; may be NULL */
    /* The unexpanded value of a name that is not in the table, or NULL. It must outlive the table. */
    const char *(*fallback)(void *context, const char *name);
    void *context;
    /* What a name that is first set in terms of itself builds on, if not its fallback. May be NULL. */
    const char *(*foundation)(const char *name);
    const struct classad *ad;  /* in which $INT() and the like evaluate; may be NULL */
    bool no_working_directory; /* $Ff leaves a relative path as it is */
    const char *directory;     /* for $Ff, if not the working one; it must outlive the table */
    bool is_sealed;            /* the text is someone else's: $ENV() and "include" are refused */
};

/* "scope" may be NULL. */
struct macros *macros_new(const struct macro_scope *scope);
void macros_free(struct macros *macros);
DEFINE_CLEANUP(struct macros *, macros_free)

/* Copies its arguments. "$(NAME)" in the value stands for what the name meant until now, and so does NAME in
 * a function such as $INT(NAME), which is then called at once. */
bool macros_set(struct macros *macros, const char *name, const char *value, struct macro_origin origin,
                struct error *err);

/* A variable that changes from job to job, such as Process or Item; it starts empty. The caller changes it by
 * storing in "value" a pointer that the table only borrows. Setting the name makes it ordinary again. */
struct macro *macros_define_live(struct macros *macros, const char *name);

/* The entry that the name means in the scope, or NULL. The fallback is not asked, and nothing is marked. */
struct macro *macros_find(const struct macros *macros, const char *name);
/* The unexpanded value, from the table or else the fallback; NULL if neither has it. */
const char *macros_raw(const struct macros *macros, const char *name);
/* The name without a prefix of the scope, if it has one. */
const char *macros_without_prefix(const struct macros *macros, const char *name);
/* Each entry in the order in which the names were first set; NULL at the end. Start with *at = 0. */
struct macro *macros_next(const struct macros *macros, size_t *at);

/* All three append to "out". Unless "varies" is NULL, *varies is set (and never cleared) when the result drew
 * on a live variable, a random number or the clock: otherwise it holds until a name is next set. An error
 * names the macro at fault and where it was set. */
bool macros_expand(struct macros *macros, const char *text, struct buffer *out, bool *varies,
                   struct error *err);
/* The value of a name; nothing if it is not set. */
bool macros_expand_name(struct macros *macros, const char *name, struct buffer *out, bool *varies,
                        struct error *err);
/* The same without the look-up. */
bool macros_expand_macro(struct macros *macros, struct macro *macro, struct buffer *out, bool *varies,
                         struct error *err);

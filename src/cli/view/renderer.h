/* renderer.h: the named ways to show a value, as PRINTAS chooses them. */
#pragma once

#include "classad/eval.h"

struct renderer {
    const char *name;
    const char *expr;   /* what is evaluated; "@" stands for the column's own expression */
    const char *format; /* NULL shows the result as it is */
    /* Turns the result into text, or returns false if there is nothing to show. May be NULL. */
    bool (*print)(struct value value, const struct classad *ad, struct buffer *out);
    const char *reads; /* the attributes that "print" looks up in the ad */
    bool unmeasured;   /* HTCondor does not widen the heading for it */
};

const struct renderer *renderer_find(const char *name);
/* The renderer's expression around the column's. The caller owns the result. */
char *renderer_expression(const struct renderer *renderer, const char *own) NEVER_NULL;

/* The letters that abbreviate a slot's state and its activity; a blank for an unknown one. */
char slot_state_letter(const char *state);
char slot_activity_letter(const char *activity);

/* "x64/Debian12" */
#define PLATFORM_EXPR                                                                               \
    "strcat(Arch =?= \"X86_64\" ? \"x64\" : (Arch =?= \"X86\" ? \"x86\" : (Arch ?: \"\")), \"/\", " \
    "OpSys =?= \"WINDOWS\" ? OpSysShortName : OpSysAndVer)"

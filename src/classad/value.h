/* value.h: making values. Private to this folder. */
#pragma once

#include "classad/tree.h"

/* An ad as an expression in it sees the world. */
struct scope {
    const struct classad *ad;
    const struct scope *outer;    /* the ad in which this one is written */
    const struct scope *target;   /* the other side of the match */
    const struct scope *fallback; /* where plain names are sought last */
};

/* Items are evaluated only when they are used, in the scope in which the list was written. */
struct value_list {
    const struct node *items;
    size_t count;
    const struct scope *scope;
};

#define UNDEFINED_VALUE ((struct value){.type = VALUE_UNDEFINED})
#define ERROR_VALUE ((struct value){.type = VALUE_ERROR})

static inline struct value bool_value(bool boolean)
{
    /* Built in a register, where storing one byte of the union would go through memory. */
    int64_t bits = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? (int64_t)boolean << 56 : boolean;
    return (struct value){.type = VALUE_BOOL, .integer = bits};
}

static inline struct value int_value(int64_t integer)
{
    return (struct value){.type = VALUE_INT, .integer = integer};
}

static inline struct value real_value(double real)
{
    return (struct value){.type = VALUE_REAL, .real = real};
}

static inline struct value string_value(const char *string)
{
    return (struct value){.type = VALUE_STRING, .string = string};
}

static inline struct value ad_value(const struct scope *scope)
{
    return scope ? (struct value){.type = VALUE_AD, .scope = scope} : UNDEFINED_VALUE;
}

static inline bool value_is_number(struct value value)
{
    return value.type >= VALUE_BOOL && value.type <= VALUE_REAL;
}

/* As a condition: a boolean, undefined or error. */
static inline struct value value_truth(struct value value)
{
    if (value.type <= VALUE_BOOL)
        return value;
    return value_is_number(value) ? bool_value(value_to_bool(value, false)) : ERROR_VALUE;
}

/* HTCondor drops a relative time's fraction when it converts or shows the value, though not in arithmetic. */
static inline struct value without_fraction_of_time(struct value value)
{
    if (value.type == VALUE_RELTIME)
        value.real = (double)(int64_t)value.real;
    return value;
}

/* What does not fit becomes the lowest integer, as in HTCondor on x86. */
static inline int64_t int_of_real(double real)
{
    return real >= -0x1p63 && real < 0x1p63 ? (int64_t)real : INT64_MIN;
}

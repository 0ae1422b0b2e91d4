/* definition.h: the inside of an ad. Private to this folder.
 *
 * Definitions lie in the order in which they were first set, and are never removed: a deletion is a
 * definition too. All but the smallest tables are followed by the heads of hash chains.
 */
#pragma once

#include "classad/value.h"

/* Any other type is the enum value_type of a constant. */
enum {
    DEFINED_EXPR = VALUE_RELTIME + 1,
    DEFINED_DELETED,
};

struct shared_string {
    atomic_uint references;
    uint32_t length;
    char text[];
};

struct definition {
    attr_id attr;
    uint32_t type : 8;
    uint32_t next : 24; /* in its hash chain, counting from 1 */
    union {
        int64_t bits;
        struct shared_string *string;
        struct expr *expr;
    };
};

struct definitions {
    uint32_t capacity;
    uint32_t chains; /* a power of two, or 0 */
    struct definition items[];
};

struct classad {
    atomic_uint references;
    uint32_t count;
    struct classad *parent;
    struct definitions *table;
};

static inline uint32_t *definitions_chain(const struct definitions *table, uint32_t key)
{
    return (uint32_t *)(table->items + table->capacity) + (key & (table->chains - 1));
}

/* May be a deletion. */
static inline struct definition *classad_find_own(const struct classad *ad, attr_id attr)
{
    struct definitions *table = ad->table;
    uint32_t key = attr_key(attr);
    if (table && table->chains) {
        for (uint32_t at = *definitions_chain(table, key); at; at = table->items[at - 1].next)
            if (attr_key(table->items[at - 1].attr) == key)
                return &table->items[at - 1];
    } else if (table) {
        for (uint32_t i = 0; i < ad->count; i++)
            if (attr_key(table->items[i].attr) == key)
                return &table->items[i];
    }
    return NULL;
}

/* The visible definition. "ad" may be NULL. */
static inline const struct definition *classad_find(const struct classad *ad, attr_id attr)
{
    for (; ad; ad = ad->parent) {
        const struct definition *found = classad_find_own(ad, attr);
        if (found)
            return found->type == DEFINED_DELETED ? NULL : found;
    }
    return NULL;
}

/* Like classad_next. */
const struct definition *classad_next_definition(const struct classad *ad, size_t *at);
/* The same, but only those in "only", unless that is NULL. *name is spelled as in the set. */
const struct definition *classad_next_selected(const struct classad *ad, const struct attr_set *only,
                                               size_t *at, attr_id *name);

/* Only for a type below DEFINED_EXPR. */
static inline struct value definition_value(const struct definition *definition)
{
    if (definition->type == VALUE_STRING)
        return string_value(definition->string->text);
    return (struct value){.type = definition->type, .integer = definition->bits};
}

static inline struct node definition_node(const struct definition *definition)
{
    return definition->type == DEFINED_EXPR ? definition->expr->nodes[0]
                                            : node_of_value(definition_value(definition));
}

struct definition definition_of_string(attr_id attr, struct bytes text);
/* Any constant but a list, an ad or a time. */
struct definition definition_of_value(attr_id attr, struct value value);

/* In value. "b" may be NULL. */
bool definitions_are_same(const struct definition *a, const struct definition *b);

void classad_reserve(struct classad *ad, size_t capacity);
/* Takes over the definition's reference to its string or expression. */
void classad_define(struct classad *ad, struct definition definition);

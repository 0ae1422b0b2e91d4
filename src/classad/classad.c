/* Ads: storing, sharing and comparing definitions. */
#include "classad/classad.h"

#include "classad/definition.h"

enum {
    FIRST_CAPACITY = 3,
    MOST_SCANNED = 8,
    MOST_COMPACT = 32, /* up to here an ad may be one job of a million, so memory comes before speed */
    COMPACT_CHAINS = 16,
    COMPACT_STEP = 4,
};

struct classad *classad_new(struct classad *parent)
{
    struct classad *ad = xmalloc(sizeof *ad);
    *ad = (struct classad){.references = 1, .parent = classad_ref(parent)};
    return ad;
}

struct classad *classad_ref(struct classad *ad)
{
    if (ad)
        atomic_fetch_add_explicit(&ad->references, 1, memory_order_relaxed);
    return ad;
}

static struct definition share(const struct definition *definition)
{
    if (definition->type == VALUE_STRING)
        atomic_fetch_add_explicit(&definition->string->references, 1, memory_order_relaxed);
    else if (definition->type == DEFINED_EXPR)
        expr_ref(definition->expr);
    return *definition;
}

static inline void release(const struct definition *definition)
{
    if (definition->type == VALUE_STRING && drop_reference(&definition->string->references))
        free(definition->string);
    else if (definition->type == DEFINED_EXPR)
        expr_unref(definition->expr);
}

void classad_unref(struct classad *ad)
{
    while (ad && drop_reference(&ad->references)) {
        struct classad *parent = ad->parent;
        for (uint32_t i = 0; i < ad->count; i++)
            release(&ad->table->items[i]);
        free(ad->table);
        free(ad);
        ad = parent;
    }
}

struct classad *classad_parent(const struct classad *ad)
{
    return ad->parent;
}

void classad_set_parent(struct classad *ad, struct classad *parent)
{
    struct classad *old = ad->parent;
    ad->parent = classad_ref(parent);
    classad_unref(old);
}

static void link_item(struct definitions *table, uint32_t index)
{
    if (!table->chains)
        return;
    uint32_t *head = definitions_chain(table, attr_key(table->items[index].attr));
    table->items[index].next = *head & 0xffffff;
    *head = index + 1;
}

void classad_reserve(struct classad *ad, size_t capacity)
{
    if (capacity <= (ad->table ? ad->table->capacity : 0))
        return;
    uint32_t chains = capacity > MOST_SCANNED ? COMPACT_CHAINS : 0;
    while (capacity > MOST_COMPACT && chains < capacity)
        chains *= 2;
    size_t heads_size = chains * sizeof(uint32_t);
    struct definitions *table =
        xreallocarray(ad->table, 1, sizeof *table + capacity * sizeof table->items[0] + heads_size);
    table->capacity = (uint32_t)capacity;
    table->chains = chains;
    memset(table->items + capacity, 0, heads_size);
    for (uint32_t i = 0; i < ad->count; i++)
        link_item(table, i);
    ad->table = table;
}

static void append(struct classad *ad, struct definition definition)
{
    if (!ad->table)
        classad_reserve(ad, FIRST_CAPACITY);
    else if (ad->count == ad->table->capacity)
        classad_reserve(ad, ad->count + (ad->count < MOST_COMPACT ? COMPACT_STEP : ad->count / 2));
    ad->table->items[ad->count] = definition;
    link_item(ad->table, ad->count++);
}

void classad_define(struct classad *ad, struct definition definition)
{
    struct definition *old = classad_find_own(ad, definition.attr);
    if (old) {
        release(old);
        if (old->type == DEFINED_DELETED)
            old->attr = definition.attr;
        old->type = definition.type;
        old->bits = definition.bits;
    } else if (definition.attr) {
        append(ad, definition);
    } else {
        release(&definition);
    }
}

struct definition definition_of_string(attr_id attr, struct bytes text)
{
    struct shared_string *string = xmalloc(sizeof *string + text.size + 1);
    atomic_init(&string->references, 1);
    string->length = (uint32_t)text.size;
    memcpy(string->text, text.data, text.size);
    string->text[text.size] = '\0';
    return (struct definition){.attr = attr, .type = VALUE_STRING, .string = string};
}

struct definition definition_of_value(attr_id attr, struct value value)
{
    if (value.type == VALUE_STRING)
        return definition_of_string(attr, bytes_of_text(value.string));
    return (struct definition){.attr = attr, .type = (uint8_t)value.type, .bits = value.integer};
}

void classad_set_bool(struct classad *ad, attr_id attr, bool value)
{
    classad_define(ad, definition_of_value(attr, bool_value(value)));
}

void classad_set_int(struct classad *ad, attr_id attr, int64_t value)
{
    classad_define(ad, definition_of_value(attr, int_value(value)));
}

void classad_set_real(struct classad *ad, attr_id attr, double value)
{
    classad_define(ad, definition_of_value(attr, real_value(value)));
}

void classad_set_string(struct classad *ad, attr_id attr, const char *value)
{
    classad_define(ad, definition_of_value(attr, string_value(value)));
}

void classad_set_expr(struct classad *ad, attr_id attr, struct expr *expr)
{
    const struct node *root = expr->nodes;
    if (node_is_constant(root) && !root->parentheses)
        classad_define(ad, definition_of_value(attr, node_value(root)));
    else
        classad_define(ad, (struct definition){.attr = attr, .type = DEFINED_EXPR, .expr = expr_ref(expr)});
}

bool classad_delete(struct classad *ad, attr_id attr)
{
    bool was_visible = classad_has(ad, attr);
    if (was_visible || !ad->parent)
        classad_define(ad, (struct definition){.attr = attr, .type = DEFINED_DELETED});
    return was_visible;
}

void classad_inherit(struct classad *ad, attr_id attr)
{
    struct definition *own = classad_find_own(ad, attr);
    if (!own)
        return;
    struct definitions *table = ad->table;
    release(own);
    *own = table->items[--ad->count];
    memset(table->items + table->capacity, 0, table->chains * sizeof(uint32_t));
    for (uint32_t i = 0; i < ad->count; i++)
        link_item(table, i);
}

bool classad_copy_attr(struct classad *ad, attr_id attr, const struct classad *from, attr_id from_attr)
{
    const struct definition *found = classad_find(from, from_attr);
    if (!found)
        return false;
    struct definition copy = share(found);
    copy.attr = attr;
    classad_define(ad, copy);
    return true;
}

void classad_update(struct classad *ad, const struct classad *changes)
{
    size_t count = classad_own_count(changes);
    classad_reserve(ad, count);
    for (size_t i = 0; i < count; i++) {
        const struct definition *change = &changes->table->items[i];
        if (change->type == DEFINED_DELETED)
            classad_delete(ad, change->attr);
        else
            classad_define(ad, share(change));
    }
}

struct classad *classad_flat_copy(const struct classad *ad)
{
    size_t most = 0;
    for (const struct classad *level = ad; level; level = level->parent)
        most += level->count;
    struct classad *copy = classad_new(NULL);
    classad_reserve(copy, most);
    const struct definition *definition = NULL;
    for (size_t at = 0; (definition = classad_next_definition(ad, &at));)
        append(copy, share(definition));
    return copy;
}

bool definitions_are_same(const struct definition *a, const struct definition *b)
{
    if (!b || a->type != b->type)
        return false;
    if (a->bits == b->bits)
        return true;
    if (a->type == VALUE_STRING)
        return strcmp(a->string->text, b->string->text) == 0;
    return a->type == DEFINED_EXPR && strcmp(expr_exact_text(a->expr), expr_exact_text(b->expr)) == 0;
}

struct classad *classad_difference(const struct classad *ad, struct classad *base)
{
    struct classad *difference = classad_new(base);
    const struct definition *definition = NULL;
    for (size_t at = 0; (definition = classad_next_definition(ad, &at));)
        if (!definitions_are_same(definition, classad_find(base, definition->attr)))
            append(difference, share(definition));
    for (size_t at = 0; (definition = classad_next_definition(base, &at));)
        if (!classad_has(ad, definition->attr))
            append(difference, (struct definition){.attr = definition->attr, .type = DEFINED_DELETED});
    return difference;
}

bool classad_has(const struct classad *ad, attr_id attr)
{
    return classad_find(ad, attr) != NULL;
}

bool classad_overrides(const struct classad *ad, attr_id attr)
{
    return classad_find_own(ad, attr) != NULL;
}

size_t classad_own_count(const struct classad *ad)
{
    return ad ? ad->count : 0;
}

bool classad_is_literal(const struct classad *ad, attr_id attr)
{
    const struct definition *found = classad_find(ad, attr);
    return found && (found->type != DEFINED_EXPR || node_is_constant(found->expr->nodes));
}

static bool is_hidden(const struct classad *ad, const struct classad *owner, attr_id attr)
{
    for (; ad != owner; ad = ad->parent)
        if (classad_find_own(ad, attr))
            return true;
    return false;
}

const struct definition *classad_next_definition(const struct classad *ad, size_t *at)
{
    size_t index = *at;
    for (const struct classad *owner = ad; owner; index -= owner->count, owner = owner->parent) {
        while (index < owner->count) {
            const struct definition *definition = &owner->table->items[index++];
            ++*at;
            if (definition->type != DEFINED_DELETED && !is_hidden(ad, owner, definition->attr))
                return definition;
        }
    }
    return NULL;
}

const struct definition *classad_next_selected(const struct classad *ad, const struct attr_set *only,
                                               size_t *at, attr_id *name)
{
    const struct definition *definition = only ? NULL : classad_next_definition(ad, at);
    if (definition)
        *name = definition->attr;
    while (only && !definition && *at < only->count) {
        *name = only->items[(*at)++];
        definition = classad_find(ad, *name);
    }
    return definition;
}

attr_id classad_next(const struct classad *ad, size_t *at)
{
    const struct definition *definition = classad_next_definition(ad, at);
    return definition ? definition->attr : 0;
}

attr_id classad_next_own(const struct classad *ad, size_t *at)
{
    return *at < classad_own_count(ad) ? ad->table->items[(*at)++].attr : 0;
}

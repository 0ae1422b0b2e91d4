/* The table of macros, and the replacement of a name within its own new value. */
#include "config/macro.h"

#include <ctype.h>

#include "base/map.h"
#include "config/expansion.h"

struct entry {
    struct macro macro;
    char *name;
    struct buffer value;
};

struct macros {
    struct strmap by_name;
    VEC(struct entry *) entries;
    struct macro_scope scope;
    struct strings prefixes; /* of the scope, each with its dot, the strongest first */
    bool has_prefixed;       /* some name has one of them */
    struct strings sources;
    size_t settings_made;
    struct evaluator *evaluator;
};

char *macro_origin_text(struct macro_origin origin)
{
    return origin.line ? xasprintf("%s, line %d", origin.source, origin.line) : xstrdup(origin.source);
}

bool macro_name_is_valid(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_' || *at == '.' || *at == '/')
        at++;
    return at != name && !*at;
}

struct macros *macros_new(const struct macro_scope *scope)
{
    struct macros *macros = NEW(struct macros);
    macros->by_name.ignore_case = true;
    if (!scope)
        return macros;
    if (scope->subsystem && scope->local_name)
        VEC_PUSH(&macros->prefixes, xasprintf("%s.%s.", scope->subsystem, scope->local_name));
    if (scope->local_name)
        VEC_PUSH(&macros->prefixes, xasprintf("%s.", scope->local_name));
    if (scope->subsystem)
        VEC_PUSH(&macros->prefixes, xasprintf("%s.", scope->subsystem));
    if (scope->second_subsystem)
        VEC_PUSH(&macros->prefixes, xasprintf("%s.", scope->second_subsystem));
    macros->scope = *scope;
    macros->scope.local_name = macros->scope.subsystem = macros->scope.second_subsystem = NULL;
    return macros;
}

void macros_free(struct macros *macros)
{
    if (!macros)
        return;
    VEC_FOREACH (entry, &macros->entries) {
        free((*entry)->name);
        buffer_release(&(*entry)->value);
        free(*entry);
    }
    VEC_RELEASE(&macros->entries);
    strmap_release(&macros->by_name);
    strings_release(&macros->prefixes);
    strings_release(&macros->sources);
    evaluator_free(macros->evaluator);
    free(macros);
}

const struct macro_scope *macros_scope(const struct macros *macros)
{
    return &macros->scope;
}

struct evaluator *macros_evaluator(struct macros *macros)
{
    if (!macros->evaluator)
        macros->evaluator = evaluator_new();
    return macros->evaluator;
}

struct macro *macros_find(const struct macros *macros, const char *name)
{
    struct entry *entry = NULL;
    for (size_t i = 0; macros->has_prefixed && !entry && i < macros->prefixes.count; i++) {
        AUTO_FREE char *prefixed = xasprintf("%s%s", macros->prefixes.items[i], name);
        entry = strmap_get(&macros->by_name, prefixed);
    }
    if (!entry)
        entry = strmap_get(&macros->by_name, name);
    return entry ? &entry->macro : NULL;
}

const char *macros_raw(const struct macros *macros, const char *name)
{
    const struct macro *macro = macros_find(macros, name);
    if (macro)
        return macro->value;
    return macros->scope.fallback ? macros->scope.fallback(macros->scope.context, name) : NULL;
}

struct macro *macros_next(const struct macros *macros, size_t *at)
{
    return *at < macros->entries.count ? &macros->entries.items[(*at)++]->macro : NULL;
}

const char *macros_without_prefix(const struct macros *macros, const char *name)
{
    VEC_FOREACH (prefix, &macros->prefixes) {
        const char *rest = text_after_nocase(name, *prefix);
        if (rest)
            return rest;
    }
    return name;
}

static struct entry *entry_named(struct macros *macros, const char *name, struct macro_origin origin)
{
    struct entry *entry = strmap_get(&macros->by_name, name);
    if (!entry) {
        entry = NEW(struct entry);
        entry->macro.name = entry->name = xstrdup(name);
        strmap_put(&macros->by_name, name, entry);
        VEC_PUSH(&macros->entries, entry);
        macros->has_prefixed |= macros_without_prefix(macros, name) != name;
    }
    struct strings *sources = &macros->sources;
    if (!sources->count || !text_equal(sources->items[sources->count - 1], origin.source))
        strings_add(sources, origin.source);
    entry->macro.origin = (struct macro_origin){sources->items[sources->count - 1], origin.line};
    entry->macro.order = ++macros->settings_made;
    return entry;
}

struct macro *macros_define_live(struct macros *macros, const char *name)
{
    struct entry *entry = entry_named(macros, name, (struct macro_origin){"<Live>", 0});
    entry->macro.value = "";
    entry->macro.live = true;
    return &entry->macro;
}

/* The setting of one name. */
struct assignment {
    struct macros *macros;
    const char *name, *bare_name;
    struct error *err;
};

static bool too_long(const struct assignment *assignment)
{
    return error_set(assignment->err, ERROR_LIMIT,
                     "the value of %s is too long: the limit is %d bytes, references to itself included",
                     assignment->name, MACRO_MAX_BYTES);
}

/* The spelling of the name being set that the reference uses, or NULL. */
static const char *name_referred_to(const struct assignment *assignment, struct macro_reference reference)
{
    if (reference.function.size &&
        (text_after(reference.function.data, "ENV") || text_after(reference.function.data, "RANDOM_CHOICE")))
        return NULL;
    const char *names[] = {assignment->name, assignment->bare_name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *rest = text_after_nocase(reference.body.data, names[i]);
        if (rest && (*rest == ')' || *rest == (reference.function.size ? ',' : ':')))
            return names[i];
    }
    return NULL;
}

static bool add_resolved(struct assignment *assignment, struct bytes text, struct buffer *out);

static bool add_former_value(struct assignment *assignment, const char *name,
                             struct macro_reference reference, struct buffer *out)
{
    if (reference.function.size) {
        const char *start = reference.function.data - 1;
        AUTO_FREE char *call = xstrndup(start, (size_t)(reference.end - start));
        return macros_expand(assignment->macros, call, out, NULL, assignment->err);
    }
    const struct macros *macros = assignment->macros;
    const char *former =
        macros->scope.foundation && !macros_find(macros, name) ? macros->scope.foundation(name) : NULL;
    former = former ?: macros_raw(macros, name);
    size_t skipped = strlen(name) + 1;
    if (former && *former)
        buffer_add_text(out, former);
    else if (reference.body.size > skipped)
        return add_resolved(
            assignment, (struct bytes){reference.body.data + skipped, reference.body.size - skipped}, out);
    return true;
}

static bool add_resolved(struct assignment *assignment, struct bytes text, struct buffer *out)
{
    const char *at = text.data, *end = text.data + text.size;
    for (const char *dollar; (dollar = memchr(at, '$', (size_t)(end - at)));) {
        struct macro_reference reference;
        if (!macro_reference_parse((struct bytes){dollar, (size_t)(end - dollar)}, &reference,
                                   assignment->err))
            return false;
        const char *name = reference.end ? name_referred_to(assignment, reference) : NULL;
        const char *kept_to = name ? dollar : dollar + 1 + (dollar + 1 < end && dollar[1] == '$');
        buffer_add(out, at, (size_t)(kept_to - at));
        at = name ? reference.end : kept_to;
        if (name && !add_former_value(assignment, name, reference, out))
            return false;
        if (out->size > MACRO_MAX_BYTES)
            return too_long(assignment);
    }
    buffer_add(out, at, (size_t)(end - at));
    return true;
}

/* What "$(NAME)more" adds to the entry's own value, or NULL. Appending it keeps long lists linear. */
static const char *addition_to(const struct macros *macros, const char *name, const char *value)
{
    const struct entry *entry = strmap_get(&macros->by_name, name);
    if (!entry || entry->macro.live || macros_find(macros, name) != &entry->macro)
        return NULL;
    const char *rest = text_after(value, "$(");
    rest = rest ? text_after_nocase(rest, name) : NULL;
    return rest ? text_after(rest, ")") : NULL;
}

bool macros_set(struct macros *macros, const char *name, const char *value, struct macro_origin origin,
                struct error *err)
{
    struct assignment assignment = {macros, name, macros_without_prefix(macros, name), err};
    const char *addition = addition_to(macros, name, value);
    const char *text = addition ? addition : value;
    AUTO_BUFFER struct buffer resolved = {0};
    if (!add_resolved(&assignment, bytes_of_text(text), &resolved))
        return false;
    const struct entry *former = strmap_get(&macros->by_name, name);
    if (resolved.size + (addition ? former->value.size : 0) > MACRO_MAX_BYTES)
        return too_long(&assignment);

    struct entry *entry = entry_named(macros, name, origin);
    if (!addition)
        buffer_truncate(&entry->value, 0);
    buffer_add(&entry->value, resolved.data, resolved.size);
    entry->macro.value = entry->value.data;
    entry->macro.live = false;
    return true;
}

/* The expansion of macros, within limits of depth, size and work. */
#include <ctype.h>
#include <stdio.h>

#include "config/expansion.h"

enum {
    MAX_BYTES_READ = 8 * MACRO_MAX_BYTES
};

static bool blame_frame(const struct expansion_frame *frame, struct error *err)
{
    if (!frame)
        return false;
    AUTO_FREE char *origin = frame->macro ? macro_origin_text(frame->macro->origin) : xstrdup("its default");
    return error_prefix(err, "cannot expand %s (%s)", frame->name, origin);
}

bool expansion_fail(struct expansion *expansion, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_set(expansion->err, ERROR_INVALID, "%s", "");
    (void)vsnprintf(expansion->err->text, sizeof expansion->err->text, format, args);
    va_end(args);
    return blame_frame(expansion->frame, expansion->err);
}

/* The names from "outermost" in to "frame", with arrows between. */
static void add_chain(const struct expansion_frame *frame, const struct expansion_frame *outermost,
                      struct buffer *out)
{
    if (frame != outermost) {
        add_chain(frame->outer, outermost, out);
        buffer_add_text(out, " -> ");
    }
    buffer_add_text(out, frame->name);
}

/* A cycle always runs into some limit, so this is the only place that looks for one. */
static bool fail_at_limit(struct expansion *expansion, const char *problem, int limit)
{
    const struct expansion_frame *outermost = NULL, *first = NULL, *again = NULL;
    for (const struct expansion_frame *frame = expansion->frame; frame; frame = frame->outer) {
        outermost = frame;
        for (const struct expansion_frame *other = frame->outer; other; other = other->outer)
            if (text_equal_nocase(frame->name, other->name))
                first = other, again = frame;
    }
    if (!first) {
        error_set(expansion->err, ERROR_LIMIT, "%s: the limit is %d", problem, limit);
        return blame_frame(outermost, expansion->err);
    }
    AUTO_BUFFER struct buffer chain = {0};
    add_chain(again, first, &chain);
    error_set(expansion->err, ERROR_INVALID,
              "macros refer to one another in a circle, %.1000s; change one of them", buffer_text(&chain));
    return blame_frame(first, expansion->err);
}

bool macro_reference_parse(struct bytes text, struct macro_reference *reference, struct error *err)
{
    const char *end = text.data + text.size, *open = text.data + 1;
    while (open < end && (isalpha((unsigned char)*open) || *open == '_'))
        open++;
    *reference = (struct macro_reference){.function = {text.data + 1, (size_t)(open - text.data - 1)}};
    if (open == end || *open != '(' ||
        (reference->function.size && !macro_function_exists(reference->function)))
        return true;
    int depth = 0;
    for (const char *at = open; at < end; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth > MACRO_MAX_DEPTH)
            return error_set(err, ERROR_LIMIT, "parentheses in a macro nest too deeply: the limit is %d",
                             MACRO_MAX_DEPTH);
        if (!depth) {
            reference->body = (struct bytes){open + 1, (size_t)(at - open - 1)};
            reference->end = at + 1;
            break;
        }
    }
    return true;
}

static bool add_value(struct expansion *expansion, const char *name, struct macro *macro, const char *value,
                      struct buffer *out)
{
    if (macro) {
        macro->used = true;
        expansion->varies |= macro->live;
    }
    struct expansion_frame frame = {macro ? macro->name : name, macro, expansion->frame};
    expansion->frame = &frame;
    bool expanded = expansion_add_text(expansion, bytes_of_text(value), out);
    expansion->frame = frame.outer;
    return expanded;
}

/* "otherwise" stands in for a name that is unset or empty. */
static bool add_name_or(struct expansion *expansion, const char *name, struct bytes otherwise,
                        struct buffer *out)
{
    if (text_equal_nocase(name, "DOLLAR")) {
        buffer_add_char(out, '$');
        return true;
    }
    struct macro *macro = macros_find(expansion->macros, name);
    const char *value = macro ? macro->value : macros_raw(expansion->macros, name);
    if (value && !add_value(expansion, name, macro, value, out))
        return false;
    return (value && *value) || !otherwise.size || expansion_add_text(expansion, otherwise, out);
}

bool expansion_add_name(struct expansion *expansion, const char *name, struct buffer *out)
{
    return add_name_or(expansion, name, (struct bytes){0}, out);
}

/* The length of the name in "NAME:default", where the name may itself hold references. */
static size_t name_length(struct bytes body)
{
    size_t length = 0;
    for (int depth = 0; length < body.size && (depth || body.data[length] != ':'); length++)
        depth += (body.data[length] == '(') - (body.data[length] == ')');
    return length;
}

static bool add_reference(struct expansion *expansion, struct macro_reference reference, struct buffer *out)
{
    if (++expansion->references > MACRO_MAX_REFERENCES)
        return fail_at_limit(expansion, "it makes too many references to other macros", MACRO_MAX_REFERENCES);
    struct bytes body = reference.body;
    size_t length = reference.function.size ? body.size : name_length(body);
    AUTO_BUFFER struct buffer head = {0};
    if (!expansion_add_text(expansion, (struct bytes){body.data, length}, &head))
        return false;
    if (reference.function.size)
        return macro_function_call(expansion, reference.function, head.data, out);

    struct bytes rest = {body.data + length, body.size - length};
    if (!head.size || macro_name_is_valid(head.data))
        return add_name_or(expansion, buffer_text(&head),
                           rest.size ? (struct bytes){rest.data + 1, rest.size - 1} : rest, out);
    /* Not a macro but, say, a shell's "$(ls -l)". */
    buffer_printf(out, "$(%s", head.data);
    return expansion_add_text(expansion, (struct bytes){rest.data, rest.size + 1}, out);
}

static bool add_pieces(struct expansion *expansion, struct bytes text, struct buffer *out)
{
    const char *at = text.data, *end = text.data + text.size;
    size_t start = out->size;
    for (;;) {
        const char *dollar = memchr(at, '$', (size_t)(end - at));
        buffer_add(out, at, (size_t)((dollar ? dollar : end) - at));
        if (out->size - start > MACRO_MAX_BYTES)
            return fail_at_limit(expansion, "it grows to too many bytes", MACRO_MAX_BYTES);
        if (!dollar)
            return true;
        struct macro_reference reference;
        if (!macro_reference_parse((struct bytes){dollar, (size_t)(end - dollar)}, &reference,
                                   expansion->err))
            return blame_frame(expansion->frame, expansion->err);
        at = reference.end ? reference.end : dollar + 1 + (dollar + 1 < end && dollar[1] == '$');
        if (!reference.end)
            buffer_add(out, dollar, (size_t)(at - dollar));
        else if (!add_reference(expansion, reference, out))
            return false;
    }
}

bool expansion_add_text(struct expansion *expansion, struct bytes text, struct buffer *out)
{
    if (expansion->depth >= MACRO_MAX_DEPTH)
        return fail_at_limit(expansion, "its macros nest too deeply", MACRO_MAX_DEPTH);
    expansion->bytes_read += text.size;
    if (expansion->bytes_read > MAX_BYTES_READ)
        return fail_at_limit(expansion, "it draws on too many bytes of other macros", MAX_BYTES_READ);
    expansion->depth++;
    bool expanded = add_pieces(expansion, text, out);
    expansion->depth--;
    return expanded;
}

static bool finish(const struct expansion *expansion, bool expanded, bool *varies)
{
    if (varies)
        *varies |= expansion->varies;
    return expanded;
}

bool macros_expand(struct macros *macros, const char *text, struct buffer *out, bool *varies,
                   struct error *err)
{
    struct expansion expansion = {.macros = macros, .err = err};
    return finish(&expansion, expansion_add_text(&expansion, bytes_of_text(text), out), varies);
}

bool macros_expand_name(struct macros *macros, const char *name, struct buffer *out, bool *varies,
                        struct error *err)
{
    struct expansion expansion = {.macros = macros, .err = err};
    return finish(&expansion, expansion_add_name(&expansion, name, out), varies);
}

bool macros_expand_macro(struct macros *macros, struct macro *macro, struct buffer *out, bool *varies,
                         struct error *err)
{
    struct expansion expansion = {.macros = macros, .err = err};
    return finish(&expansion, add_value(&expansion, macro->name, macro, macro->value, out), varies);
}

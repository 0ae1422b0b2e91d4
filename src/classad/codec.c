/* An encoded ad is the number of its definitions, then for each its name, a tag and what the tag calls for.
 */
#include "classad/codec.h"

#include "classad/definition.h"
#include "classad/thread_cache.h"

/* Stored in databases: append only. */
enum tag {
    TAG_DELETED,
    TAG_UNDEFINED,
    TAG_ERROR,
    TAG_FALSE,
    TAG_TRUE,
    TAG_INT,
    TAG_REAL,
    TAG_STRING,
    TAG_EXPR,
};

enum {
    SMALLEST_DEFINITION = 3,
    MOST_COMPARED = 256,
    LONGEST_CACHED = 16 << 10,
};

static void encode_definition(attr_id name, const struct definition *definition, struct buffer *out)
{
    pack_bytes(out, attr_bytes(name));
    switch (definition->type) {
    case VALUE_BOOL:
        buffer_add_char(out, definition_value(definition).boolean ? TAG_TRUE : TAG_FALSE);
        break;
    case VALUE_INT:
        buffer_add_char(out, TAG_INT);
        pack_int(out, definition->bits);
        break;
    case VALUE_REAL:
        buffer_add_char(out, TAG_REAL);
        pack_real(out, definition_value(definition).real);
        break;
    case VALUE_STRING:
        buffer_add_char(out, TAG_STRING);
        pack_bytes(out, (struct bytes){definition->string->text, definition->string->length});
        break;
    case DEFINED_EXPR:
        buffer_add_char(out, TAG_EXPR);
        pack_text(out, expr_exact_text(definition->expr));
        break;
    case DEFINED_DELETED:
        buffer_add_char(out, TAG_DELETED);
        break;
    default:
        buffer_add_char(out, definition->type == VALUE_ERROR ? TAG_ERROR : TAG_UNDEFINED);
    }
}

void classad_encode(const struct classad *ad, struct buffer *out)
{
    size_t count = classad_own_count(ad);
    pack_uint(out, count);
    for (size_t i = 0; i < count; i++)
        encode_definition(ad->table->items[i].attr, &ad->table->items[i], out);
}

bool classad_encode_after(const struct classad *ad, const struct classad *earlier, struct buffer *out)
{
    uint32_t differing[MOST_COMPARED], count = 0;
    if (ad->count != earlier->count || ad->count > MOST_COMPARED)
        return false;
    for (uint32_t i = 0; i < ad->count; i++) {
        const struct definition *own = &ad->table->items[i], *other = &earlier->table->items[i];
        if (own->attr != other->attr)
            return false;
        if (!definitions_are_same(own, other))
            differing[count++] = i;
    }
    pack_uint(out, count);
    for (uint32_t i = 0; i < count; i++)
        encode_definition(ad->table->items[differing[i]].attr, &ad->table->items[differing[i]], out);
    return true;
}

void classad_encode_visible(const struct classad *ad, const struct attr_set *only, struct buffer *out)
{
    size_t count = 0;
    attr_id name = 0;
    for (size_t at = 0; classad_next_selected(ad, only, &at, &name);)
        count++;
    pack_uint(out, count);
    const struct definition *definition = NULL;
    for (size_t at = 0; (definition = classad_next_selected(ad, only, &at, &name));)
        encode_definition(name, definition, out);
}

/* The caller owns the result. Each hash has two places, the more recent first. */
static struct expr *recent_or_parsed(const char *text, struct error *err)
{
    size_t length = strlen(text);
    if (length > LONGEST_CACHED)
        return expr_parse(text, CLASSAD_NEW, err);
    struct expr **places = &thread_cache()->decoded[hash_bytes(text, length, false) % (RECENT_EXPRS / 2) * 2];
    for (int i = 0; i < 2; i++)
        if (places[i] && strcmp(expr_exact_text(places[i]), text) == 0)
            return expr_ref(places[i]);
    struct expr *expr = expr_parse(text, CLASSAD_NEW, err);
    if (expr) {
        expr_unref(places[1]);
        places[1] = places[0];
        places[0] = expr_ref(expr);
    }
    return expr;
}

static bool decode_expr(struct unpacker *in, struct classad *ad, attr_id attr, struct error *err)
{
    const char *text = unpack_text(in);
    if (in->failed)
        return true;
    AUTO_EXPR struct expr *expr = recent_or_parsed(text, err);
    if (!expr)
        return error_prefix(err, "attribute %s", attr_name(attr));
    classad_set_expr(ad, attr, expr);
    return true;
}

static struct definition decode_constant(struct unpacker *in, attr_id attr, uint64_t tag)
{
    switch (tag) {
    case TAG_DELETED:
        return (struct definition){.attr = attr, .type = DEFINED_DELETED};
    case TAG_UNDEFINED:
        return definition_of_value(attr, UNDEFINED_VALUE);
    case TAG_ERROR:
        return definition_of_value(attr, ERROR_VALUE);
    case TAG_FALSE:
    case TAG_TRUE:
        return definition_of_value(attr, bool_value(tag == TAG_TRUE));
    case TAG_INT:
        return definition_of_value(attr, int_value(unpack_int(in)));
    case TAG_REAL:
        return definition_of_value(attr, real_value(unpack_real(in)));
    default:
        break;
    }
    struct bytes text = unpack_bytes(in);
    if (tag != TAG_STRING || memchr(text.data, '\0', text.size))
        unpacker_fail(in);
    return definition_of_string(attr, text);
}

/* Damage is left in "in" for the caller to find. */
static bool decode_definition(struct unpacker *in, struct classad *ad, struct error *err)
{
    struct bytes name = unpack_bytes(in);
    uint64_t tag = unpack_uint(in);
    if (in->failed)
        return true;
    attr_id attr = attr_intern(name.data, name.size);
    if (!attr)
        return error_set(err, ERROR_LIMIT, BAD_NAME_MESSAGE);
    if (tag == TAG_EXPR)
        return decode_expr(in, ad, attr, err);
    classad_define(ad, decode_constant(in, attr, tag));
    return true;
}

struct classad *classad_decode(struct unpacker *in, struct classad *parent, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(parent);
    uint64_t count = unpack_uint(in);
    if (count >= 1U << ATTR_KEY_BITS || (count && count > (size_t)(in->end - in->next) / SMALLEST_DEFINITION))
        unpacker_fail(in);
    else
        classad_reserve(ad, count);
    for (; count && !in->failed; count--) {
        if (!decode_definition(in, ad, err)) {
            unpacker_fail(in);
            return NULL;
        }
    }
    if (!in->failed)
        return TAKE(ad);
    error_set(err, ERROR_INVALID, "an encoded ad is damaged or cut short");
    return NULL;
}

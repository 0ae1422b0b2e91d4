/* Numbers, strings and ads inside messages. */
#include <endian.h>
#include <math.h>

#include "base/text.h"
#include "cedar/frames.h"
#include "classad/print.h"

enum {
    INT_BYTES = 8,
    FRACTION_SCALE = INT32_MAX,
    LONGEST_SHOWN_NAME = 100
};

/* Stands alone for a null string: 255 in octal, where the RFC has 0xFF. */
#define NULL_MARK '\xad'
/* Stands before an attribute that its sender holds to be private. */
#define PRIVATE_MARK "ZKM"

static bool read_on(struct cedar *stream)
{
    if (frames_read(stream))
        return true;
    frames_fail(stream, ERROR_INVALID, "the message ends too soon");
    return false;
}

/* The next bytes of the message, which are good until it is read further; or NULL. */
static const char *take(struct cedar *stream, size_t size)
{
    while (intake_rest(&stream->incoming).size < size && read_on(stream))
        continue;
    if (stream->has_failed)
        return NULL;
    const char *data = intake_rest(&stream->incoming).data;
    stream->incoming.at += size;
    return data;
}

bool cedar_has_more(struct cedar *stream)
{
    while (!intake_rest(&stream->incoming).size)
        if (!frames_read(stream))
            return false;
    return !stream->has_failed;
}

int64_t cedar_get_int(struct cedar *stream)
{
    uint64_t bits = 0;
    const char *data = take(stream, sizeof bits);
    if (data)
        memcpy(&bits, data, sizeof bits);
    return (int64_t)be64toh(bits);
}

uint8_t cedar_get_byte(struct cedar *stream)
{
    const char *data = take(stream, 1);
    return data ? (uint8_t)*data : 0;
}

double cedar_get_real(struct cedar *stream)
{
    double fraction = (double)cedar_get_int(stream) / FRACTION_SCALE;
    int64_t exponent = cedar_get_int(stream);
    return stream->has_failed ? 0 : ldexp(fraction, (int)MAX(MIN(exponent, INT32_MAX), INT32_MIN));
}

/* The size, with its terminator, of a string that has no length before it. */
static size_t measure_text(struct cedar *stream)
{
    size_t searched = 0;
    do {
        struct bytes rest = intake_rest(&stream->incoming);
        if (rest.size && rest.data[0] == NULL_MARK)
            return 1;
        searched += strnlen(rest.data + searched, rest.size - searched);
        if (searched < rest.size)
            return searched + 1;
    } while (read_on(stream));
    return 1;
}

/* In place, and so good until the message is read further. */
static const char *take_text(struct cedar *stream)
{
    size_t size = stream->in.cipher ? (size_t)cedar_get_int(stream) : measure_text(stream);
    if (size > stream->limit)
        frames_fail(stream, ERROR_LIMIT, "a string is too long: the limit is %zu bytes", stream->limit);
    const char *text = take(stream, size);
    if (!text || (size && text[0] == NULL_MARK))
        return "";
    if (strnlen(text, size) + 1 == size)
        return text;
    frames_fail(stream, ERROR_INVALID, "a string is not as long as it says");
    return "";
}

const char *cedar_get_text(struct cedar *stream, struct buffer *out)
{
    buffer_add_text(out, take_text(stream));
    return buffer_text(out);
}

size_t cedar_get_bytes(struct cedar *stream, size_t most, struct buffer *out)
{
    size_t count = 0;
    while (count < most && cedar_has_more(stream)) {
        struct bytes rest = intake_rest(&stream->incoming);
        size_t size = MIN(most - count, rest.size);
        buffer_add(out, rest.data, size);
        stream->incoming.at += size;
        stream->charged -= size; /* the caller bounds these */
        count += size;
    }
    return count;
}

static void get_attribute(struct cedar *stream, struct classad *ad)
{
    const char *line = take_text(stream);
    if (text_equal(line, PRIVATE_MARK))
        line = take_text(stream);
    size_t length = strcspn(line, " =");
    const char *equals = line + length + strspn(line + length, " ");
    struct error err;
    if (!length || *equals != '=')
        frames_fail(stream, ERROR_INVALID, "an ad has an attribute that is not 'Name = value'");
    else if (!classad_set_parsed(ad, attr_intern(line, length), equals + 1, &err))
        frames_fail(stream, err.kind, "attribute %.*s: %s", (int)MIN(length, (size_t)LONGEST_SHOWN_NAME),
                    line, err.text);
}

struct classad *cedar_get_ad(struct cedar *stream)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    int64_t count = cedar_get_int(stream);
    if (count < 0)
        frames_fail(stream, ERROR_INVALID, "an ad has a negative number of attributes");
    for (; count > 0 && !stream->has_failed; count--)
        get_attribute(stream, ad);
    (void)take_text(stream);
    (void)take_text(stream);
    return stream->has_failed ? classad_new(NULL) : TAKE(ad);
}

static void store_int(char *place, int64_t value)
{
    uint64_t bits = htobe64((uint64_t)value);
    memcpy(place, &bits, sizeof bits);
}

/* Returns its place in "outgoing". */
static size_t add_int(struct cedar *stream, int64_t value)
{
    store_int(buffer_reserve(&stream->outgoing, INT_BYTES), value);
    buffer_commit(&stream->outgoing, INT_BYTES);
    return stream->outgoing.size - INT_BYTES;
}

static size_t begin_text(struct cedar *stream)
{
    return stream->out.cipher ? add_int(stream, 0) : 0;
}

static void end_text(struct cedar *stream, size_t place)
{
    buffer_add_char(&stream->outgoing, '\0');
    if (stream->out.cipher)
        store_int(stream->outgoing.data + place, (int64_t)(stream->outgoing.size - place - INT_BYTES));
}

void cedar_put_int(struct cedar *stream, int64_t value)
{
    (void)add_int(stream, value);
    frames_spill(stream);
}

void cedar_put_real(struct cedar *stream, double value)
{
    int exponent = 0;
    double fraction = isfinite(value) ? frexp(value, &exponent) : 0;
    cedar_put_int(stream, (int64_t)(fraction * FRACTION_SCALE));
    cedar_put_int(stream, exponent);
}

void cedar_put_text(struct cedar *stream, const char *text)
{
    size_t place = begin_text(stream);
    buffer_add_text(&stream->outgoing, text ?: (const char[]){NULL_MARK, '\0'});
    end_text(stream, place);
    frames_spill(stream);
}

void cedar_put_bytes(struct cedar *stream, struct bytes bytes)
{
    buffer_add(&stream->outgoing, bytes.data, bytes.size);
    frames_spill(stream);
}

/* The attributes in which HTCondor keeps secrets. */
static bool is_private(struct bytes name)
{
#define NAME(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }
    static const struct bytes names[] = {NAME("Capability"),  NAME("ChildClaimIds"), NAME("ClaimId"),
                                         NAME("ClaimIdList"), NAME("ClaimIds"),      NAME("TransferKey")};
#undef NAME
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].size == name.size && text_equal_nocase(names[i].data, name.data))
            return true;
    return name.data[0] == '_' && text_after_nocase(name.data, "_condor_priv");
}

/* Printing turns a line end into \n, which a reader of the old syntax takes for two characters. */
static void add_string_with_line_ends(const char *text, struct buffer *out)
{
    buffer_add_char(out, '"');
    for (; *text; text++) {
        if (*text == '"')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
    buffer_add_char(out, '"');
}

/* Returns whether it was sent. A name that would not read back would cost the caller its whole listing. */
static bool add_attribute(struct cedar *stream, const struct classad *ad, attr_id attr)
{
    struct bytes name = attr_bytes(attr);
    if (is_private(name) || strpbrk(name.data, " =\t\r\n"))
        return false;
    struct buffer *out = &stream->outgoing;
    size_t start = out->size, place = begin_text(stream);
    buffer_add(out, name.data, name.size);
    buffer_add_text(out, " = ");
    size_t value = out->size;
    if (!classad_print_attr(ad, attr, CLASSAD_OLD, out)) {
        buffer_truncate(out, start);
        return false;
    }
    const char *string = out->data[value] == '"' && strchr(out->data + value, '\\')
                             ? classad_get_string(ad, attr, NULL)
                             : NULL;
    if (string) {
        buffer_truncate(out, value);
        add_string_with_line_ends(string, out);
    }
    end_text(stream, place);
    return true;
}

static void put_attributes(struct cedar *stream, const struct classad *ad, const struct attr_set *only)
{
    size_t place = add_int(stream, 0), at = 0;
    int64_t count = 0;
    if (only)
        for (; at < only->count; at++)
            count += add_attribute(stream, ad, only->items[at]);
    else
        for (attr_id attr; (attr = classad_next(ad, &at));)
            count += add_attribute(stream, ad, attr);
    store_int(stream->outgoing.data + place, count);
    frames_spill(stream);
}

void cedar_put_ad(struct cedar *stream, const struct classad *ad, const struct attr_set *only)
{
    put_attributes(stream, ad, only);
    cedar_put_text(stream, "");
    cedar_put_text(stream, "");
}

void cedar_put_untyped_ad(struct cedar *stream, const struct classad *ad)
{
    put_attributes(stream, ad, NULL);
}

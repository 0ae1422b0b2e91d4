#include "base/pack.h"

#include <endian.h>

enum {
    LONGEST_UINT = 10,
    MORE = 0x80
};

void pack_uint(struct buffer *out, uint64_t value)
{
    unsigned char *bytes = (unsigned char *)buffer_reserve(out, LONGEST_UINT);
    size_t size = 0;
    for (; value >= MORE; value >>= 7)
        bytes[size++] = (unsigned char)(value | MORE);
    bytes[size++] = (unsigned char)value;
    buffer_commit(out, size);
}

void pack_int(struct buffer *out, int64_t value)
{
    pack_uint(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void pack_real(struct buffer *out, double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    buffer_add(out, &bits, sizeof bits);
}

void pack_bytes(struct buffer *out, struct bytes value)
{
    pack_uint(out, value.size);
    buffer_add(out, value.data, value.size);
}

void pack_text(struct buffer *out, const char *value)
{
    size_t length = value ? strlen(value) : 0;
    pack_uint(out, length);
    buffer_add(out, value ? value : "", length + 1);
}

void unpacker_fail(struct unpacker *in)
{
    in->failed = true;
    in->next = in->end;
}

static const char *consume(struct unpacker *in, uint64_t size)
{
    if (!in->next || size > (uint64_t)(in->end - in->next)) {
        unpacker_fail(in);
        return NULL;
    }
    in->next += size;
    return in->next - size;
}

uint64_t unpack_uint(struct unpacker *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->next != in->end; shift += 7) {
        unsigned char byte = (unsigned char)*in->next++;
        value |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE)
            return value;
    }
    unpacker_fail(in);
    return 0;
}

int64_t unpack_int(struct unpacker *in)
{
    uint64_t zigzag = unpack_uint(in);
    return (int64_t)(zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1);
}

double unpack_real(struct unpacker *in)
{
    uint64_t bits = 0;
    const char *data = consume(in, sizeof bits);
    if (data)
        memcpy(&bits, data, sizeof bits);
    bits = le64toh(bits);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

struct bytes unpack_bytes(struct unpacker *in)
{
    uint64_t size = unpack_uint(in);
    const char *data = consume(in, size);
    return data ? (struct bytes){data, size} : (struct bytes){"", 0};
}

const char *unpack_text(struct unpacker *in)
{
    struct bytes text = unpack_bytes(in);
    if (consume(in, 1) && memchr(text.data, '\0', text.size + 1) == text.data + text.size)
        return text.data;
    unpacker_fail(in);
    return "";
}

#include "client/json_text.h"

#include <stdint.h>

/* The length of the character with which the text starts, or 0 if it is malformed. */
static size_t character_size(const unsigned char *text, size_t size)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return 1;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size)
        return 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

json_t *json_of_bytes(struct bytes text)
{
    json_t *as_it_is = json_stringn(text.data, text.size);
    if (as_it_is)
        return as_it_is;
    AUTO_BUFFER struct buffer mended = {0};
    for (size_t at = 0; at < text.size;) {
        size_t size = character_size((const unsigned char *)text.data + at, text.size - at);
        if (size)
            buffer_add(&mended, text.data + at, size);
        else
            buffer_add_text(&mended, "\xef\xbf\xbd");
        at += MAX(size, 1);
    }
    return json_stringn(buffer_text(&mended), mended.size);
}

json_t *json_of_text(const char *text)
{
    return text ? json_of_bytes(bytes_of_text(text)) : json_null();
}

void json_show(const json_t *value)
{
    (void)json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(8));
    (void)putchar('\n');
}

/* remaps.c: the parser of output remaps. */
#include "transfer/remaps.h"

/* Reads up to the first unprotected one of "stops", and returns where that is. */
static const char *read_side(const char *text, const char *stops, struct buffer *side)
{
    buffer_truncate(side, 0);
    buffer_add_text(side, "");
    for (; *text && !strchr(stops, *text); text++) {
        if (*text == '\\' && (text[1] == ';' || text[1] == '='))
            text++;
        buffer_add_char(side, *text);
    }
    return text;
}

void remaps_parse(const char *text, struct strings *pairs)
{
    AUTO_BUFFER struct buffer left = {0};
    AUTO_BUFFER struct buffer right = {0};
    while (*text) {
        text = read_side(text, "=;", &left);
        text = read_side(text + (*text == '='), ";", &right);
        text += *text == ';';

        const char *name = text_trim(left.data), *new_name = text_trim(right.data);
        if (*name && *new_name) {
            strings_add(pairs, name);
            strings_add(pairs, new_name);
        }
    }
}

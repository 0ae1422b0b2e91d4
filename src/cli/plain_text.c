#include "cli/plain_text.h"

#include <ctype.h>
#include <sys/param.h>
#include <time.h>

void text_scrub(struct buffer *text, size_t start)
{
    for (size_t i = start; i < text->size; i++) {
        unsigned char c = (unsigned char)text->data[i];
        if (c < ' ' || c == 0x7f)
            text->data[i] = isspace(c) ? ' ' : '?';
        else if (c == 0xc2 && (text->data[i + 1] & 0xe0) == 0x80) /* U+0080 to U+009F are controls too */
            memset(&text->data[i], '?', 2);
    }
}

size_t text_cut_size(struct bytes text, size_t limit)
{
    if (text.size <= limit)
        return text.size;
    while (limit && (text.data[limit] & 0xc0) == 0x80)
        limit--;
    return limit;
}

void blanks_print(size_t count, struct buffer *out)
{
    memset(buffer_reserve(out, count), ' ', count);
    buffer_commit(out, count);
}

void duration_print(int64_t seconds, struct buffer *out)
{
    long long total = MAX(seconds, 0);
    buffer_printf(out, "%3lld+%02lld:%02lld:%02lld", total / 86400, total / 3600 % 24, total / 60 % 60,
                  total % 60);
}

void date_print(int64_t seconds, struct buffer *out)
{
    time_t when = seconds;
    struct tm local;
    if (seconds < 0 || !localtime_r(&when, &local))
        buffer_add_text(out, " ??? ");
    else
        buffer_printf(out, "%2d/%-2d %02d:%02d", local.tm_mon + 1, local.tm_mday, local.tm_hour,
                      local.tm_min);
}

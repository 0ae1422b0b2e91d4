/* url.c: only as much of a URL's syntax as all schemes share. */
#include "transfer/url.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

bool url_is(const char *place)
{
    const char *end = place;
    while (isalnum((unsigned char)*end) || (*end && strchr("+-._", *end)))
        end++;
    return isalpha((unsigned char)*place) && text_after(end, "://");
}

char *url_method(const char *url)
{
    size_t length = strcspn(url, ":");
    const char *plus = memrchr(url, '+', length), *start = plus ? plus + 1 : url;
    char *method = xstrndup(start, (size_t)(url + length - start));
    text_make_lower(method);
    return method;
}

char *url_last_name(const char *place)
{
    if (!url_is(place))
        return xstrdup(basename(place));
    size_t length = strcspn(place, "?#");
    while (place[length - 1] == '/')
        length--;
    AUTO_FREE char *path = xstrndup(place, length);
    return xstrdup(basename(path));
}

/* Other schemes' plugins take names as they are. */
static bool is_percent_encoded(const char *url)
{
    AUTO_FREE char *method = url_method(url);
    return text_equal(method, "http") || text_equal(method, "https") || text_equal(method, "file");
}

char *url_join(const char *place, const char *name)
{
    if (!*name)
        return xstrdup(place);
    if (!url_is(place))
        return path_join(place, name);
    AUTO_BUFFER struct buffer url = {0};
    size_t length = strcspn(place, "?");
    buffer_add(&url, place, length);
    if (place[length - 1] != '/')
        buffer_add_char(&url, '/');
    bool encodes = is_percent_encoded(place);
    for (const char *c = name; *c; c++) {
        if (!encodes || isalnum((unsigned char)*c) || strchr("/-._~", *c))
            buffer_add_char(&url, *c);
        else
            buffer_printf(&url, "%%%02X", (unsigned char)*c);
    }
    buffer_add_text(&url, place + length);
    return buffer_take(&url);
}

char *url_resolve(const char *place, const char *given)
{
    return url_is(given) || *given == '/' ? xstrdup(given) : url_join(place, given);
}

void url_redact(const char *text, struct buffer *out)
{
    for (const char *mark; (mark = strstr(text, "://"));) {
        const char *start = mark + strlen("://");
        buffer_add(out, text, (size_t)(start - text));
        size_t length = strcspn(start, WHITE_SPACE);
        const char *end = start + length;
        /* People write passwords without encoding them, so any '@' before the query may end one. */
        const char *query = memchr(start, '?', length);
        const char *at = *start == '/' ? NULL : memrchr(start, '@', (size_t)((query ? query : end) - start));
        const char *shown = at ? at + 1 : start;
        buffer_add(out, shown, (size_t)((query ? query : end) - shown));
        if (query)
            buffer_add_text(out, "?...");
        text = end;
    }
    buffer_add_text(out, text);
}

#include "web/pages.h"

#include "base/text.h"

const struct page *page_find(const char *path)
{
    for (const struct page *page = embedded_pages; page->path; page++)
        if (text_equal(page->path, text_equal(path, "/") ? "/index.html" : path))
            return page;
    return NULL;
}

const char *page_media_type(const struct page *page)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".json", "application/json"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_equal(strrchr(page->path, '.') ?: "", types[i][0]))
            return types[i][1];
    return "text/plain; charset=utf-8";
}

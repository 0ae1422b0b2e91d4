/* pages.h: the dashboard's files and the API's description, which are built into the program. */
#pragma once

#include "base/buffer.h"

struct page {
    const char *path; /* NULL ends the table */
    struct bytes content;
};

extern const struct page embedded_pages[];

/* NULL if there is none. "/" is index.html. */
const struct page *page_find(const char *path);
const char *page_media_type(const struct page *page);

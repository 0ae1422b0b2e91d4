/* size.h: amounts of memory and disk as users write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SIZE_KIB = 1024,
    SIZE_MIB = 1024 * 1024,
};

struct size {
    int64_t amount; /* rounded up */
    bool has_unit;
};

/* Reads "512", "1.5G", "2 GB" or "4 GiB" as a number of "unit" bytes. Every multiple is a power of 1024.
 * Returns what follows the size and any blanks, or NULL if the text starts with none, or with 2^62 units. */
const char *size_read(const char *text, int64_t unit, struct size *size);
/* If the text starts with a size and a comma, what follows those; otherwise NULL. */
const char *size_list_rest(const char *text);

/* mail_address.h: which words may be given to a mailer. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* Mailers take other words for options, files, folders or commands. */
static inline bool mail_address_is_plain(const char *address)
{
    for (const char *c = address; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_' && (c == address || !strchr("@.+-='", *c)))
            return false;
    return *address;
}

/* keys.h: a temporary directory of signing keys and tokens, and a configuration that uses it. */
#pragma once

#include <stdio.h>

#include "base/file.h"
#include "config/config.h"
#include "unit/folder.h"

struct keys {
    char *directory;
    struct config *config;
};

static inline void keys_write(const struct keys *keys, const char *name, const char *text, mode_t mode)
{
    struct error err;
    AUTO_FREE char *path = path_join(keys->directory, name);
    assert_true(file_replace(path, bytes_of_text(text), mode, &err));
}

/* "key" is the contents of the pool's key file, or NULL for none. */
static inline struct keys keys_make(const char *key)
{
    struct keys keys = {.directory = folder_new()};
    struct error err;
    AUTO_FREE char *tokens = path_join(keys.directory, "tokens");
    AUTO_FREE char *text = xasprintf("UID_DOMAIN = example.org\nSEC_PASSWORD_DIRECTORY = %s\n"
                                     "SEC_TOKEN_DIRECTORY = %s\nSEC_TOKEN_SYSTEM_DIRECTORY = /dev/null\n",
                                     keys.directory, tokens);
    assert_true(directory_make(tokens, 0700, &err));
    keys.config = config_parse("TOOL", text, &err);
    assert_non_null(keys.config);
    if (key)
        keys_write(&keys, "POOL", key, 0600);
    return keys;
}

static inline void keys_release(struct keys *keys)
{
    config_free(keys->config);
    folder_free(keys->directory);
}
#define AUTO_KEYS __attribute__((cleanup(keys_release)))

#define TERMS(...) \
    (&(struct token_terms){.key_name = "POOL", .issuer = "example.org", .identity = __VA_ARGS__})

/* What HTCondor's condor_token_create made with key files that held POOL_KEY and, as "other", OTHER_KEY. */
#define POOL_KEY "a key for tests"
#define OTHER_KEY "another"
#define TOKEN_ADA_MAY_WRITE                                                                                  \
    "eyJhbGciOiJIUzI1NiIsImtpZCI6IlBPT0wifQ."                                                                \
    "eyJpYXQiOjE3OTg5MTQ3NTYsImlzcyI6ImV4YW1wbGUub3JnIiwianRpIjoiZTMwODAxMzU5Y2I0MGUwZTVlOGQ4OTUwMmQ3ZjhmMD" \
    "AiLCJzY29wZSI6ImNvbmRvcjpcL1JFQUQgY29uZG9yOlwvV1JJVEUiLCJzdWIiOiJhZGFAZXhhbXBsZS5vcmcifQ."              \
    "5Cxw3ywI2SHPBi4lltxJd9tKJA5ThwtAF5mwpBIAXY0"
#define TOKEN_CONDOR_BY_OTHER_KEY                                                                            \
    "eyJhbGciOiJIUzI1NiIsImtpZCI6Im90aGVyIn0."                                                               \
    "eyJpYXQiOjE3OTg5MTQ3NTYsImlzcyI6ImV4YW1wbGUub3JnIiwianRpIjoiYWM2ZjQ5YmFkNzgzZjA2Nzc1YjEwMWRiOGVhYzZlNm" \
    "EiLCJzdWIiOiJjb25kb3JAZXhhbXBsZS5vcmcifQ.LOCvNonLkgq38E1lRMus0U_HkdeKasu_KwnIrKBuihI"

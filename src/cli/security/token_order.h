/* token_order.h: what condor_token_create and _fetch share: a token's limits, and where it goes. */
#pragma once

#include "cli/options/option_table.h"
#include "config/config.h"

enum {
    OPTION_AUTHZ = OPTION_FIRST_OWN,
    OPTION_LIFETIME,
    OPTION_TOKEN,
    OPTION_FILE,
    TOKEN_OPTION_FIRST_OWN,
};

extern const struct option_row token_options[];

/* A zeroed one has no limits, and goes to standard output. */
struct token_order {
    unsigned levels;
    int64_t lifetime;
    const char *name; /* of a file in the user's directory of tokens */
    const char *path;
};

bool token_order_apply(struct token_order *order, const struct option_use *use, struct error *err);
/* A file keeps the tokens that it has. */
bool token_order_deliver(const struct token_order *order, const struct config *config, const char *token,
                         struct error *err);

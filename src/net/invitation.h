/* invitation.h: the short-lived secrets with which new hosts join. They live only in the manager's memory.
 *
 * One is written as "ID-KEY". The id is shown in the clear. The key never travels: each end proves that it
 * knows it, as with a token's signature.
 */
#pragma once

#include "net/token.h"

/* What a caller shows in place of a token's claims, before the id. */
#define INVITATION_PREFIX "invitation "

enum {
    INVITATION_ID_DIGITS = 8,
    INVITATION_KEY_DIGITS = 32,
    MAX_INVITATIONS = 10000,
};

struct invitation {
    char id[INVITATION_ID_DIGITS + 1], key[INVITATION_KEY_DIGITS + 1];
    int64_t expires_at; /* in seconds, on the wall clock */
    bool is_for_access_point;
    char host[256]; /* the name that the new host must take, or "" */
    bool is_used;
};

struct invitations {
    struct invitation *items;
    size_t count, capacity;
};

/* Gives it an id and a key, and keeps a copy. */
bool invitations_add(struct invitations *all, struct invitation *invitation, int64_t now, struct error *err);
/* Only one that can still be used. It is good until the next is added. */
struct invitation *invitations_find(const struct invitations *all, const char *id, int64_t now,
                                    struct error *err);

/* The caller owns the result. */
char *invitation_format(const struct invitation *invitation);
bool invitation_parse(const char *text, struct invitation *invitation, struct error *err);

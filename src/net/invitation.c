#include "net/invitation.h"

#define ASK_AGAIN "; run 'kuntur invite' on the manager again"

enum {
    /* So that a late caller hears what became of its invitation. */
    REMEMBERED_SECONDS = 3600
};

bool invitations_add(struct invitations *all, struct invitation *invitation, int64_t now, struct error *err)
{
    for (size_t i = all->count; i--;)
        if (all->items[i].expires_at + REMEMBERED_SECONDS < now ||
            (all->items[i].is_used && all->count == MAX_INVITATIONS))
            VEC_SWAP_REMOVE(all, i);
    if (all->count == MAX_INVITATIONS)
        return error_set(err, ERROR_LIMIT, "too many invitations are open: the limit is %d", MAX_INVITATIONS);
    if (!secret_draw_digits(invitation->id, INVITATION_ID_DIGITS, err) ||
        !secret_draw_digits(invitation->key, INVITATION_KEY_DIGITS, err))
        return false;
    VEC_PUSH(all, *invitation);
    return true;
}

struct invitation *invitations_find(const struct invitations *all, const char *id, int64_t now,
                                    struct error *err)
{
    const char *fault = "is not known here: it is mistyped or old, or the manager has restarted";
    VEC_FOREACH (each, all) {
        if (!text_equal(each->id, id))
            continue;
        if (!each->is_used && now < each->expires_at)
            return each;
        fault = each->is_used ? "has been used" : "has expired";
    }
    error_set(err, ERROR_DENIED, "the invitation %s" ASK_AGAIN, fault);
    return NULL;
}

char *invitation_format(const struct invitation *invitation)
{
    return xasprintf("%s-%s", invitation->id, invitation->key);
}

bool invitation_parse(const char *text, struct invitation *invitation, struct error *err)
{
    if (strlen(text) != INVITATION_ID_DIGITS + 1 + INVITATION_KEY_DIGITS || text[INVITATION_ID_DIGITS] != '-')
        return error_set(err, ERROR_INVALID,
                         "the secret is not an invitation, or is cut short; copy the whole line that "
                         "'kuntur invite' printed");
    *invitation = (struct invitation){0};
    memcpy(invitation->id, text, INVITATION_ID_DIGITS);
    memcpy(invitation->key, text + INVITATION_ID_DIGITS + 1, INVITATION_KEY_DIGITS);
    return true;
}

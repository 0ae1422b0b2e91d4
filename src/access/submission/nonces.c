#include "access/submission/nonces.h"

#include "base/map.h"
#include "base/memory.h"

struct entry {
    uint64_t nonce;
    enum nonce_state state;
};

struct nonces {
    struct intmap by_nonce;
    size_t next; /* in the ring */
    struct entry ring[NONCES_KEPT];
};

struct nonces *nonces_new(void)
{
    return NEW(struct nonces);
}

void nonces_free(struct nonces *nonces)
{
    intmap_release(&nonces->by_nonce);
    free(nonces);
}

enum nonce_state nonces_get(const struct nonces *nonces, uint64_t nonce)
{
    const struct entry *entry = intmap_get(&nonces->by_nonce, nonce);
    return entry ? entry->state : NONCE_UNKNOWN;
}

void nonces_add(struct nonces *nonces, uint64_t nonce, enum nonce_state state)
{
    struct entry *entry = &nonces->ring[nonces->next++ % NONCES_KEPT];
    if (entry->state != NONCE_UNKNOWN)
        intmap_remove(&nonces->by_nonce, entry->nonce);
    *entry = (struct entry){nonce, state};
    intmap_put(&nonces->by_nonce, nonce, entry);
}

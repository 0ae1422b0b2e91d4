/* nonces.h: the latest submissions, by the random number that each client gave its own, so that one whose
 * answer was lost can learn whether its jobs were queued. */
#pragma once

#include <stdint.h>

enum {
    NONCES_KEPT = 65536
};

enum nonce_state {
    NONCE_UNKNOWN,
    NONCE_QUEUED,
    NONCE_DISOWNED, /* its client has been told that nothing was queued */
};

struct nonces *nonces_new(void);
void nonces_free(struct nonces *nonces);

enum nonce_state nonces_get(const struct nonces *nonces, uint64_t nonce);
/* Only for an unknown one. */
void nonces_add(struct nonces *nonces, uint64_t nonce, enum nonce_state state);

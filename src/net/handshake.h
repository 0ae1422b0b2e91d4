/* handshake.h: how two hosts prove themselves to each other, as steps on a wire.
 *
 *     caller: PREAMBLE_MAGIC, call    daemon: greeting    both: TLS
 *
 * Either may send a failure in the clear in place of its next step, so that both know why it ended. The
 * pre-shared key comes from a token's signature, or from a ticket, and from the role that was called.
 */
#pragma once

#include "net/wire.h"

enum {
    HANDSHAKE_TIMEOUT_MS = 10000
};

/* What one end has to prove itself with. Borrowed for the life of the handshake. */
struct credentials {
    const struct config *const *config; /* where its keys and tokens are, unless it has a ticket */
    const char *user;                   /* a caller's own name */
    bool is_daemon;
    struct bytes ticket;
};

struct handshake;

struct handshake *handshake_call(struct wire *wire, enum role role, const struct credentials *credentials);
/* For a wire whose call has been read. */
struct handshake *handshake_answer(struct wire *wire, enum role role, const struct credentials *credentials);
void handshake_free(struct handshake *handshake);
DEFINE_CLEANUP(struct handshake *, handshake_free)

/* Goes as far as the wire's input allows. It is over when the wire has TLS. Write the wire after a failure
 * too. */
bool handshake_step(struct handshake *handshake, struct error *err);
/* The token that a caller has proved to hold. */
const struct token *handshake_token(const struct handshake *handshake);

void preamble_put(struct wire *wire, enum role role, const char *ticket_identity);
/* "call" has the type MSG_CALL once all of it has come, and borrows from the wire. */
bool preamble_take(struct wire *wire, struct message *call, struct error *err);
/* The same for the first messages after it: "message" gets the type, or a failure becomes the error. */
bool handshake_take(struct wire *wire, enum message_type type, struct message *message, struct error *err);

/* handshake.h: how two hosts prove themselves to each other, as steps on a wire.
 *
 *     caller: PREAMBLE_MAGIC, call    daemon: greeting    both: TLS
 *
 * Either may send a failure in the clear in place of its next step, so that both know why it ended. The
 * pre-shared key comes from a token's signature, a ticket or an invitation, and from the role that was
 * called.
 */
#pragma once

#include "net/gate.h"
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
    const struct invitation *invitation; /* a caller's, in place of all the above */
    const struct gate *gate;             /* an answering daemon's; may be NULL */
    /* Where a caller with no token gets one. May be NULL. */
    bool (*fetch_token)(const struct config *config, struct token *token);
};

/* How many callers who have proved nothing a process keeps waiting. */
size_t handshake_stranger_limit(void);

struct handshake;

struct handshake *handshake_call(struct wire *wire, enum role role, const struct credentials *credentials);
/* For a wire whose call has been read. */
struct handshake *handshake_answer(struct wire *wire, enum role role, const struct credentials *credentials);
void handshake_free(struct handshake *handshake);
DEFINE_CLEANUP(struct handshake *, handshake_free)

/* Goes as far as the wire's input allows. It is over when the wire has TLS. Write the wire after a failure
 * too. */
bool handshake_step(struct handshake *handshake, struct error *err);
/* What a caller has proved to hold: the id of an invitation or, if that is NULL, the token. */
const char *handshake_invitation(const struct handshake *handshake);
struct token handshake_take_token(struct handshake *handshake);

void preamble_put(struct wire *wire, enum role role, const char *ticket_identity);
/* "call" has the type MSG_CALL once all of it has come, and borrows from the wire. */
bool preamble_take(struct wire *wire, struct message *call, struct error *err);
/* The same for the first messages after it: "message" gets the type, or a failure becomes the error. */
bool handshake_take(struct wire *wire, enum message_type type, struct message *message, struct error *err);

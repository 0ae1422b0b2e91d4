/* gate.h: one daemon's decisions on which tokens are good, and on what a proven identity may do. */
#pragma once

#include "net/conn.h"
#include "net/invitation.h"
#include "net/rules.h"

struct gate {
    const struct config *const *config;
    enum role role;
    uid_t pool_uid;
    struct rules *rules;
    struct strings own_hosts;     /* where a caller on this host comes from */
    struct expr *pool_revocation; /* the manager's SEC_TOKEN_REVOCATION_EXPR, or NULL */
    struct invitations invitations;
};

/* "address" is this host's own. Release the gate even on failure. */
bool gate_init(struct gate *gate, const struct config *const *config, enum role role, const char *address,
               struct error *err);
void gate_release(struct gate *gate);
/* After the configuration has changed. Returns whether the lists now have other names of hosts. */
bool gate_reload(struct gate *gate);

/* Refuses a token that has expired or is revoked. */
bool gate_check_token(const struct gate *gate, const struct token *token, struct error *err);
/* Whether to take that peer's word for another. Fills in the token, if it is one that is vouched for. */
bool gate_check_vouch(const struct gate *gate, const struct peer *voucher, const struct msg_vouch *vouch,
                      struct token *token, struct error *err);
/* Of a caller. "hosts" are a remote one's address and names. */
unsigned gate_permissions(const struct gate *gate, const struct peer *peer, const struct strings *hosts);

/* The answers that every daemon gives by itself. Returns false if the message is none of those. */
bool gate_serve(const struct gate *gate, struct conn *conn, const struct message *request);

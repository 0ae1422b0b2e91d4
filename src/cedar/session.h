/* session.h: what lets a caller come back without logging in again. Private to this folder.
 *
 * A session's id is the session itself, sealed under a key in $(SPOOL). So nothing is kept for it, and it
 * outlives a restart.
 */
#pragma once

#include "cedar/handshake.h"
#include "net/token.h"

struct session {
    struct secret key;
    struct secret signature; /* of the caller's token, if it has one */
    int64_t expires_at;
};

/* Appends the id. */
bool session_seal(const struct config *config, const struct session *session,
                  const struct cedar_caller *caller, struct buffer *id, struct error *err);
/* Fills in who the caller was, and its version. Refuses a session that was for another command or has run
 * out, and one whose token has expired or lost its key. */
bool session_open(const struct config *config, const char *id, struct session *session,
                  struct cedar_caller *caller, struct error *err);

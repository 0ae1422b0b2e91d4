/* bearer.h: IDTOKENS, in which each side proves that it knows a token's signature. Private to this folder. */
#pragma once

#include "cedar/handshake.h"
#include "net/token.h"

/* Appends the names of this host's signing keys, by which a caller chooses among its tokens. */
void bearer_list_keys(const struct config *config, struct buffer *out);

/* After a failure the caller may try another method, if the stream is still good. Release the token even
 * then.
 */
bool bearer_log_in(struct cedar *stream, const struct config *config, struct token *token, struct error *err);

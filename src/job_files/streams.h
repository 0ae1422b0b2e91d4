/* streams.h: a user agent as the end of streams, each on a thread of its own that nobody waits for. */
#pragma once

#include "protocol/message.h"

/* Takes the descriptor. The message is serve_tail or serve_chirp. */
void streams_serve(const struct message *order, int fd);

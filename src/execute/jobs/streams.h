/* streams.h: the machine's part in streams to and from its jobs. Each has a connection of its own to the
 * access point, so none holds up the claims or another stream.
 *
 * A job's processes prove which job they are by its cookie, which only its sandbox holds.
 */
#pragma once

#include "execute/jobs/run.h"

/* Gives a new run its cookie. */
void streams_draw_cookie(struct run *run);
/* Appends what the job finds in SANDBOX_CHIRP_CONFIG. */
void streams_print_config(const struct run *run, struct buffer *out);

/* "claim" is NULL if there is none of that id. */
void streams_open(struct claim *claim, struct link *link, const struct msg_stream_wanted *wanted);
/* Takes over a connection whose first message this was. */
bool streams_take_call(struct execute *execute, struct conn *conn, const struct msg_parcel *call,
                       struct error *err);

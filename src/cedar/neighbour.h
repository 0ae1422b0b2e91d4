/* neighbour.h: callers on this host, and FS, by which they prove their account. Private to this folder. */
#pragma once

#include "cedar/handshake.h"

/* What the kernel knows of the far end of a socket. */
struct neighbour {
    bool is_here;
    uid_t owner; /* of its socket; 0, which may speak for anyone, also where the kernel never tells */
};

struct neighbour neighbour_of(int fd);
bool neighbour_may_be(struct neighbour neighbour, uid_t uid);

/* Fills in the account. After a failure the caller may try another method, if the stream is still good. */
bool neighbour_log_in(struct cedar *stream, struct neighbour neighbour, struct cedar_caller *caller,
                      struct error *err);

/* errand.h: a blocking look-up, run on a thread of its own for an event loop. The two share no memory: the
 * result comes back as a message on a socket, and closing that socket abandons it. */
#pragma once

#include <sys/types.h>

#include "net/address.h"

struct errand_result {
    int fd;      /* of a connection */
    char *names; /* a user's, or a host's between blanks; the caller frees them */
};

/* All return a descriptor that becomes readable when the errand is over. */
int errand_connect(const struct address *address, struct error *err);
int errand_name_user(uid_t uid, struct error *err);
/* Gives what address_names finds. */
int errand_name_host(const char *address, const struct strings *candidates, struct error *err);
/* Takes that descriptor. */
bool errand_finish(int fd, struct errand_result *result, struct error *err);

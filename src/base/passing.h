/* passing.h: descriptors that travel with bytes on a Unix socket. */
#pragma once

#include <sys/socket.h>

#include "base/buffer.h"

enum {
    PASSING_MOST_FDS = 2
};

/* As send(2), but it raises no SIGPIPE. The descriptors are borrowed, and go with the first byte. */
ssize_t passing_send(int socket, struct bytes data, const int *fds, size_t count, int flags);

/* As recvmsg(2), for a message that has no control data of its own. Descriptors that come replace the first
 * of "fds", and close on exec. Those past "count" are lost, which MSG_CTRUNC in the message then says. */
ssize_t passing_receive(int socket, struct msghdr *message, int *fds, size_t count, int flags);

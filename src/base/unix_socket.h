/* unix_socket.h: stream sockets at paths of any length. Both calls return -1 and set errno on failure. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Replaces any socket that is there. Accepting does not block. */
int unix_socket_listen(const char *path, mode_t mode);
int unix_socket_connect(const char *path, bool blocks);

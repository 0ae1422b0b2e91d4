/* listen.h: the host's one port, and the address by which others know it. */
#pragma once

#include "net/address.h"

/* Binds the port if "fd" is not NULL. Otherwise the address has the port 0. */
bool listen_on_host(const struct config *config, int *fd, struct address *address, struct error *err);

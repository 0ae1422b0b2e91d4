/* port.h: the daemon behind the host's one port. It reads which daemon a caller wants and passes the
 * connection on. It proves nothing and vouches for nobody: the daemon that is called does the handshake. */
#pragma once

#include "service/service.h"

extern const struct service_hooks port_hooks;

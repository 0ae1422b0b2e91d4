/* gateway.h: the daemon that serves HTCondor's own clients. It learns who a caller is, and turns its commands
 * into requests to the other daemons, which decide what that caller may do. */
#pragma once

#include "service/service.h"

extern const struct service_hooks gateway_hooks;

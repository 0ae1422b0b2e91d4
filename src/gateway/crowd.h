/* crowd.h: which of the gateway's callers get a thread, and for how long.
 *
 * Strangers, who have proved nothing yet, have a small share of the threads, and each address a part of that.
 * The rest wait without one. So neither strangers nor one user can keep the others out.
 */
#pragma once

#include "service/service.h"

struct crowd;

struct crowd *crowd_new(struct service *service);
/* Gives the calls a moment to end. If one does not, the process ends here. */
void crowd_free(struct crowd *crowd);
/* An acceptor_callback whose context is the crowd. */
void crowd_add(int fd, void *context);
/* Calls that have begun keep the configuration that they began with. */
void crowd_reconfigure(struct crowd *crowd);

/* chirp.h: what a running job asks through condor_chirp. Files are left to its owner's agent.
 *
 * A request needs the leave of both the machine and the job, whose ad is read here and not taken on trust.
 */
#pragma once

#include "access/clients.h"

bool chirp_start(struct client *client, const struct msg_chirp *chirp, struct error *err);

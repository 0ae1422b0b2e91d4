/* streams.h: lets a job's owner, or an administrator, reach into it while it runs.
 *
 * A machine only dials out. So it is asked to call, and its connection is joined to the client's.
 */
#pragma once

#include "access/clients.h"
#include "access/placing/machines.h"

bool streams_reach(struct client *client, const struct msg_reach_job *request, struct error *err);
/* "caller" is the machine's new connection, and is no client any more if this succeeds. */
bool streams_join(struct client *caller, const struct msg_stream_join *join, struct error *err);
void streams_hear_refusal(const struct machine *machine, const struct msg_stream_refused *refusal);

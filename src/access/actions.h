/* actions.h: what users do to jobs in the queue: hold, release, remove, vacate and edit. */
#pragma once

#include "access/clients.h"

bool actions_start(struct client *client, const struct msg_act *act, struct error *err);
bool actions_start_edit(struct client *client, const struct msg_edit *edit, struct error *err);

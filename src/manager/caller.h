/* caller.h: one connection to the manager: a command, or a daemon that joins the pool. All that a daemon has
 * advertised, asked for or been granted ends with its connection. */
#pragma once

#include "manager/manager.h"

bool callers_accept(struct manager *manager, struct error *err);
void caller_close(struct caller *caller);

void caller_send(struct caller *caller, const struct message *message);
void caller_send_significant(struct caller *caller);

/* clients.h: commands that ask this machine itself, rather than the manager. */
#pragma once

#include "execute/execute.h"

bool clients_listen(struct execute *execute, struct error *err);

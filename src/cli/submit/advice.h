/* advice.h: tells the user when the pool has no machine for the jobs just queued. */
#pragma once

#include "config/config.h"
#include "submit/fit.h"

/* It must be the command's last act: if the manager is slow to answer, the process exits with status 0. */
void advice_give(struct fit *fit, const struct config *config, const char *pool);
/* The same from a child, for a command that has more to do. */
void advice_give_and_return(struct fit *fit, const struct config *config, const char *pool);

/* plugins.h: the programs that move files to and from URLs on this machine, and what its ad says of them. */
#pragma once

#include "execute/execute.h"

struct plugins *plugins_new(struct execute *execute);
void plugins_free(struct plugins *plugins);

/* Asks each of FILETRANSFER_PLUGINS what it can do. The machine's ad follows when all have answered. */
void plugins_discover(struct plugins *plugins);
/* Whether some have yet to answer for the first time. */
bool plugins_are_unknown(const struct plugins *plugins);
/* As move_files has them. */
const char *plugins_list(const struct plugins *plugins);

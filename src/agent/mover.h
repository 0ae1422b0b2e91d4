/* mover.h: the machine's end of transfers: it fills sandboxes and sends their output home, as the execute
 * daemon asks. */
#pragma once

#include "config/config.h"
#include "net/conn.h"
#include "service/workers.h"

struct mover;

/* Borrows the configuration for good. */
struct mover *mover_new(struct workers *workers, const struct config *config, struct conn *daemon);

/* Every move is answered once, with files_moved. Fails if its number is in use. */
bool mover_start(struct mover *mover, const struct msg_move_files *request, struct error *err);
void mover_cancel(struct mover *mover, uint64_t id);

/* The daemon is gone: every move is broken off. */
void mover_stop(struct mover *mover);

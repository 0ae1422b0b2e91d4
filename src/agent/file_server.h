/* file_server.h: the access point's end of transfers. It sends input and takes output, but only for attempts
 * that the access point confirms. */
#pragma once

#include "config/config.h"
#include "net/conn.h"
#include "service/workers.h"

struct file_server;

/* Borrows the configuration for good. */
struct file_server *file_server_new(struct workers *workers, const struct config *config,
                                    struct conn *daemon);

/* Before any transfer: the user's spool (see shelf.h). */
void file_server_set_spool(struct file_server *server, const char *spool);

/* Takes the descriptor. */
void file_server_accept(struct file_server *server, int fd, struct bytes ticket);
void file_server_take_answer(struct file_server *server, const struct msg_transfer_answer *answer);

/* The daemon is gone: every transfer is broken off, and what it had staged is removed. */
void file_server_stop(struct file_server *server);

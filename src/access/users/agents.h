/* agents.h: the users' agents on this host, and the say that the access point has in their transfers. */
#pragma once

#include "access/access.h"
#include "access/queue.h"

/* Starts the owner's agent if need be. NULL if that fails. */
struct conn *agents_connection(struct access *access, struct owner *owner);
/* At the start too. */
void agents_configure(struct access *access);
void agents_release(struct access *access);

void agents_make_ticket(const struct access *access, const char *owner, const char *machine,
                        struct buffer *ticket);
/* A net_ticket_handler. */
void agents_accept_transfer(int fd, const char *identity, void *context);

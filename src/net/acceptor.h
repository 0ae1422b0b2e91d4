/* acceptor.h: accepts connections in an event loop, and rests while descriptors are short. */
#pragma once

struct acceptor;
struct event_base;

/* Takes the descriptor. */
typedef void acceptor_callback(int fd, void *context);

/* Takes the listening socket, which must not block. */
struct acceptor *acceptor_new(struct event_base *loop, int fd, acceptor_callback *callback, void *context);
void acceptor_free(struct acceptor *acceptor);

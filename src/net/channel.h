/* channel.h: a blocking connection, for commands and for the threads of a user agent. One thread uses it. */
#pragma once

#include "config/config.h"
#include "net/invitation.h"
#include "protocol/message.h"

struct channel;

/* With no address: this host's own daemon, or for ROLE_MANAGER the pool's. The error is ERROR_UNAVAILABLE if
 * nothing answers there, with os_errno set. */
struct channel *channel_open(const struct config *config, const char *address, enum role role,
                             struct error *err);

/* The same with no address, as one of the pool's daemons rather than as the account that they run under. */
struct channel *channel_open_as_daemon(const struct config *config, enum role role, struct error *err);

/* To a manager, which proves that it issued the invitation. */
struct channel *channel_open_invited(const char *address, const struct invitation *invitation,
                                     struct error *err);

/* The two ends of a transfer between user agents (see transfer_ticket.h); each proves that it holds the
 * ticket. "local_socket" is what channel_local_socket gave for the address. Accepting takes the descriptor.
 */
struct channel *channel_open_with_ticket(const char *address, const char *local_socket, struct bytes ticket,
                                         struct error *err);
struct channel *channel_accept_with_ticket(int fd, struct bytes ticket, struct error *err);
/* Neither accepting nor this waits, so a stranger costs no thread. Call it whenever the socket is readable,
 * and keep the ticket, until the caller is proved. */
bool channel_hear_proof(struct channel *channel, bool *is_proved, struct error *err);
/* The role's Unix socket if the address is this host's own, else NULL. The caller owns the result. */
char *channel_local_socket(const struct config *config, const char *address, enum role role);

void channel_close(struct channel *channel);
DEFINE_CLEANUP(struct channel *, channel_close)
#define AUTO_CHANNEL CLEANUP(channel_close)

/* Messages gather until there are many, or until a flush or a receive. A lost peer is ERROR_UNAVAILABLE. */
bool channel_send(struct channel *channel, const struct message *message, struct error *err);
bool channel_flush(struct channel *channel, struct error *err);
/* The message is borrowed until the next receive. */
const struct message *channel_receive(struct channel *channel, struct error *err);
/* The same, but any other type is an error, and a failure is the error that it carries. */
const struct message *channel_expect(struct channel *channel, enum message_type type, struct error *err);
/* Whether a message, or the end of the connection, has arrived. */
bool channel_has_input(struct channel *channel);

/* To poll for input, once channel_has_input has said no. */
int channel_fd(const struct channel *channel);

/* Only a local channel can pass descriptors. Sending borrows it. */
bool channel_is_local(const struct channel *channel);
bool channel_send_with_fd(struct channel *channel, const struct message *message, int fd, struct error *err);
/* The descriptor that came with the last message, or -1. One that is not taken is closed. */
int channel_take_fd(struct channel *channel);

/* From any thread: makes the present and every later call fail. */
void channel_interrupt(struct channel *channel);

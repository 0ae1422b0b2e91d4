/* call.h: one of HTCondor's commands from a caller who has proved who it is, on a thread of its own. */
#pragma once

#include "cedar/stream.h"
#include "client/client.h"

struct call {
    struct cedar *stream; /* at the start of the command's content */
    int command;
    const struct config *config; /* lasts for the call */
    const char *user, *domain;   /* the caller */
    const char *target;          /* the "sock" of the address that it dialled, or "" */
};

/* A channel to this host's access point or master, or to the pool's manager, which takes every request as the
 * caller's own and so decides what the caller may do. It is borrowed, and closed when the call ends. */
struct channel *call_channel(struct call *call, enum role role, struct error *err);

/* Another of the same, which the caller owns. */
struct channel *call_open_channel(struct call *call, enum role role, struct error *err);
/* The daemon that answers for the address that was dialled: for a machine or a master, the manager. */
enum role call_dialled(const struct call *call);

/* Serves a row of commands.def. False closes the connection, and the error goes to the log. */
typedef bool command_handler(struct call *call, struct error *err);

/* client.h: one blocking call for each operation on a pool. */
#pragma once

#include "classad/reader.h"
#include "net/channel.h"

/* "pool" is a manager's address and "name" an access point's name; NULL means our own. If there is no pool,
 * the error says how to start one. A daemon that is only restarting is waited for, briefly. */
struct channel *client_open_manager(const struct config *config, const char *pool, struct error *err);
struct channel *client_open_access(const struct config *config, const char *pool, const char *name,
                                   struct error *err);

/* Any daemon. Its name may also be its host's, or an address. The error is ERROR_UNSUPPORTED if that
 * host has no port. */
struct channel *client_open_daemon(const struct config *config, enum role role, const char *pool,
                                   const char *name, struct error *err);

/* This host's daemon, or the pool's manager, for one of the pool's daemons. */
struct channel *client_open_as_daemon(const struct config *config, enum role role, struct error *err);

/* Tells a daemon whom the channel stands for from now on, and returns its pong. The address is where that
 * caller is, or "" for this host. */
const struct message *client_vouch(struct channel *channel, struct msg_vouch caller, struct error *err);

/* Visits each row as it arrives; the visitor takes a reference to keep one. If it stops early the channel is
 * of no further use. "summary" may be NULL; the caller owns what it is set to. */
bool client_query(struct channel *channel, const struct msg_query *query, classad_visitor *visit,
                  void *context, struct classad **summary, struct error *err);

/* Sets "first" to the first row, which the caller owns, or to NULL if there is none. */
bool client_query_first(struct channel *channel, struct msg_query query, struct classad **first,
                        struct error *err);

bool client_act(struct channel *channel, const struct msg_act *request, struct msg_acted *result,
                struct error *err);
bool client_edit(struct channel *channel, const struct msg_edit *request, struct msg_acted *result,
                 struct error *err);

/* Any request that has one answer, which is borrowed until the channel's next. */
const struct message *client_call(struct channel *channel, const struct message *request,
                                  enum message_type answer, struct error *err);

/* clients.h: connections from commands, and the one request that each may have under way. */
#pragma once

#include "access/access.h"

struct request_kind {
    /* The connection's backlog has gone. May be NULL. */
    void (*resume)(void *request);
    void (*release)(void *request);
    bool outlives_client; /* a change that has begun is carried through */
};

struct client {
    struct access *access;
    uint64_t id;
    struct conn *conn;     /* NULL once it has gone */
    char *user;            /* whose jobs are the caller's; USER@DOMAIN, who has none, outside UID_DOMAIN */
    bool is_administrator; /* may change anyone's jobs */
    uint64_t spool_pass;   /* 0 until it has been given a ticket */
    const struct request_kind *kind;
    void *request;
};

struct clients *clients_new(struct access *access);
void clients_free(struct clients *clients);
bool clients_listen(struct clients *clients, struct error *err);

/* For what the access point does by itself, with this user's rights: a client that has no connection. */
struct client *clients_add_own(struct access *access, const char *user);
struct client *clients_find(const struct access *access, uint64_t id);
/* The client's present request if it is of this kind, else NULL. */
void *clients_find_request(const struct access *access, uint64_t id, const struct request_kind *kind);

void client_begin(struct client *client, const struct request_kind *kind, void *request);
/* Sends the last answer and releases the request. A client that has gone is freed too. */
void client_finish(struct client *client, const struct message *answer);
/* A request that only waits. The answer, which must point to nothing, is sent when client_answer is called
 * back with the client's id. */
void client_await(struct client *client, const struct message *answer);
access_callback client_answer;
/* The same, when all changes so far are durable. */
void client_finish_when_durable(struct client *client, const struct message *answer);
/* Frees the client, and returns its connection, which needs a new handler at once. */
struct conn *client_detach(struct client *client);

/* Whether the client is so far behind that its request should wait for "resume". */
bool client_is_behind(const struct client *client);

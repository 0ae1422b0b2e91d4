/* server.h: the web server. Its loop only speaks HTTP; whatever asks the pool runs on a thread. */
#pragma once

#include "config/config.h"

enum {
    USUAL_PORT = -1, /* 9680 if that is free, and otherwise any */
    LINK_TOKEN_DIGITS = 48,
};

struct server_options {
    const char *address;           /* a number */
    int port;                      /* 0 is any */
    const char *certificate, *key; /* "" for no TLS, which is only for loopback */
    const char *names;             /* between blanks: further ones that a Host header may give */
};

struct server;

/* The configuration is borrowed. Blocks while it reads the pool's past. */
struct server *server_new(const struct config *config, const struct server_options *options,
                          struct error *err);
void server_free(struct server *server);
DEFINE_CLEANUP(struct server *, server_free)

const char *server_url(const struct server *server);
/* Whoever shows it acts as the account that the server runs as. */
const char *server_token(const struct server *server);

/* Until SIGINT, SIGTERM or SIGHUP. False if a thread is still stuck in a call, so that nothing may be freed.
 */
bool server_run(struct server *server);

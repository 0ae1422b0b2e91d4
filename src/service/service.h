/* service.h: what every daemon under a master has: configuration, a log, an event loop, a place on the
 * network, and orders from the master. A daemon whose master is gone exits and leaves its jobs running. */
#pragma once

#include "net/net.h"

struct service {
    struct event_base *loop;
    const struct config *config; /* replaced on reconfiguration: keep nothing that is borrowed from it */
    struct net *net;
    const char *name;   /* in the pool: <SUBSYS>_NAME, or the host's full name */
    int64_t started_at; /* on the wall clock */
    enum role role;
    struct conn *master; /* for this layer's own use; NULL in the master itself */
    int exit_status;     /* -1 until service_exit */
};

struct service_hooks {
    /* Returns the daemon, which the other hooks are given. The master is then told that it is ready. */
    void *(*start)(struct service *service, struct error *err);
    /* The configuration has been replaced by a valid one. May be NULL. */
    void (*reconfigure)(void *daemon);
    /* Begins to stop, and calls service_exit when done; may come again with a harsher mode. NULL exits at
     * once. */
    void (*stop)(void *daemon, enum stop_mode mode);
    void (*release)(void *daemon);
};

/* The whole of a daemon's main(). */
int service_main(enum role role, const struct service_hooks *hooks, int argc, char **argv);
/* Ends the loop once what has been sent has left. */
void service_exit(struct service *service, int status);

/* Asks the master to turn off, restart or reconfigure "daemon", which is named as in the message "control".
 */
void service_ask_master(struct service *service, enum control_action action, const char *daemon);
void service_ask_for_local(struct service *service);

/* Name, Machine, MyType, MyAddress, CondorVersion, CondorPlatform and DaemonStartTime. */
void service_describe(const struct service *service, const char *ad_type, struct classad *ad);

/* In SPOOL. Each user's agent has a directory there, which root makes for one that cannot. */
#define USERS_SPOOL "users"

enum helper_kind {
    HELPER_AGENT,  /* kuntur-agent, as the user */
    HELPER_KEEPER, /* kuntur-keeper, which outlives both the daemon and the master */
};

enum {
    HELPER_FD = 3,
    /* What the master gives its daemons: its own socket to each, and the host's port to kuntur-port. */
    SERVICE_MASTER_FD = 3,
    SERVICE_PORT_FD = 4,
};

/* Has the master start a helper, since only it may change user. Returns our end of a Unix stream socket; the
 * helper finds its own at HELPER_FD. It can be written to at once, and closes if the helper cannot start.
 * "user" is an account's NAME; NAME:UID, if the number will do where the name is unknown; or :UID. */
int service_spawn(struct service *service, enum helper_kind kind, const char *user, struct error *err);

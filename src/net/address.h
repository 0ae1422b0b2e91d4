/* address.h: addresses as text, and the way from one to a TCP connection. */
#pragma once

#include "net/role.h"

enum {
    DEFAULT_PORT = 9618
};

struct address {
    char host[256]; /* a name or a number, without brackets */
    int port;       /* DEFAULT_PORT if none was given */
    bool has_port;
};

/* Takes "<host:port?ignored>", "host:port", "host" and "[v6]:port"; of a list, the first. */
bool address_parse(const char *text, struct address *address, struct error *err);
/* "<host:port>". The caller owns the result. */
char *address_format(const struct address *address);
/* The far end of a TCP socket. The caller owns the result. */
char *address_of_peer(int fd);

/* Whether only this host can reach it. */
bool address_is_loopback(const struct address *address);
/* Appends, between blanks, a numeric address and the names that resolve to it: its reverse name, and those of
 * the candidates that are not patterns. Blocks. */
void address_names(const char *number, const struct strings *candidates, struct buffer *names);

/* The master writes this host's address into $(RUN), for its daemons and for commands. */
bool address_publish(const struct config *config, const struct address *address, struct error *err);
bool address_read_own(const struct config *config, struct address *address, struct error *err);

/* Where a call for the role goes. "text" may be NULL, as for channel_open. */
struct route {
    bool is_local;
    struct address address; /* unless local */
};
bool address_route(const struct config *config, const char *text, enum role role, struct route *route,
                   struct error *err);

/* Blocks. A failure is ERROR_UNAVAILABLE. */
int address_connect(const struct address *address, struct error *err);
/* Sets what every TCP connection of ours has: no delay for small writes, and probes of an idle peer. */
void tcp_tune(int fd);
/* Waits for poll events. Sets errno on failure, to ETIMEDOUT if the time ran out; -1 is no limit. */
bool fd_await(int fd, short events, int timeout_ms);

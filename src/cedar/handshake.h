/* handshake.h: the server's side of what comes before a command: the caller proves who it is, or resumes a
 * session, and the stream becomes encrypted. Any thread may call these, and they block. */
#pragma once

#include "cedar/stream.h"
#include "config/config.h"

/* Owns its strings. A zeroed one is empty. */
struct cedar_caller {
    int command;
    bool only_asks;   /* whether it may give the command, as condor_ping does */
    bool has_resumed; /* it has shown a session's id, which others can overhear: see cedar_on_proof */
    char *account;    /* on this host, proved by FS; or NULL */
    uid_t uid;        /* of that account */
    char *claims;     /* of a token whose signature it has proved to know; or NULL */
    char *version;    /* its $CondorVersion: ... $, or "" */
    char *target;     /* the "sock" of the address that it dialled, or "" */
};

void cedar_caller_release(struct cedar_caller *caller);
#define AUTO_CEDAR_CALLER __attribute__((cleanup(cedar_caller_release)))

/* Whether a caller who has logged in, or resumed a session, may give its command. Appends "user@domain" as
 * soon as that is known. The kind of a refusal is ERROR_UNSUPPORTED for an unknown command. */
typedef bool cedar_judge(const struct cedar_caller *caller, struct buffer *user, void *context,
                         struct error *err);

struct cedar_server {
    const struct config *config;
    const char *version; /* our $CondorVersion: ... $ */
    cedar_judge *judge;  /* asked once for each command, in a resumed session too */
    void *context;
};

/* Leaves the stream at the start of the command's content. A caller that is refused has been told so. */
bool cedar_accept(struct cedar *stream, const struct cedar_server *server, struct cedar_caller *caller,
                  struct error *err);

/* peer.h: who is at the other end of a connection, as proved by the kernel or by TLS. */
#pragma once

#include <sys/types.h>

#include "classad/classad.h"
#include "protocol/terms.h"

struct peer {
    const char *user;       /* an account on this host, or the user part of a token's identity */
    const char *domain;     /* UID_DOMAIN, or the domain of that identity */
    const char *address;    /* for logs */
    bool is_local;          /* came over a Unix socket */
    bool is_pools_own;      /* root or the pool's account here, or a holder of the signing key elsewhere */
    uid_t uid;              /* if local */
    unsigned permissions;   /* 1 << enum permission; a reconfiguration may add to them */
    const char *scope;      /* of its token, or NULL */
    const char *machine;    /* the one host that its token speaks for, or NULL */
    const char *serves;     /* the one user whose jobs its token lets it get, or NULL */
    const char *invitation; /* the id of the one that it came with, or NULL */
};

/* "deed" is for the error, which says what withholds the permission. */
bool peer_check_permission(const struct peer *peer, enum permission needed, const char *deed,
                           struct error *err);
enum permission permission_to_advertise(enum role role);
/* Whether it may join as a daemon of that role and name. */
bool peer_check_daemon(const struct peer *peer, enum role role, const char *name, struct error *err);
/* Whether it may advertise under the name. Makes the ad's Name and Machine say no other. */
bool peer_check_ad(const struct peer *peer, const char *name, struct classad *ad, struct error *err);

/* Whether the job may go to a machine whose peer has this "serves". */
bool job_is_served(const struct classad *job, const char *serves);

/* Whether it may take over the name under which the other is connected. */
bool peer_may_replace(const struct peer *peer, const struct peer *other);

/* Whether a daemon's or a slot's name is HOST or ends in @HOST. */
bool name_is_on_host(const char *name, const char *host);

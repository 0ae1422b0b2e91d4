#include "net/peer.h"

#include "classad/eval.h"
#include "net/trust.h"

bool peer_check_permission(const struct peer *peer, enum permission needed, const char *deed,
                           struct error *err)
{
    if (peer->permissions & 1U << needed)
        return true;
    AUTO_FREE char *identity = xasprintf("%s@%s", peer->user, peer->domain);
    permission_explain(needed == PERMISSION_ADVERTISE ? PERMISSION_DAEMON : needed, identity, peer->scope,
                       deed, err);
    return false;
}

bool name_is_on_host(const char *name, const char *host)
{
    const char *at = strrchr(name, '@');
    return text_equal_nocase(at ? at + 1 : name, host);
}

static bool check_name(const struct peer *peer, const char *name, struct error *err)
{
    return !peer->machine || name_is_on_host(name, peer->machine) ||
           error_set(err, ERROR_DENIED,
                     "permission denied: the token is for the machine '%s', and cannot speak for '%.300s'; "
                     "give each machine its own with 'kuntur invite'",
                     peer->machine, name);
}

enum permission permission_to_advertise(enum role role)
{
    return role == ROLE_EXECUTE  ? PERMISSION_ADVERTISE_STARTD
           : role == ROLE_ACCESS ? PERMISSION_ADVERTISE_SCHEDD
                                 : PERMISSION_ADVERTISE_MASTER;
}

bool peer_check_daemon(const struct peer *peer, enum role role, const char *name, struct error *err)
{
    return peer_check_permission(peer, permission_to_advertise(role), "join", err) &&
           check_name(peer, name, err);
}

bool peer_check_ad(const struct peer *peer, const char *name, struct classad *ad, struct error *err)
{
    if (!peer->machine)
        return true;
    if (!check_name(peer, name, err))
        return false;
    AUTO_FREE char *copy = xstrdup(name); /* which may be the ad's own */
    classad_set_string(ad, ATTR("Name"), copy);
    classad_set_string(ad, ATTR("Machine"), peer->machine);
    return true;
}

bool job_is_served(const struct classad *job, const char *serves)
{
    return !serves || text_equal(serves, classad_get_string(job, ATTR("User"), ""));
}

bool peer_may_replace(const struct peer *peer, const struct peer *other)
{
    return peer->is_pools_own || peer->machine ||
           (!other->is_pools_own && !other->machine && text_equal(peer->user, other->user) &&
            text_equal(peer->domain, other->domain));
}

#include "manager/enrolment.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "net/address.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    LONGEST_INVITATION_SECONDS = 7 * 24 * 3600,
    LONGEST_PILOT_SECONDS = 60 * 24 * 3600,
    PILOT_DIGITS = 10
};

/* A token for the name of a present member would let its bearer pose as that one. */
static bool check_host(const struct manager *manager, const char *host, struct error *err)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
    if (!*host || strlen(host) >= sizeof((struct invitation){0}).host || host[strspn(host, allowed)])
        return error_set(err, ERROR_INVALID, "'%.300s' is not a host's name; choose one with -name", host);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const char *name = NULL;
        for (size_t at = 0; strmap_next(&manager->members[role], &at, &name);)
            if (name_is_on_host(name, host))
                return error_set(err, ERROR_DENIED,
                                 "the pool already has a host '%s'; choose another name with -name", host);
    }
    return true;
}

/* The name that the configuration gives the manager outlasts an address. The caller owns the result. */
static char *own_address(const struct service *service)
{
    struct address own = {0}, named;
    struct error ignored;
    (void)address_parse(net_address(service->net), &own, &ignored);
    if (address_parse(config_string(service->config, KNOB_COLLECTOR_HOST), &named, &ignored) &&
        !address_is_loopback(&named))
        memcpy(own.host, named.host, sizeof own.host);
    AUTO_FREE char *bracketed = address_format(&own);
    return xstrndup(bracketed + 1, strlen(bracketed) - 2);
}

static bool invite(struct manager *manager, struct conn *conn, const struct msg_invite *request,
                   struct error *err)
{
    const struct service *service = manager->service;
    const struct peer *peer = conn_peer(conn);
    if (!request->lifetime || request->lifetime > LONGEST_INVITATION_SECONDS)
        return error_set(err, ERROR_LIMIT, "an invitation lasts from 1 to %d seconds",
                         LONGEST_INVITATION_SECONDS);
    if (request->is_for_access_point && !peer->is_pools_own)
        return error_set(
            err, ERROR_DENIED,
            "an access point gets the signing key, so only root or the pool's account may invite one");
    if ((*request->host && !check_host(manager, request->host, err)) ||
        !keyring_signing_key(service->config, "POOL", &(struct secret){0}, err))
        return false;
    int64_t now = clock_wall_seconds();
    struct invitation invitation = {.expires_at = now + (int64_t)request->lifetime,
                                    .is_for_access_point = request->is_for_access_point};
    (void)snprintf(invitation.host, sizeof invitation.host, "%s", request->host);
    if (!invitations_add(net_invitations(service->net), &invitation, now, err))
        return false;
    log_info("%s@%s has made the invitation %s", peer->user, peer->domain, invitation.id);
    AUTO_FREE char *address = own_address(service);
    AUTO_FREE char *secret = invitation_format(&invitation);
    conn_send(conn, MSG(invited, .address = address, .secret = secret));
    return true;
}

/* Fills in what all machines' tokens have in common. */
static char *make_token(const struct config *config, const char *domain, struct token_terms terms,
                        struct error *err)
{
    AUTO_FREE char *identity = xasprintf(POOL_USER "@%s", domain);
    AUTO_FREE char *scope = scope_of_levels(PERMISSIONS_OF_MACHINE);
    AUTO_TOKEN struct token token = {0};
    terms.key_name = "POOL";
    terms.identity = identity;
    terms.scope = scope;
    return keyring_issue(config, terms, &token, err) ? token_format(&token) : NULL;
}

static bool enrol(struct manager *manager, struct conn *conn, const struct msg_enrol *request,
                  struct error *err)
{
    const struct config *config = manager->service->config;
    const struct peer *peer = conn_peer(conn);
    struct invitation *invitation = invitations_find(net_invitations(manager->service->net),
                                                     peer->invitation ?: "", clock_wall_seconds(), err);
    if (!invitation)
        return false;
    const char *host = *invitation->host ? invitation->host : request->host;
    AUTO_BUFFER struct buffer key = {0};
    AUTO_FREE char *token = NULL;
    if (!check_host(manager, host, err) ||
        !(invitation->is_for_access_point
              ? keyring_export(config, &key, err)
              : (token = make_token(config, host, (struct token_terms){.machine = host}, err)) != NULL))
        return false;
    invitation->is_used = true;
    log_info("%s, at %s, has used the invitation %s to become an %s", host, peer->address, invitation->id,
             token ? "execute machine" : "access point");
    conn_send(conn, MSG(enrolled, .host = host, .trust_domain = config_string(config, KNOB_TRUST_DOMAIN),
                        .uid_domain = config_string(config, KNOB_UID_DOMAIN), .token = token,
                        .key_file = buffer_bytes(&key)));
    return true;
}

static bool is_listed(const struct config *config, const char *list, const struct peer *peer)
{
    AUTO_STRINGS struct strings senders = {0};
    strings_split(&senders, list, LIST_SEPARATORS);
    VEC_FOREACH (sender, &senders) {
        char *domain = *sender;
        const char *user = strsep(&domain, "@");
        if (fnmatch(user, peer->user, FNM_NOESCAPE) == 0 &&
            fnmatch(domain ?: config_string(config, KNOB_UID_DOMAIN), peer->domain, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool check_sender(const struct config *config, const struct peer *peer, bool serves_everyone,
                         struct error *err)
{
    return peer->permissions & PERMISSION_BIT(ADMINISTRATOR) ||
           is_listed(config, config_string(config, KNOB_PILOT_SENDERS_FOR_EVERYONE), peer) ||
           (!serves_everyone && is_listed(config, config_string(config, KNOB_PILOT_SENDERS), peer)) ||
           error_set(err, ERROR_DENIED,
                     "permission denied: %s@%s may not send pilots%s; an administrator can add that to "
                     "PILOT_SENDERS%s on the manager",
                     peer->user, peer->domain, serves_everyone ? " for everyone" : "",
                     serves_everyone ? "_FOR_EVERYONE" : "");
}

static bool admit_pilot(struct manager *manager, struct conn *conn, const struct msg_pilot_admit *request,
                        struct error *err)
{
    const struct config *config = manager->service->config;
    const struct peer *peer = conn_peer(conn);
    int64_t longest =
        MIN(config_int(config, KNOB_SEC_ISSUED_TOKEN_EXPIRATION) ?: INT64_MAX, LONGEST_PILOT_SECONDS);
    if (!check_sender(config, peer, request->serves_everyone, err))
        return false;
    if (!request->lifetime || request->lifetime > INT32_MAX || (int64_t)request->lifetime > longest)
        return error_set(err, ERROR_LIMIT, "a pilot's token lasts at most %" PRId64 " s in this pool",
                         longest);
    char digits[PILOT_DIGITS + 1];
    if (!secret_draw_digits(digits, PILOT_DIGITS, err))
        return false;
    AUTO_FREE char *host = xasprintf("%s%s", request->prefix, digits);
    AUTO_FREE char *domain = xasprintf("%s.pilots", peer->user);
    AUTO_FREE char *sender = xasprintf("%s@%s", peer->user, peer->domain);
    struct token_terms terms = {.machine = host,
                                .serves = request->serves_everyone ? NULL : sender,
                                .expires_at = clock_wall_seconds() + (int64_t)request->lifetime};
    AUTO_FREE char *token = check_host(manager, host, err) ? make_token(config, domain, terms, err) : NULL;
    if (!token)
        return false;
    log_info("%s has got a token for the pilot %s", sender, host);
    AUTO_FREE char *address = own_address(manager->service);
    conn_send(conn, MSG(pilot_admitted, .address = address, .token = token));
    return true;
}

bool enrolment_serve(struct manager *manager, struct conn *conn, const struct message *request,
                     struct error *err)
{
    if (request->type == MSG_PILOT_ADMIT)
        return admit_pilot(manager, conn, &request->pilot_admit, err);
    return request->type == MSG_INVITE ? invite(manager, conn, &request->invite, err)
                                       : enrol(manager, conn, &request->enrol, err);
}

void enrolment_send_revocation(const struct manager *manager, struct caller *access_point)
{
    caller_send(access_point,
                MSG(revocation, config_string(manager->service->config, KNOB_SEC_TOKEN_REVOCATION_EXPR)));
}

#include "net/gate.h"

#include "base/clock.h"
#include "base/log.h"
#include "classad/eval.h"
#include "net/keyring.h"
#include "net/trust.h"

bool gate_init(struct gate *gate, const struct config *const *config, enum role role, const char *address,
               struct error *err)
{
    *gate = (struct gate){.config = config, .role = role, .rules = rules_new(*config, role, err)};
    strings_split(&gate->own_hosts, "127.0.0.1 ::1 localhost", " ");
    strings_add(&gate->own_hosts, address);
    strings_add(&gate->own_hosts, config_string(*config, KNOB_FULL_HOSTNAME));
    return gate->rules;
}

void gate_release(struct gate *gate)
{
    rules_free(gate->rules);
    strings_release(&gate->own_hosts);
    expr_unref(gate->pool_revocation);
    VEC_RELEASE(&gate->invitations);
}

bool gate_reload(struct gate *gate)
{
    struct error err;
    struct rules *rules = rules_new(*gate->config, gate->role, &err);
    if (!rules) {
        log_error("keeping the old ALLOW_* and DENY_*: %s", err.text);
        return false;
    }
    bool has_new_names = false;
    VEC_FOREACH (name, rules_host_names(rules))
        has_new_names = has_new_names || !strings_contain(rules_host_names(gate->rules), *name);
    rules_free(gate->rules);
    gate->rules = rules;
    return has_new_names;
}

/* An expression that cannot be evaluated revokes: a slip in it must not let a stolen token in. */
static bool revokes(const struct expr *expr, const struct token *token)
{
    if (!expr)
        return false;
    AUTO_AD struct classad *ad = token_ad(token);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct value verdict = eval_expr(evaluator, expr, ad, NULL);
    return value_to_bool(verdict, verdict.type != VALUE_UNDEFINED);
}

bool gate_check_token(const struct gate *gate, const struct token *token, struct error *err)
{
    /* Whoever holds the key can make another, so revoking its token could only lock the pool's daemons out.
     */
    if (!token->holds_key && (revokes(config_expr(*gate->config, KNOB_SEC_TOKEN_REVOCATION_EXPR), token) ||
                              revokes(gate->pool_revocation, token)))
        return error_set(err, ERROR_DENIED,
                         "the token of %s@%s is revoked by SEC_TOKEN_REVOCATION_EXPR; ask for a new one",
                         token->user, token->domain);
    return token_check_time(token, clock_wall_seconds(), err);
}

/* An account means something only on its own host; to another, a gateway shows a token for it. */
bool gate_check_vouch(const struct gate *gate, const struct peer *voucher, const struct msg_vouch *vouch,
                      struct token *token, struct error *err)
{
    if (!voucher->is_pools_own)
        return error_set(
            err, ERROR_DENIED,
            "permission denied: only the pool's own account, or a holder of its signing key, may "
            "speak for another");
    if (vouch->claims.size)
        return keyring_complete(*gate->config, vouch->claims, token, err) &&
               gate_check_token(gate, token, err);
    return (voucher->is_local && *vouch->account) ||
           error_set(err, ERROR_DENIED, "permission denied: only an account of this host needs no token");
}

unsigned gate_permissions(const struct gate *gate, const struct peer *peer, const struct strings *hosts)
{
    if (peer->invitation)
        return PERMISSION_BIT(NONE);
    if (peer->is_local && peer->is_pools_own)
        return PERMISSIONS_ALL;
    struct applicant applicant = {peer->user, peer->domain, peer->is_pools_own,
                                  peer->is_local ? &gate->own_hosts : hosts};
    unsigned held = rules_grant(gate->rules, &applicant) & scope_limit(peer->scope, gate->role);
    return held & PERMISSIONS_TO_ADVERTISE ? held | PERMISSION_BIT(ADVERTISE) : held;
}

/* Only the kernel's word is good for a token: one token must not outlive its revocation as another. */
static bool issue_token(const struct gate *gate, const struct peer *peer,
                        const struct msg_token_fetch *request, struct token *token, struct error *err)
{
    const struct config *config = *gate->config;
    if (!peer->is_local)
        return error_set(err, ERROR_DENIED,
                         "a daemon gives tokens only to users of its own host; log in there and ask again");
    int64_t longest = config_int(config, KNOB_SEC_ISSUED_TOKEN_EXPIRATION);
    int64_t lifetime = (int64_t)MIN(request->lifetime, INT32_MAX);
    if (longest && (!lifetime || lifetime > longest))
        lifetime = MIN(longest, INT32_MAX);
    /* On an execute machine the caller may be a job, under an account that is not its owner's. */
    bool may_be_job = gate->role != ROLE_ACCESS && gate->role != ROLE_MANAGER;
    AUTO_FREE char *scope = scope_of_levels(may_be_job ? PERMISSION_BIT(READ) : (unsigned)request->levels);
    AUTO_FREE char *identity = xasprintf("%s@%s", peer->user, peer->domain);
    struct token_terms terms = {
        .identity = identity, .scope = scope, .expires_at = lifetime ? clock_wall_seconds() + lifetime : 0};
    return keyring_issue(config, terms, token, err);
}

bool gate_serve(const struct gate *gate, struct conn *conn, const struct message *request)
{
    const struct peer *peer = conn_peer(conn);
    if (request->type == MSG_PING) {
        AUTO_FREE char *identity = xasprintf("%s@%s", peer->user, peer->domain);
        conn_send(conn,
                  MSG(pong, .identity = identity, .permissions = peer->permissions, .scope = peer->scope));
        return true;
    }
    if (request->type != MSG_TOKEN_FETCH)
        return false;
    struct error err;
    AUTO_TOKEN struct token token = {0};
    AUTO_FREE char *text =
        issue_token(gate, peer, &request->token_fetch, &token, &err) ? token_format(&token) : NULL;
    conn_send(conn, text ? MSG(token_issued, .token = text) : MSG_FAILURE_OF(&err));
    return true;
}

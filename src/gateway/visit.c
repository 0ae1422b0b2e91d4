#include "gateway/visit.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/version.h"
#include "cedar/handshake.h"
#include "gateway/commands.h"
#include "gateway/pool/contact.h"
#include "net/handshake.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    CALL_PATIENCE_MS = 300 * 1000,
    STAND_IN_TOKEN_SECONDS = 24 * 3600,
};

/* What one daemon makes of the caller. */
struct standing {
    struct channel *channel;
    bool is_lent;
    char *identity, *scope;
    unsigned permissions;
};

struct visit {
    struct call call; /* first, for call_channel */
    const struct visit_terms *terms;
    const struct cedar_caller *caller;
    const struct gateway_command *command;
    struct standing standings[ROLE_COUNT];
    const struct standing *standing; /* at the daemon that serves the command */
    char *user;                      /* and its domain */
};

static bool is_pools_own(const struct cedar_caller *caller)
{
    return !caller->uid || caller->uid == geteuid();
}

/* What the account would show to another host by itself. */
static bool issue_stand_in(const struct visit *visit, struct token *token, struct error *err)
{
    const struct cedar_caller *caller = visit->caller;
    const struct config *config = visit->terms->config;
    AUTO_FREE char *identity = xasprintf("%s@%s", caller->account, config_string(config, KNOB_UID_DOMAIN));
    struct token_terms terms = {.identity = identity,
                                .holds_key = is_pools_own(caller),
                                .expires_at = clock_wall_seconds() + STAND_IN_TOKEN_SECONDS};
    return keyring_issue(config, terms, token, err);
}

static const struct message *vouch(const struct visit *visit, struct channel *channel, struct error *err)
{
    const struct cedar_caller *caller = visit->caller;
    AUTO_TOKEN struct token stand_in = {0};
    if (!caller->claims && !channel_is_local(channel) && !issue_stand_in(visit, &stand_in, err))
        return NULL;
    return client_vouch(channel, (struct msg_vouch){.account = caller->account, .uid = caller->uid, .claims = bytes_of_text(caller->claims ?: stand_in.claims ?: ""), .address = caller->claims ? visit->terms->address : ""}, err);
}

static struct channel *open_vouched(struct visit *visit, enum role role, struct error *err)
{
    struct standing *standing = &visit->standings[role];
    AUTO_CHANNEL struct channel *channel = client_open_as_daemon(visit->terms->config, role, err);
    const struct message *answer = channel ? vouch(visit, channel, err) : NULL;
    if (answer && !standing->identity) {
        standing->identity = xstrdup(answer->pong.identity);
        standing->scope = *answer->pong.scope ? xstrdup(answer->pong.scope) : NULL;
        standing->permissions = (unsigned)answer->pong.permissions;
    }
    return answer ? TAKE(channel) : NULL;
}

static struct standing *standing_at(struct visit *visit, enum role role, struct error *err)
{
    struct standing *standing = &visit->standings[role];
    if (!standing->channel)
        standing->channel = open_vouched(visit, role, err);
    return standing->channel ? standing : NULL;
}

struct channel *call_channel(struct call *call, enum role role, struct error *err)
{
    struct standing *standing = standing_at((struct visit *)call, role, err);
    if (!standing)
        return NULL;
    standing->is_lent = true;
    return standing->channel;
}

struct channel *call_open_channel(struct call *call, enum role role, struct error *err)
{
    struct visit *visit = (struct visit *)call;
    struct standing *standing = &visit->standings[role];
    return standing->channel && !standing->is_lent ? TAKE(standing->channel) : open_vouched(visit, role, err);
}

enum role call_dialled(const struct call *call)
{
    enum role role = ROLE_COUNT;
    AUTO_FREE char *name = contact_read(call->target, &role);
    bool is_for_access = name ? role == ROLE_ACCESS : !role_is_listed(call->config, ROLE_MANAGER);
    return is_for_access ? ROLE_ACCESS : ROLE_MANAGER;
}

static void name_caller(struct visit *visit, const char *identity)
{
    free(visit->user);
    visit->user = xstrdup(identity);
    char *at = strrchr(visit->user, '@');
    visit->call.user = visit->user;
    visit->call.domain = at ? at + 1 : "";
    if (at)
        *at = '\0';
}

static bool judge(const struct cedar_caller *caller, struct buffer *user, void *context, struct error *err)
{
    struct visit *visit = context;
    const struct gateway_command *command = visit->command = gateway_command_of(caller->command);
    visit->caller = caller;
    visit->call.command = caller->command;
    visit->call.target = caller->target;
    if (!command)
        return error_set(err, ERROR_UNSUPPORTED, "command %d is not supported", caller->command);
    /* Its sockets are in a private folder, but its port is not. */
    if (caller->account && !is_pools_own(caller) && config_is_personal(visit->terms->config))
        return error_set(err, ERROR_DENIED, "this is a personal pool, and not %s's", caller->account);
    const struct standing *standing =
        standing_at(visit, command->role == ROLE_GATEWAY ? call_dialled(&visit->call) : command->role, err);
    if (!standing)
        return false;
    buffer_add_text(user, standing->identity);
    name_caller(visit, standing->identity);
    visit->standing = standing;
    AUTO_FREE char *deed = xasprintf("command %d", caller->command);
    struct peer peer = {.user = visit->call.user,
                        .domain = visit->call.domain,
                        .permissions = standing->permissions,
                        .scope = standing->scope};
    return peer_check_permission(&peer, command->permission, deed, err) &&
           visit->terms->admit(standing->identity, !caller->has_resumed, visit->terms->context, err);
}

static bool admit_proved(void *context, struct error *err)
{
    const struct visit *visit = context;
    return visit->terms->admit(visit->standing->identity, true, visit->terms->context, err);
}

static bool say_allowed(struct call *call, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_bool(ad, ATTR("AuthorizationSucceeded"), true);
    cedar_put_ad(call->stream, ad, NULL);
    return cedar_send(call->stream, err);
}

static bool obey(struct visit *visit, struct error *err)
{
    struct call *call = &visit->call;
    log_debug("command %d from %s@%s at %s", call->command, call->user, call->domain, visit->terms->address);
    cedar_set_patience(call->stream, CALL_PATIENCE_MS);
    cedar_set_limit(call->stream, message_limit_for(visit->standing->permissions));
    if (visit->caller->has_resumed)
        cedar_on_proof(call->stream, admit_proved, visit);
    (void)attr_ration(visit->command->permission <= PERMISSION_READ);
    command_handler *handler = visit->caller->only_asks ? say_allowed : visit->command->handler;
    return (handler(call, err) && cedar_flush(call->stream, err)) ||
           error_prefix(err, "command %d of %s@%s", call->command, call->user, call->domain);
}

void visit_serve(int fd, const struct visit_terms *terms)
{
    CLEANUP(cedar_free) struct cedar *stream = cedar_new(fd, HANDSHAKE_TIMEOUT_MS);
    AUTO_CEDAR_CALLER struct cedar_caller caller = {0};
    struct visit visit = {.call = {.stream = stream, .config = terms->config}, .terms = terms};
    struct cedar_server server = {terms->config, CONDOR_VERSION_STRING, judge, &visit};
    struct error err;
    (void)attr_ration(true);
    if (!cedar_accept(stream, &server, &caller, &err) || !obey(&visit, &err))
        log_warning("%s: %s", terms->address, err.text);
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        channel_close(visit.standings[role].channel);
        free(visit.standings[role].identity);
        free(visit.standings[role].scope);
    }
    free(visit.user);
}

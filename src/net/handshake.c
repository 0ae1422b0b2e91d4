#include "net/handshake.h"

#include "base/clock.h"
#include "base/file.h"
#include "net/keyring.h"
#include "net/role.h"
#include "protocol/transfer_ticket.h"

enum {
    /* All that a stranger can make us keep. */
    MAX_HANDSHAKE_BYTES = 2 * TOKEN_MAX_BYTES,
    MAX_STRANGERS = 4096,
};

struct handshake {
    struct wire *wire;
    enum role role;
    struct credentials credentials;
    bool is_caller;
    struct tls *tls;
    size_t received; /* by TLS */
    bool peer_gave_up;
    const char *excuse; /* a caller's, for giving up */
    struct token token;
    struct invitation invitation; /* unless it has no id */
};

size_t handshake_stranger_limit(void)
{
    return MIN(MAX_STRANGERS, fd_limit() / 4);
}

void preamble_put(struct wire *wire, enum role role, const char *identity)
{
    buffer_add_text(&wire->out, PREAMBLE_MAGIC);
    wire_put_clear(wire, MSG(call, .role = role, .ticket_identity = identity));
}

bool handshake_take(struct wire *wire, enum message_type type, struct message *message, struct error *err)
{
    struct bytes encoded;
    enum message_type found;
    *message = (struct message){0};
    if (!wire_peek(wire, CLEAR_MAX_BYTES, &encoded, err))
        return error_set(err, ERROR_INVALID, "the other side does not speak Kuntur's protocol");
    if (!encoded.data)
        return true;
    if (!message_peek_type(encoded, &found, err))
        return false;
    if (found != type && found != MSG_FAILURE)
        return message_unexpected(&(struct message){.type = found}, err);
    wire_advance(wire);
    return message_decode(encoded, message, err) &&
           (found != MSG_FAILURE || message_unexpected(message, err));
}

bool preamble_take(struct wire *wire, struct message *call, struct error *err)
{
    *call = (struct message){0};
    if (memcmp(buffer_text(&wire->in), PREAMBLE_MAGIC, MIN(wire->in.size, PREAMBLE_MAGIC_BYTES)) != 0)
        return error_set(err, ERROR_UNSUPPORTED, "the caller does not speak Kuntur's protocol");
    if (wire->in.size < PREAMBLE_MAGIC_BYTES)
        return true;
    wire->in_used = PREAMBLE_MAGIC_BYTES;
    bool taken = handshake_take(wire, MSG_CALL, call, err);
    wire->in_used = 0;
    if (taken && call->type == MSG_CALL &&
        (call->call.role >= ROLE_PORT || strlen(call->call.ticket_identity) > TICKET_MAX_IDENTITY))
        return error_set(err, ERROR_INVALID, "the call is for no daemon that this host knows");
    return taken;
}

static struct handshake *handshake_new(struct wire *wire, enum role role,
                                       const struct credentials *credentials)
{
    struct handshake *handshake = NEW(struct handshake);
    *handshake = (struct handshake){.wire = wire, .role = role, .credentials = *credentials};
    return handshake;
}

struct handshake *handshake_call(struct wire *wire, enum role role, const struct credentials *credentials)
{
    preamble_put(wire, role, ticket_identity(credentials->ticket));
    struct handshake *handshake = handshake_new(wire, role, credentials);
    handshake->is_caller = true;
    if (credentials->invitation)
        handshake->invitation = *credentials->invitation;
    return handshake;
}

struct handshake *handshake_answer(struct wire *wire, enum role role, const struct credentials *credentials)
{
    const char *domain = credentials->config ? config_string(*credentials->config, KNOB_TRUST_DOMAIN) : "";
    wire_put_clear(wire, MSG(greeting, .trust_domain = domain));
    return handshake_new(wire, role, credentials);
}

void handshake_free(struct handshake *handshake)
{
    if (!handshake)
        return;
    tls_free(handshake->tls);
    token_release(&handshake->token);
    free(handshake);
}

const char *handshake_invitation(const struct handshake *handshake)
{
    return *handshake->invitation.id ? handshake->invitation.id : NULL;
}

struct token handshake_take_token(struct handshake *handshake)
{
    struct token token = handshake->token;
    handshake->token = (struct token){0};
    return token;
}

/* The role goes into the key because the call, which names it, could be altered on the way. */
static bool derive_key(const struct handshake *handshake, struct secret *key, struct error *err)
{
    struct bytes material = {(const char *)handshake->token.signature.bytes, SECRET_BYTES};
    if (handshake_invitation(handshake))
        material = (struct bytes){handshake->invitation.key, INVITATION_KEY_DIGITS};
    else if (!handshake->credentials.config)
        material = (struct bytes){handshake->credentials.ticket.data, TICKET_KEY_BYTES};
    return secret_derive(material, "kuntur tls", role_names(handshake->role)->file, key, err);
}

static bool recognise(struct handshake *handshake, struct bytes identity, struct error *err)
{
    const struct gate *gate = handshake->credentials.gate;
    AUTO_FREE char *text = xstrndup(identity.data, identity.size);
    const char *id = text_after(text, INVITATION_PREFIX);
    if (!id || !gate)
        return keyring_complete(*handshake->credentials.config, identity, &handshake->token, err) &&
               (!gate || gate_check_token(gate, &handshake->token, err));
    const struct invitation *found = invitations_find(&gate->invitations, id, clock_wall_seconds(), err);
    if (found)
        handshake->invitation = *found;
    return found;
}

static bool find_key(struct bytes identity, struct secret *key, void *context, struct error *err)
{
    struct handshake *handshake = context;
    token_release(&handshake->token);
    handshake->invitation = (struct invitation){0};
    return (!handshake->credentials.config || recognise(handshake, identity, err)) &&
           derive_key(handshake, key, err);
}

static bool choose_token(struct handshake *handshake, const char *trust_domain, struct error *err)
{
    const struct credentials *own = &handshake->credentials;
    if (keyring_choose(*own->config, trust_domain, own->user, own->is_daemon, &handshake->token, err) ||
        (err->kind == ERROR_NOT_FOUND && own->fetch_token &&
         own->fetch_token(*own->config, &handshake->token)))
        return true;
    handshake->excuse =
        err->kind == ERROR_NOT_FOUND ? "it has no token or key for this pool" : "its token has expired";
    err->kind = ERROR_DENIED;
    return false;
}

static bool start_as_caller(struct handshake *handshake, struct error *err)
{
    const struct credentials *own = &handshake->credentials;
    struct message message;
    if (!handshake_take(handshake->wire, MSG_GREETING, &message, err)) {
        handshake->peer_gave_up = true;
        return false;
    }
    if (message.type != MSG_GREETING)
        return true;
    struct secret key;
    if ((own->config && !choose_token(handshake, message.greeting.trust_domain, err)) ||
        !derive_key(handshake, &key, err))
        return false;
    AUTO_FREE char *invited = own->invitation ? xasprintf(INVITATION_PREFIX "%s", own->invitation->id) : NULL;
    handshake->tls = tls_new_client(invited ?: handshake->token.claims ?: "ticket", &key, err);
    return handshake->tls;
}

static bool continue_tls(struct handshake *handshake, struct error *err)
{
    struct wire *wire = handshake->wire;
    struct bytes input = wire_unread(wire);
    /* A frame this small starts with a zero, and no TLS record does. */
    if (!handshake->received && input.size && !input.data[0]) {
        handshake->peer_gave_up = true;
        return handshake_take(wire, MSG_FAILURE, &(struct message){0}, err) ||
               error_prefix(err, handshake->is_caller ? "it refused us" : "it gave up");
    }
    size_t before = input.size, answered = wire->out.size;
    bool done;
    if (!tls_shake(handshake->tls, &input, &wire->out, &done, err)) {
        if (wire->out.size > answered)
            buffer_truncate(&wire->out, answered); /* our words say more than OpenSSL's alert */
        return false;
    }
    wire->in_used += before - input.size;
    handshake->received += before - input.size;
    if (handshake->received > MAX_HANDSHAKE_BYTES)
        return error_set(err, ERROR_LIMIT, "the handshake is too long: the limit is %d bytes",
                         MAX_HANDSHAKE_BYTES);
    return !done || wire_secure(wire, TAKE(handshake->tls), err);
}

static bool advance(struct handshake *handshake, struct error *err)
{
    if (!handshake->tls && handshake->is_caller && !start_as_caller(handshake, err))
        return false;
    if (!handshake->tls && !handshake->is_caller &&
        !(handshake->tls = tls_new_server(find_key, handshake, err)))
        return false;
    return !handshake->tls || continue_tls(handshake, err);
}

bool handshake_step(struct handshake *handshake, struct error *err)
{
    if (advance(handshake, err))
        return true;
    if (!handshake->peer_gave_up && !handshake->wire->tls) {
        /* A caller's own error lists its files, which a daemon that is yet unproved need not learn. */
        const char *text = handshake->excuse ?: err->text;
        wire_put_clear(handshake->wire, MSG(failure, .kind = ERROR_DENIED, .text = text));
    }
    return err->kind == ERROR_DENIED ? error_prefix(err, "authentication failed") : false;
}

#include "cedar/handshake.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cedar/bearer.h"
#include "cedar/frames.h"
#include "cedar/neighbour.h"
#include "cedar/offer.h"
#include "cedar/session.h"

enum {
    COMMAND_SHARED_PORT = 75,
    COMMAND_AUTHENTICATE = 60010,
    COMMAND_QUESTION = 60040,

    METHOD_FS = 4,
    METHOD_TOKEN = 2048,

    STRANGER_MAX_MESSAGE_BYTES = 4 * TOKEN_MAX_BYTES,
    LONGEST_LABEL = 256,
    NONCE_DIGITS = 32,

    LONGEST_SESSION_SECONDS = 24 * 3600,
    /* A client that shows a session too late fails its call, so it is ours that lasts longer. */
    SESSION_GRACE_SECONDS = 60
};

/* A session's id travels in the clear, and only an encrypted message shows that the caller has its key. So
 * sessions are only for commands that begin with such a message. These are the frequent ones: queries of the
 * pool, advertising, and the queue's. 421 has no message, but follows every submission and does nothing. */
static const int resumable_commands[] = {5,  6,   7,   12,  20,  48,  50,  53,  58,   74,
                                         78, 421, 478, 488, 489, 515, 516, 519, 1111, 1112};

struct handshake {
    struct cedar *stream;
    const struct cedar_server *server;
    struct cedar_caller *caller;
    const struct offer *offer;
    struct neighbour neighbour;
    struct session session;
    int64_t seconds; /* for which the caller may use the session */
};

void cedar_caller_release(struct cedar_caller *caller)
{
    free(caller->account);
    free(caller->claims);
    free(caller->version);
    free(caller->target);
    *caller = (struct cedar_caller){0};
}

static void set_label(char **label, const char *text)
{
    free(*label);
    *label = xstrndup(text, strnlen(text, LONGEST_LABEL));
    text_make_printable(*label);
}

static bool set_command(struct cedar_caller *caller, int64_t command, struct error *err)
{
    if (command < 0 || command > INT32_MAX)
        return error_set(err, ERROR_INVALID, "the caller names no command");
    caller->command = (int)command;
    return true;
}

static bool send_ad(struct cedar *stream, const struct classad *ad, struct error *err)
{
    cedar_put_ad(stream, ad, NULL);
    return cedar_send(stream, err) && cedar_flush(stream, err);
}

/* Leaves the error as it is, and returns false. */
static bool refuse(struct cedar *stream, const struct classad *ad)
{
    struct error ignored;
    (void)send_ad(stream, ad, &ignored);
    return false;
}

/* Clients show any word but AUTHORIZED to their user. */
static const char *code_of_refusal(const struct error *err)
{
    return err->kind == ERROR_UNSUPPORTED ? "CMD_NOT_FOUND"
           : err->kind == ERROR_DENIED    ? "DENIED"
                                          : "UNAVAILABLE";
}

static bool read_opening(struct cedar *stream, struct offer *offer, struct cedar_caller *caller,
                         struct error *err)
{
    frames_begin_handshake(stream);
    int64_t command = cedar_get_int(stream);
    if (command == COMMAND_SHARED_PORT) {
        AUTO_BUFFER struct buffer target = {0};
        set_label(&caller->target, cedar_get_text(stream, &target));
        (void)cedar_finish(stream, err);
        frames_begin_handshake(stream);
        command = cedar_get_int(stream);
    }
    if (!cedar_check(stream, err))
        return false;
    if (command != COMMAND_AUTHENTICATE)
        return error_set(
            err, ERROR_DENIED,
            "the caller gave command %lld without authenticating; it needs SEC_CLIENT_NEGOTIATION = "
            "REQUIRED",
            (long long)command);
    if (!offer_read(stream, offer, err))
        return false;
    set_label(&caller->version, offer_text(offer, OFFER_VERSION));
    caller->only_asks =
        text_to_int(offer_text(offer, OFFER_COMMAND), &command) && command == COMMAND_QUESTION;
    const char *number = offer_text(offer, caller->only_asks ? OFFER_COMMAND_IN_QUESTION : OFFER_COMMAND);
    return set_command(caller, text_to_int(number, &command) ? command : -1, err);
}

static bool resume(struct handshake *handshake, struct error *err)
{
    const struct cedar_server *server = handshake->server;
    struct cedar_caller *caller = handshake->caller;
    /* Without our nonce in the transcript, a recording of the call could be played again. */
    if (!offer_has(handshake->offer, OFFER_WANTS_RESUME_REPLY, "true"))
        return error_set(err, ERROR_DENIED, "the caller needs SEC_ENABLE_RESUME_SERVER_RESPONSE = true");
    AUTO_BUFFER struct buffer user = {0};
    char nonce[NONCE_DIGITS + 1];
    caller->has_resumed = true;
    bool is_open = session_open(server->config, offer_text(handshake->offer, OFFER_SESSION),
                                &handshake->session, caller, err) &&
                   (!caller->account || neighbour_may_be(handshake->neighbour, caller->uid) ||
                    error_set(err, ERROR_DENIED, "the caller's session is another user's or host's"));
    bool ok = is_open && server->judge(caller, &user, server->context, err) &&
              secret_draw_digits(nonce, NONCE_DIGITS, err);
    AUTO_AD struct classad *reply = classad_new(NULL);
    if (!ok) {
        /* SID_NOT_FOUND makes the caller forget the session, so that a new token can take effect. */
        classad_set_string(reply, ATTR("ReturnCode"),
                           !is_open || err->kind == ERROR_DENIED ? "SID_NOT_FOUND" : code_of_refusal(err));
        return refuse(handshake->stream, reply);
    }
    classad_set_string(reply, ATTR("ReturnCode"), "AUTHORIZED");
    classad_set_string(reply, ATTR("Nonce"), nonce);
    classad_set_string(reply, ATTR("RemoteVersion"), server->version);
    return send_ad(handshake->stream, reply, err) &&
           frames_encrypt(handshake->stream, &handshake->session.key, err);
}

static unsigned common_methods(const struct handshake *handshake)
{
    const struct offer *offer = handshake->offer;
    if (offer_has(offer, OFFER_AUTHENTICATION, "NEVER"))
        return 0;
    bool has_token = offer_has(offer, OFFER_METHODS, "TOKEN") || offer_has(offer, OFFER_METHODS, "IDTOKENS");
    return (handshake->neighbour.is_here && offer_has(offer, OFFER_METHODS, "FS") ? METHOD_FS : 0U) |
           (has_token ? METHOD_TOKEN : 0U);
}

static struct classad *policy_ad(const struct handshake *handshake, unsigned methods, const char *cipher)
{
    const struct config *config = handshake->server->config;
    const char *list = !methods               ? ""
                       : methods == METHOD_FS ? "FS"
                       : methods & METHOD_FS  ? "FS,TOKEN"
                                              : "TOKEN";
    AUTO_BUFFER struct buffer keys = {0}, seconds = {0};
    if (methods & METHOD_TOKEN)
        bearer_list_keys(config, &keys);
    buffer_add_int(&seconds, handshake->seconds);
    struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("Enact"), "YES");
    classad_set_string(ad, ATTR("Authentication"), "YES");
    classad_set_string(ad, ATTR("Encryption"), "YES");
    classad_set_string(ad, ATTR("Integrity"), "YES");
    classad_set_bool(ad, ATTR("AuthRequired"), true);
    classad_set_string(ad, ATTR("AuthMethods"), list);
    classad_set_string(ad, ATTR("AuthMethodsList"), list);
    classad_set_string(ad, ATTR("CryptoMethods"), cipher);
    classad_set_string(ad, ATTR("CryptoMethodsList"), cipher);
    classad_set_string(ad, ATTR("RemoteVersion"), handshake->server->version);
    classad_set_string(ad, ATTR("TrustDomain"), config_string(config, KNOB_TRUST_DOMAIN));
    classad_set_string(ad, ATTR("IssuerKeys"), buffer_text(&keys));
    classad_set_string(ad, ATTR("SessionDuration"), buffer_text(&seconds));
    classad_set_int(ad, ATTR("SessionLease"), 0);
    return ad;
}

/* An empty list of methods or ciphers is what makes a client say why it is refused. */
static bool agree_on_key(struct handshake *handshake, unsigned methods, struct error *err)
{
    const struct offer *offer = handshake->offer;
    bool encrypts = offer_has(offer, OFFER_CIPHERS, "AES") && !offer_has(offer, OFFER_ENCRYPTION, "NEVER");
    AUTO_AD struct classad *policy = policy_ad(handshake, methods, encrypts ? "AES" : "");
    if (!methods)
        error_set(
            err, ERROR_DENIED,
            "the caller must authenticate with IDTOKENS or, on this host, FS; it offers '%.100s' (%.20s)",
            offer_text(offer, OFFER_METHODS), offer_text(offer, OFFER_AUTHENTICATION));
    else if (!encrypts)
        error_set(err, ERROR_DENIED, "the caller must encrypt with AES; it offers '%.100s' (%.20s)",
                  offer_text(offer, OFFER_CIPHERS), offer_text(offer, OFFER_ENCRYPTION));
    if (!methods || !encrypts)
        return refuse(handshake->stream, policy);
    AUTO_BUFFER struct buffer public_key = {0};
    CLEANUP(exchange_free) struct exchange *exchange = exchange_new(&public_key, err);
    if (!exchange)
        return false;
    classad_set_string(policy, ATTR("ECDHPublicKey"), buffer_text(&public_key));
    return send_ad(handshake->stream, policy, err) &&
           exchange_finish(exchange, offer_text(offer, OFFER_PUBLIC_KEY), &handshake->session.key, err);
}

static bool log_in_by_token(struct handshake *handshake, struct error *err)
{
    AUTO_TOKEN struct token token = {0};
    if (!bearer_log_in(handshake->stream, handshake->server->config, &token, err))
        return false;
    handshake->session.signature = token.signature;
    handshake->caller->claims = TAKE(token.claims);
    return true;
}

/* Each method has one try. The error is that of the last. */
static bool log_in(struct handshake *handshake, unsigned methods, struct error *err)
{
    struct cedar *stream = handshake->stream;
    error_set(err, ERROR_DENIED, "the caller has given up authenticating");
    for (;;) {
        unsigned open = methods & (unsigned)cedar_get_int(stream),
                 chosen = open & METHOD_FS ? METHOD_FS : open;
        (void)cedar_finish(stream, err);
        cedar_put_int(stream, chosen);
        if (!cedar_send(stream, err) || !chosen)
            return false;
        if (chosen == METHOD_FS ? neighbour_log_in(stream, handshake->neighbour, handshake->caller, err)
                                : log_in_by_token(handshake, err))
            break;
        methods &= ~chosen;
    }
    cedar_put_int(stream, 0); /* no key follows: ECDH has given one */
    return cedar_send(stream, err);
}

/* A client insists on a session. Where it is to have none, it gets one for a command that it never gives. */
static void grant_session(struct handshake *handshake, struct classad *verdict)
{
    int command = handshake->caller->command;
    bool is_resumable = false;
    for (size_t i = 0; i < COUNT_OF(resumable_commands); i++)
        is_resumable |= resumable_commands[i] == command;
    handshake->session.expires_at = clock_wall_seconds() + handshake->seconds + SESSION_GRACE_SECONDS;
    AUTO_BUFFER struct buffer id = {0}, commands = {0};
    struct error err;
    if (is_resumable &&
        !session_seal(handshake->server->config, &handshake->session, handshake->caller, &id, &err))
        log_debug("callers must log in for every command: %s", err.text);
    buffer_add_int(&commands, id.size || handshake->caller->only_asks ? command : -1);
    classad_set_string(verdict, ATTR("Sid"), id.size ? buffer_text(&id) : "none");
    classad_set_string(verdict, ATTR("ValidCommands"), buffer_text(&commands));
}

static bool start_afresh(struct handshake *handshake, struct error *err)
{
    int64_t asked;
    handshake->seconds = text_to_int(offer_text(handshake->offer, OFFER_DURATION), &asked) && asked > 0
                             ? MIN(asked, LONGEST_SESSION_SECONDS)
                             : LONGEST_SESSION_SECONDS;
    unsigned methods = common_methods(handshake);
    if (!agree_on_key(handshake, methods, err) || !log_in(handshake, methods, err) ||
        !frames_encrypt(handshake->stream, &handshake->session.key, err))
        return false;
    AUTO_BUFFER struct buffer user = {0};
    bool ok = handshake->server->judge(handshake->caller, &user, handshake->server->context, err);
    AUTO_AD struct classad *verdict = classad_new(NULL);
    classad_set_string(verdict, ATTR("ReturnCode"), ok ? "AUTHORIZED" : code_of_refusal(err));
    classad_set_string(verdict, ATTR("User"), buffer_text(&user));
    if (!ok)
        return refuse(handshake->stream, verdict);
    classad_set_bool(verdict, ATTR("TriedAuthentication"), true);
    grant_session(handshake, verdict);
    return send_ad(handshake->stream, verdict, err);
}

bool cedar_accept(struct cedar *stream, const struct cedar_server *server, struct cedar_caller *caller,
                  struct error *err)
{
    AUTO_OFFER struct offer offer = {0};
    struct handshake handshake = {.stream = stream, .server = server, .caller = caller, .offer = &offer};
    set_label(&caller->version, "");
    set_label(&caller->target, "");
    size_t limit = stream->limit;
    cedar_set_limit(stream, STRANGER_MAX_MESSAGE_BYTES);
    if (!read_opening(stream, &offer, caller, err))
        return false;
    handshake.neighbour = neighbour_of(stream->fd);
    bool ok =
        offer_has(&offer, OFFER_USE_SESSION, "YES") ? resume(&handshake, err) : start_afresh(&handshake, err);
    explicit_bzero(&handshake.session, sizeof handshake.session);
    cedar_set_limit(stream, limit);
    return ok;
}

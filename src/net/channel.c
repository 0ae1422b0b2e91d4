#include "net/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/account.h"
#include "net/address.h"
#include "net/handshake.h"
#include "net/local.h"
#include "net/openssl.h"
#include "protocol/transfer_ticket.h"

enum {
    GATHERED_BYTES = 64 << 10,
    FETCHED_TOKEN_SECONDS = 24 * 3600,
};

struct channel {
    struct wire wire;
    struct message received; /* of no type until there is one */
    struct buffer lent;      /* what it points into, once the wire has moved on */
    int patience_ms;         /* with a silent peer; -1 is no limit */
    bool input_ended;
    struct error why_ended;
    atomic_bool interrupted;
    struct bytes awaited_ticket; /* of an accepted one */
    struct handshake *handshake; /* of the same between hosts, until it is over */
};

static struct channel *channel_new(int fd, bool is_remote)
{
    if (fd < 0)
        return NULL;
    struct channel *channel = NEW(struct channel);
    channel->wire = wire_of(fd, is_remote);
    channel->wire.accepts_fds = !is_remote;
    channel->patience_ms = -1;
    return channel;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    message_release(&channel->received);
    buffer_release(&channel->lent);
    handshake_free(channel->handshake);
    wire_release(&channel->wire);
    free(channel);
}

void channel_interrupt(struct channel *channel)
{
    channel->interrupted = true;
    (void)shutdown(channel->wire.fd, SHUT_RDWR);
}

static bool check_interrupt(const struct channel *channel, struct error *err)
{
    return !channel->interrupted || error_set(err, ERROR_UNAVAILABLE, "the connection was interrupted");
}

static bool await(struct channel *channel, short events, int timeout_ms, struct error *err)
{
    if (fd_await(channel->wire.fd, events, timeout_ms))
        return check_interrupt(channel, err);
    error_from_errno(err, "the other side does not answer");
    err->kind = ERROR_UNAVAILABLE;
    return false;
}

static void read_once(struct channel *channel)
{
    channel->input_ended = channel->input_ended || !wire_read(&channel->wire, &channel->why_ended);
}

static bool await_input(struct channel *channel, int timeout_ms, struct error *err)
{
    if (channel->input_ended) {
        *err = channel->why_ended;
        return false;
    }
    if (!await(channel, POLLIN, timeout_ms, err))
        return false;
    read_once(channel);
    return true;
}

/* Looks at the next message that has arrived, passing over heartbeats. */
static bool peek(struct channel *channel, struct bytes *encoded, struct error *err)
{
    for (;;) {
        enum message_type type;
        struct message message;
        if (!wire_peek(&channel->wire, MESSAGE_MAX_BYTES, encoded, err) ||
            (encoded->data && !message_peek_type(*encoded, &type, err)))
            return false;
        if (!encoded->data || type != MSG_HEARTBEAT)
            return true;
        if (!message_decode(*encoded, &message, err))
            return false;
        channel->patience_ms = heartbeat_silence_limit_ms(&message.heartbeat);
        wire_advance(&channel->wire);
    }
}

static const struct message *take_message(struct channel *channel, struct error *err)
{
    struct bytes encoded = {0};
    message_release(&channel->received);
    channel->received.type = 0;
    while (peek(channel, &encoded, err)) {
        if (encoded.data) {
            wire_advance(&channel->wire);
            return message_decode(encoded, &channel->received, err) ? &channel->received : NULL;
        }
        if (!await_input(channel, channel->patience_ms, err))
            break;
    }
    return NULL;
}

/* Reading may move the buffer, so the message that was last received is given a buffer of its own first. */
static void read_aside(struct channel *channel)
{
    struct wire *wire = &channel->wire;
    if (!fd_await(wire->fd, POLLIN, 0))
        return;
    if (!channel->lent.data && wire->in_used) {
        struct bytes unread = wire_unread(wire);
        channel->lent = wire->in;
        wire->in = (struct buffer){0};
        wire->in_used = 0;
        buffer_add(&wire->in, unread.data, unread.size);
    }
    read_once(channel);
}

bool channel_has_input(struct channel *channel)
{
    struct bytes encoded;
    struct error ignored;
    if (!peek(channel, &encoded, &ignored) || encoded.data)
        return true;
    read_aside(channel);
    return channel->input_ended || !peek(channel, &encoded, &ignored) || encoded.data;
}

/* A peer that hangs up on us may first have said why, which tells more than a broken pipe. */
static void explain_hang_up(struct channel *channel, struct error *err)
{
    struct bytes encoded;
    struct message message;
    struct error ignored;
    if (channel_has_input(channel) && peek(channel, &encoded, &ignored) && encoded.data &&
        message_decode(encoded, &message, &ignored)) {
        if (message.type == MSG_FAILURE)
            message_unexpected(&message, err);
        message_release(&message);
    }
}

bool channel_flush(struct channel *channel, struct error *err)
{
    if (!check_interrupt(channel, err))
        return false;
    while (wire_write(&channel->wire, err)) {
        if (!wire_is_blocked(&channel->wire))
            return true;
        /* A daemon that holds us back still sends heartbeats. */
        bool listens = channel->patience_ms >= 0 && !channel->input_ended;
        if (!await(channel, listens ? POLLOUT | POLLIN : POLLOUT, channel->patience_ms, err))
            return false;
        if (listens)
            read_aside(channel);
    }
    explain_hang_up(channel, err);
    return false;
}

bool channel_send(struct channel *channel, const struct message *message, struct error *err)
{
    return check_interrupt(channel, err) && wire_put(&channel->wire, message, -1, err) &&
           (wire_backlog(&channel->wire) < GATHERED_BYTES || channel_flush(channel, err));
}

bool channel_send_with_fd(struct channel *channel, const struct message *message, int fd, struct error *err)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_from_errno(err, "cannot pass a descriptor");
    return wire_put(&channel->wire, message, copy, err) && channel_flush(channel, err);
}

const struct message *channel_receive(struct channel *channel, struct error *err)
{
    if (!channel_flush(channel, err))
        return NULL;
    buffer_release(&channel->lent);
    return take_message(channel, err);
}

const struct message *channel_expect(struct channel *channel, enum message_type type, struct error *err)
{
    const struct message *message = channel_receive(channel, err);
    return message && (message->type == type || message_unexpected(message, err)) ? message : NULL;
}

int channel_fd(const struct channel *channel)
{
    return channel->wire.fd;
}

bool channel_is_local(const struct channel *channel)
{
    return !channel->wire.is_remote;
}

int channel_take_fd(struct channel *channel)
{
    return fd_take(&channel->wire.message_fd);
}

static bool await_until(struct channel *channel, int64_t deadline, struct error *err)
{
    return channel_flush(channel, err) &&
           await_input(channel, (int)MAX(deadline - clock_steady_ms(), 0), err);
}

/* Takes the handshake. */
static bool shake_hands(struct channel *channel, struct handshake *taken, struct error *err)
{
    CLEANUP(handshake_free) struct handshake *handshake = taken;
    int64_t deadline = clock_steady_ms() + HANDSHAKE_TIMEOUT_MS;
    while (!channel->wire.tls) {
        if (!await_until(channel, deadline, err))
            return false;
        if (!handshake_step(handshake, err)) {
            (void)wire_write(&channel->wire, &(struct error){0});
            return false;
        }
    }
    return channel_flush(channel, err);
}

static struct channel *call(const struct address *address, enum role role,
                            const struct credentials *credentials, struct error *err)
{
    AUTO_CHANNEL struct channel *channel = channel_new(address_connect(address, err), true);
    if (channel && !shake_hands(channel, handshake_call(&channel->wire, role, credentials), err)) {
        error_prefix(err, "the %s at %s port %d", role_names(role)->title, address->host, address->port);
        return NULL;
    }
    return TAKE(channel);
}

/* A daemon here knows us from the kernel, and vouches for us to other hosts. */
static bool fetch_token(const struct config *config, struct token *token)
{
    static const enum role issuers[] = {ROLE_ACCESS, ROLE_MANAGER, ROLE_EXECUTE};
    for (size_t i = 0; i < COUNT_OF(issuers); i++) {
        struct error ignored;
        AUTO_CHANNEL struct channel *channel =
            channel_new(local_dial(config, issuers[i], LOCAL_CLIENTS, true, &ignored), false);
        if (!channel || !channel_send(channel, MSG(token_fetch, .lifetime = FETCHED_TOKEN_SECONDS), &ignored))
            continue;
        const struct message *answer = channel_expect(channel, MSG_TOKEN_ISSUED, &ignored);
        if (answer && token_parse(answer->token_issued.token, token, &ignored))
            return true;
    }
    return false;
}

/* Whether the user wants to be known by a token even on this host. */
static bool insists_on_token(const struct config *config)
{
    AUTO_STRINGS struct strings methods = {0};
    const char *listed = config_string(config, KNOB_SEC_CLIENT_AUTHENTICATION_METHODS);
    strings_split(&methods, listed, LIST_SEPARATORS);
    return strcasestr(listed, "TOKEN") && !strings_contain_nocase(&methods, "FS");
}

static struct channel *call_daemon(const struct address *address, enum role role,
                                   const struct credentials *credentials, struct error *err)
{
    struct channel *channel = call(address, role, credentials, err);
    if (channel)
        channel->patience_ms = HANDSHAKE_TIMEOUT_MS; /* until the first heartbeat, which is due at once */
    return channel;
}

struct channel *channel_open(const struct config *config, const char *address, enum role role,
                             struct error *err)
{
    struct route route;
    if (!address_route(config, address, role, &route, err))
        return NULL;
    bool only_token = insists_on_token(config);
    if (route.is_local &&
        !(only_token && address_read_own(config, &route.address, err) && route.address.port))
        return channel_new(local_dial(config, role, LOCAL_CLIENTS, true, err), false);
    struct account account = account_of_uid(geteuid());
    struct credentials credentials = {
        .config = &config, .user = account.name, .fetch_token = only_token ? NULL : fetch_token};
    return call_daemon(&route.address, role, &credentials, err);
}

struct channel *channel_open_as_daemon(const struct config *config, enum role role, struct error *err)
{
    struct route route;
    if (!address_route(config, NULL, role, &route, err))
        return NULL;
    if (route.is_local)
        return channel_new(local_dial(config, role, LOCAL_CLIENTS, true, err), false);
    struct account account = account_of_uid(geteuid());
    struct credentials credentials = {.config = &config, .user = account.name, .is_daemon = true};
    return call_daemon(&route.address, role, &credentials, err);
}

struct channel *channel_open_invited(const char *address, const struct invitation *invitation,
                                     struct error *err)
{
    struct address parsed;
    return address_parse(address, &parsed, err)
               ? call_daemon(&parsed, ROLE_MANAGER, &(struct credentials){.invitation = invitation}, err)
               : NULL;
}

char *channel_local_socket(const struct config *config, const char *address, enum role role)
{
    struct route route;
    struct error ignored;
    bool is_local = address_route(config, address, role, &route, &ignored) && route.is_local;
    return is_local ? local_path(config, role, LOCAL_CALLS) : NULL;
}

static bool expect_in_time(struct channel *channel, enum message_type type, struct message *message,
                           struct error *err)
{
    int64_t deadline = clock_steady_ms() + HANDSHAKE_TIMEOUT_MS;
    do {
        if (!await_until(channel, deadline, err) || !handshake_take(&channel->wire, type, message, err))
            return false;
    } while (message->type != type);
    return true;
}

/* On one host the kernel vouches for the daemon, as the owner of $(RUN), so the ticket itself can be shown.
 */
static struct channel *show_ticket(const char *path, struct bytes ticket, struct error *err)
{
    uid_t owner = 0;
    AUTO_CHANNEL struct channel *channel = channel_new(local_connect(path, true, &owner, err), false);
    if (!channel)
        return NULL;
    AUTO_FREE char *copy = xstrdup(path);
    struct stat run;
    if (owner != geteuid() && (stat(dirname(copy), &run) < 0 || run.st_uid != owner)) {
        error_set(err, ERROR_DENIED, "'%s' is served by user %u, who does not own its directory", path,
                  owner);
        return NULL;
    }
    struct message answer;
    bool shown =
        channel_send(channel, MSG(call, .role = ROLE_ACCESS, .ticket_identity = ticket_identity(ticket)),
                     err) &&
        expect_in_time(channel, MSG_GREETING, &answer, err) &&
        channel_send(channel, MSG(ticket_shown, .ticket = ticket), err) &&
        expect_in_time(channel, MSG_OK, &answer, err);
    return shown ? TAKE(channel) : NULL;
}

static bool inspect_ticket(struct channel *channel, bool *is_proved, struct error *err)
{
    struct message shown;
    struct bytes ticket = channel->awaited_ticket;
    if (!handshake_take(&channel->wire, MSG_TICKET_SHOWN, &shown, err))
        return false;
    if (shown.type != MSG_TICKET_SHOWN)
        return true;
    if (!openssl_load(err))
        return false;
    *is_proved = shown.ticket_shown.ticket.size == ticket.size &&
                 openssl.CRYPTO_memcmp(shown.ticket_shown.ticket.data, ticket.data, ticket.size) == 0;
    if (!*is_proved)
        error_set(err, ERROR_DENIED, "authentication failed: the ticket is not this access point's");
    wire_put_clear(&channel->wire, *is_proved ? MSG(ok) : MSG_FAILURE_OF(err));
    channel->wire.accepts_fds = *is_proved;
    return *is_proved;
}

static bool check_ticket(struct bytes ticket, struct error *err)
{
    return ticket_identity(ticket) || error_set(err, ERROR_INVALID, "the transfer's ticket is damaged");
}

struct channel *channel_open_with_ticket(const char *address, const char *local_socket, struct bytes ticket,
                                         struct error *err)
{
    struct address parsed;
    if (!check_ticket(ticket, err))
        return NULL;
    if (local_socket)
        return show_ticket(local_socket, ticket, err);
    if (!address_parse(address, &parsed, err))
        return NULL;
    return call(&parsed, ROLE_ACCESS, &(struct credentials){.ticket = ticket}, err);
}

struct channel *channel_accept_with_ticket(int fd, struct bytes ticket, struct error *err)
{
    int family = AF_UNSPEC;
    (void)getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    AUTO_CHANNEL struct channel *channel = channel_new(fd, family != AF_UNIX);
    if (!channel)
        error_set(err, ERROR_UNAVAILABLE, "the transfer's connection did not arrive");
    if (!channel || !check_ticket(ticket, err))
        return NULL;
    channel->awaited_ticket = ticket;
    channel->wire.accepts_fds = false;
    if (family == AF_UNIX)
        wire_put_clear(&channel->wire, MSG(greeting));
    else
        channel->handshake =
            handshake_answer(&channel->wire, ROLE_ACCESS, &(struct credentials){.ticket = ticket});
    return wire_write(&channel->wire, err) ? TAKE(channel) : NULL;
}

/* What is written here is far less than a socket holds. */
bool channel_hear_proof(struct channel *channel, bool *is_proved, struct error *err)
{
    *is_proved = false;
    bool goes_on =
        wire_read(&channel->wire, err) && (channel->handshake ? handshake_step(channel->handshake, err)
                                                              : inspect_ticket(channel, is_proved, err));
    if (goes_on && channel->wire.tls) {
        handshake_free(TAKE(channel->handshake));
        *is_proved = true;
    }
    return wire_write(&channel->wire, goes_on ? err : &(struct error){0}) && goes_on;
}

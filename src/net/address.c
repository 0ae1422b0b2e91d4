#include "net/address.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    KEEPALIVE_IDLE_SECONDS = 60,
    KEEPALIVE_INTERVAL_SECONDS = 10,
};

/* Cuts "text" into host and port. The port is NULL if there is none. */
static char *split_host(char *text, char **port)
{
    char *colon = strchr(text, ':');
    char *bracket = strchr(text, ']');
    *port = NULL;
    if (*text == '[' && bracket && (!bracket[1] || bracket[1] == ':')) {
        *port = bracket[1] ? bracket + 2 : NULL;
        *bracket = '\0';
        return text + 1;
    }
    if (colon && !strchr(colon + 1, ':')) {
        *colon = '\0';
        *port = colon + 1;
    }
    return text;
}

bool address_parse(const char *text, struct address *address, struct error *err)
{
    const char *start = text + strspn(text, LIST_SEPARATORS "<");
    AUTO_FREE char *copy = xstrndup(start, strcspn(start, LIST_SEPARATORS "?>"));
    char *port;
    const char *host = split_host(copy, &port);
    int64_t number = DEFAULT_PORT;
    if (!*host || strlen(host) >= sizeof address->host || strpbrk(host, "[]<") ||
        (port && (!text_to_int(port, &number) || number < 0 || number > UINT16_MAX)))
        return error_set(err, ERROR_INVALID, "'%.300s' is not an address: write HOST or HOST:PORT", text);
    *address = (struct address){.port = (int)number, .has_port = port};
    memcpy(address->host, host, strlen(host));
    return true;
}

char *address_format(const struct address *address)
{
    bool v6 = strchr(address->host, ':');
    return xasprintf("<%s%s%s:%d>", v6 ? "[" : "", address->host, v6 ? "]" : "", address->port);
}

char *address_of_peer(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    char host[NI_MAXHOST];
    if (getpeername(fd, (struct sockaddr *)&peer, &size) < 0 ||
        getnameinfo((struct sockaddr *)&peer, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return xstrdup("an unknown address");
    const char *mapped = text_after(host, "::ffff:");
    return xstrdup(mapped ? mapped : host);
}

static char *own_address_path(const struct config *config)
{
    return path_join(config_string(config, KNOB_RUN), "address");
}

/* Not file_replace: the file need not outlive a power cut, and its syncs would slow every start. */
bool address_publish(const struct config *config, const struct address *address, struct error *err)
{
    AUTO_FREE char *path = own_address_path(config);
    AUTO_FREE char *text = address_format(address);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    return (fd >= 0 && dprintf(fd, "%s\n", text) > 0) || error_from_errno(err, "cannot write '%s'", path);
}

bool address_read_own(const struct config *config, struct address *address, struct error *err)
{
    AUTO_FREE char *path = own_address_path(config);
    AUTO_BUFFER struct buffer text = {0};
    return file_read(path, 2 * sizeof address->host, &text, err) &&
           address_parse(buffer_text(&text), address, err);
}

static bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && text_equal_nocase(a->host, b->host);
}

static bool is_own(const struct config *config, const struct address *address, enum role role)
{
    struct address own;
    struct error ignored;
    if (address_read_own(config, &own, &ignored) && address_equal(&own, address))
        return true;
    return role == ROLE_MANAGER && role_is_listed(config, role) &&
           address_parse(config_string(config, KNOB_COLLECTOR_HOST), &own, &ignored) &&
           address_equal(&own, address);
}

bool address_route(const struct config *config, const char *text, enum role role, struct route *route,
                   struct error *err)
{
    if (text && *text) {
        if (!address_parse(text, &route->address, err))
            return false;
        route->is_local = is_own(config, &route->address, role);
        return true;
    }
    route->is_local = role != ROLE_MANAGER || role_is_listed(config, role);
    if (route->is_local)
        return true;
    const char *manager = config_string(config, KNOB_COLLECTOR_HOST);
    if (!*manager)
        return error_set(
            err, ERROR_INVALID,
            "the configuration names no manager: set CONDOR_HOST, or add COLLECTOR to DAEMON_LIST");
    return address_parse(manager, &route->address, err) || error_prefix(err, "COLLECTOR_HOST");
}

bool fd_await(int fd, short events, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = events};
    long ready = TEMP_FAILURE_RETRY(poll(&wanted, 1, timeout_ms));
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

static void set_option(int fd, int level, int option, int value)
{
    (void)setsockopt(fd, level, option, &value, sizeof value);
}

void tcp_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
}

/* Sets errno on failure. */
static bool connect_in_time(int fd, const struct addrinfo *target)
{
    if (connect(fd, target->ai_addr, target->ai_addrlen) == 0)
        return true;
    int failure = 0;
    socklen_t size = sizeof failure;
    if (errno != EINPROGRESS || !fd_await(fd, POLLOUT, CONNECT_TIMEOUT_MS) ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) < 0)
        return false;
    errno = failure;
    return !failure;
}

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

int address_connect(const struct address *address, struct error *err)
{
    AUTO_FREE char *port = xasprintf("%d", address->port);
    CLEANUP(freeaddrinfo) struct addrinfo *found = NULL;
    int status = getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        error_set(err, ERROR_UNAVAILABLE, "cannot find the host '%s': %s", address->host,
                  gai_strerror(status));
        err->os_errno = EHOSTUNREACH;
        return -1;
    }
    for (const struct addrinfo *target = found; target; target = target->ai_next) {
        AUTO_FD int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd >= 0 && connect_in_time(fd, target)) {
            tcp_tune(fd);
            return fd_take(&fd);
        }
        error_from_errno(err, "cannot connect to %s port %s", address->host, port);
    }
    err->kind = ERROR_UNAVAILABLE;
    return -1;
}

bool address_is_loopback(const struct address *address)
{
    return text_after(address->host, "127.") || text_equal(address->host, "::1") ||
           text_equal_nocase(address->host, "localhost");
}

static void add_if_resolves(const char *name, const char *number, struct buffer *names)
{
    CLEANUP(freeaddrinfo) struct addrinfo *found = NULL;
    if (strpbrk(name, "* ") ||
        getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        char host[NI_MAXHOST];
        if (getnameinfo(each->ai_addr, each->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0 &&
            text_equal(host, number)) {
            buffer_printf(names, " %s", name);
            return;
        }
    }
}

void address_names(const char *number, const struct strings *candidates, struct buffer *names)
{
    buffer_add_text(names, number);
    CLEANUP(freeaddrinfo) struct addrinfo *found = NULL;
    char reverse[NI_MAXHOST];
    /* Whoever owns an address chooses its reverse name, so that counts only if it leads back. */
    if (getaddrinfo(number, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) == 0 &&
        getnameinfo(found->ai_addr, found->ai_addrlen, reverse, sizeof reverse, NULL, 0, NI_NAMEREQD) == 0)
        add_if_resolves(reverse, number, names);
    VEC_FOREACH (candidate, candidates)
        add_if_resolves(*candidate, number, names);
}

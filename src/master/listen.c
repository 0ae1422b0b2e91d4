#include "master/listen.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>

#include "base/file.h"

DEFINE_CLEANUP(struct ifaddrs *, freeifaddrs)
DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* How likely other hosts are to reach the address; 0 if it is of no use. */
static int reach_of(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP))
        return 0;
    bool is_v4 = address->sa_family == AF_INET;
    if (!is_v4 && (address->sa_family != AF_INET6 ||
                   IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr)))
        return 0;
    if (interface->ifa_flags & IFF_LOOPBACK)
        return 1 + is_v4;
    return (interface->ifa_flags & IFF_RUNNING ? 5 : 3) + is_v4;
}

static bool is_wanted(const struct strings *patterns, const char *name, const char *host)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, FNM_CASEFOLD) == 0 ||
            fnmatch(patterns->items[i], host, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool choose_host(const char *wanted, struct address *address, struct error *err)
{
    struct in6_addr number;
    if (inet_pton(AF_INET, wanted, &number) == 1 || inet_pton(AF_INET6, wanted, &number) == 1)
        return address_parse(wanted, address, err);
    AUTO_STRINGS struct strings patterns = {0};
    strings_split(&patterns, wanted, LIST_SEPARATORS);
    CLEANUP(freeifaddrs) struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return error_from_errno(err, "cannot list the network interfaces");
    int best = 0;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        char host[sizeof address->host];
        if (reach_of(each) > best &&
            getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), host, sizeof host, NULL, 0,
                        NI_NUMERICHOST) == 0 &&
            is_wanted(&patterns, each->ifa_name, host)) {
            best = reach_of(each);
            memcpy(address->host, host, strlen(host) + 1);
        }
    }
    return best || error_set(err, ERROR_INVALID,
                             "NETWORK_INTERFACE is '%s', which matches no interface that is up; "
                             "'ip address' lists them",
                             wanted);
}

static bool choose_port(const struct config *config, int *port, struct error *err)
{
    struct address manager = {0};
    const char *text = config_string(config, KNOB_COLLECTOR_HOST);
    if (*text && role_is_listed(config, ROLE_MANAGER) && !address_parse(text, &manager, err))
        return error_prefix(err, "COLLECTOR_HOST");
    int64_t number = manager.has_port ? manager.port : config_int(config, KNOB_SHARED_PORT_PORT);
    *port = (int)number;
    return number <= UINT16_MAX ||
           error_set(err, ERROR_INVALID, "SHARED_PORT_PORT must be at most %d", UINT16_MAX);
}

/* Replaces the port 0 with the one that was given. */
static int bind_to(const char *host, int *port, struct error *err)
{
    AUTO_FREE char *service = xasprintf("%d", *port);
    CLEANUP(freeaddrinfo) struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    AUTO_FD int fd = getaddrinfo(host, service, &hints, &found) != 0
                         ? -1
                         : socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        (found->ai_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)) < 0) ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, found->ai_addr, &found->ai_addrlen) < 0) {
        error_from_errno(err, "cannot listen on %s port %d", host, *port);
        return -1;
    }
    *port = ntohs(((const struct sockaddr_in *)found->ai_addr)->sin_port); /* at one place in both families */
    return fd_take(&fd);
}

bool listen_on_host(const struct config *config, int *fd, struct address *address, struct error *err)
{
    const char *wanted = config_string(config, KNOB_NETWORK_INTERFACE);
    bool on_all = !*wanted || text_equal(wanted, "*");
    if (!choose_host(on_all ? "*" : wanted, address, err))
        return false;
    address->port = 0;
    if (fd) {
        if (!choose_port(config, &address->port, err))
            return false;
        *fd = bind_to(on_all ? "::" : address->host, &address->port, err);
        if (*fd < 0 && on_all && err->os_errno == EAFNOSUPPORT)
            *fd = bind_to("0.0.0.0", &address->port, err);
        if (*fd < 0)
            return error_set(err, err->kind, "%s; check NETWORK_INTERFACE, and the port in %s", err->text,
                             role_is_listed(config, ROLE_MANAGER) ? "COLLECTOR_HOST" : "SHARED_PORT_PORT");
    }
    const char *forwarder = config_string(config, KNOB_TCP_FORWARDING_HOST);
    if (*forwarder)
        (void)snprintf(address->host, sizeof address->host, "%s", forwarder);
    return true;
}

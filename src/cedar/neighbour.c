/* In FS the caller makes a directory that we name, and is taken for its owner. By itself that would also be
 * satisfied by someone who passes our challenge on to another user's client, or who gets hold of another
 * user's directory. So the socket must have the same owner. */
#include "cedar/neighbour.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cedar/frames.h"
#include "net/account.h"

enum {
    CHALLENGE_DIGITS = 32,
    DIAGNOSIS_BYTES = 1024
};

/* One end of a TCP connection. */
struct end {
    int family; /* AF_INET also for such an address on an IPv6 socket */
    uint32_t host[4];
    in_port_t port;
    uint32_t interface;
};

static bool find_end(int fd, bool is_far, struct end *end)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {.six = {0}};
    socklen_t size = sizeof address;
    if ((is_far ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size)) < 0)
        return false;
    const struct sockaddr_in6 *six = &address.six;
    if (address.any.sa_family == AF_INET) {
        *end = (struct end){AF_INET, {address.four.sin_addr.s_addr}, address.four.sin_port, 0};
    } else if (address.any.sa_family != AF_INET6) {
        return false;
    } else if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr)) {
        *end = (struct end){AF_INET, {six->sin6_addr.s6_addr32[3]}, six->sin6_port, 0};
    } else {
        *end = (struct end){AF_INET6, {0}, six->sin6_port, six->sin6_scope_id};
        memcpy(end->host, &six->sin6_addr, sizeof end->host);
    }
    return true;
}

/* Of the socket at "near". See sock_diag(7). */
static bool ask_kernel(const struct end *near, const struct end *far, struct inet_diag_msg *facts)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = (uint8_t)near->family,
         .sdiag_protocol = IPPROTO_TCP,
         .id = {.idiag_sport = near->port,
                .idiag_dport = far->port,
                .idiag_if = near->interface,
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(request.body.id.idiag_src, near->host, sizeof near->host);
    memcpy(request.body.id.idiag_dst, far->host, sizeof far->host);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
        char extras[DIAGNOSIS_BYTES];
    } reply;
    AUTO_FD int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0 ||
        recv(fd, &reply, sizeof reply, MSG_DONTWAIT) < (ssize_t)NLMSG_LENGTH(sizeof reply.body) ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *facts = reply.body;
    return true;
}

struct neighbour neighbour_of(int fd)
{
    struct end ours, theirs;
    struct inet_diag_msg facts;
    if (!find_end(fd, false, &ours) || !find_end(fd, true, &theirs))
        return (struct neighbour){0};
    /* A socket that is closing has lost its owner, and one that listens is not the caller's. */
    if (ask_kernel(&theirs, &ours, &facts))
        return (struct neighbour){facts.idiag_state == TCP_ESTABLISHED, facts.idiag_uid};
    /* A kernel that does not know our end either is one that never tells. */
    bool is_loopback = theirs.family == AF_INET && ntohl(theirs.host[0]) >> 24 == IN_LOOPBACKNET;
    return (struct neighbour){.is_here =
                                  (is_loopback || memcmp(ours.host, theirs.host, sizeof ours.host) == 0) &&
                                  !ask_kernel(&ours, &theirs, &facts)};
}

/* Root's clients make the directory as the pool's account. */
bool neighbour_may_be(struct neighbour neighbour, uid_t uid)
{
    return neighbour.is_here && (neighbour.owner == uid || neighbour.owner == 0);
}

/* Clients insist on the address that they dialled. */
static bool choose_path(int fd, struct buffer *path, struct error *err)
{
    struct end ours;
    char host[INET6_ADDRSTRLEN], digits[CHALLENGE_DIGITS + 1];
    if (!find_end(fd, false, &ours) || !inet_ntop(ours.family, ours.host, host, sizeof host))
        return error_from_errno(err, "cannot find the address that the caller dialled");
    if (!secret_draw_digits(digits, CHALLENGE_DIGITS, err))
        return false;
    buffer_printf(path, "/tmp/FS_%s_%d_%s", host, ntohs(ours.port), digits);
    return true;
}

static bool check_directory(const char *path, struct neighbour neighbour, uid_t *uid, struct error *err)
{
    struct stat made;
    if (lstat(path, &made) < 0)
        return error_set(err, ERROR_DENIED,
                         "FS: the caller has not made '%s'; if its /tmp is another, it needs a token", path);
    if (!S_ISDIR(made.st_mode) || made.st_mode & (S_IRWXG | S_IRWXO) || made.st_nlink > 2)
        return error_set(err, ERROR_DENIED, "FS: '%s' is not a new, private directory", path);
    if (!neighbour_may_be(neighbour, made.st_uid))
        return error_set(err, ERROR_DENIED, "FS: '%s' belongs to uid %u, but the connection to uid %u", path,
                         made.st_uid, neighbour.owner);
    *uid = made.st_uid;
    return true;
}

bool neighbour_log_in(struct cedar *stream, struct neighbour neighbour, struct cedar_caller *caller,
                      struct error *err)
{
    AUTO_BUFFER struct buffer path = {0};
    bool has_path = choose_path(stream->fd, &path, err);
    cedar_put_text(stream, buffer_text(&path));
    (void)cedar_send(stream, err);
    (void)cedar_get_int(stream); /* whether it says that it has made it */
    bool ok = cedar_finish(stream, err) && has_path &&
              check_directory(buffer_text(&path), neighbour, &caller->uid, err);
    cedar_put_int(stream, ok ? 0 : -1);
    if (!cedar_send(stream, err) || !ok)
        return false;
    struct account account = account_of_uid(caller->uid);
    caller->account = xstrdup(account.name);
    return true;
}

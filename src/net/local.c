#include "net/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/unix_socket.h"
#include "net/trust.h"

char *local_path(const struct config *config, enum role role, enum local_file file)
{
    static const char *const endings[] = {
        [LOCAL_CLIENTS] = "sock", [LOCAL_CALLS] = "calls", [LOCAL_LOCK] = "lock"};
    return xasprintf("%s/%s.%s", config_string(config, KNOB_RUN), role_names(role)->file, endings[file]);
}

int local_listen(const char *path, struct error *err)
{
    int fd = unix_socket_listen(path, 0666);
    if (fd < 0)
        error_from_errno(err, "cannot listen on '%s'", path);
    return fd;
}

bool local_peer_uid(int fd, uid_t *uid, struct error *err)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return error_from_errno(err, "cannot learn who is at the other end of a socket");
    *uid = credentials.uid;
    return true;
}

int local_connect(const char *path, bool may_wait, uid_t *owner, struct error *err)
{
    AUTO_FD int fd = unix_socket_connect(path, may_wait);
    if (fd < 0) {
        error_from_errno(err, "cannot connect to '%s'", path);
        err->kind = err->os_errno == EACCES ? ERROR_DENIED : ERROR_UNAVAILABLE;
        return -1;
    }
    return local_peer_uid(fd, owner, err) ? fd_take(&fd) : -1;
}

int local_dial(const struct config *config, enum role role, enum local_file file, bool may_wait,
               struct error *err)
{
    AUTO_FREE char *path = local_path(config, role, file);
    uid_t owner = 0;
    AUTO_FD int fd = local_connect(path, may_wait, &owner, err);
    if (fd >= 0 && !trust_local_server(config, owner)) {
        error_set(err, ERROR_DENIED,
                  "'%s' is served by user %u, who is not you, root or the pool's account; if that user is "
                  "meant to run the pool, say so with CONDOR_IDS",
                  path, owner);
        return -1;
    }
    return fd_take(&fd);
}

int local_lock(const struct config *config, enum role role, struct error *err)
{
    AUTO_FREE char *path = local_path(config, role, LOCAL_LOCK);
    /* Private, because whoever can read the file can hold a lock that keeps the daemon from starting. */
    AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return fd_take(&fd);
    error_from_errno(err, "cannot lock '%s'", path);
    if (fd >= 0 && (err->os_errno == EAGAIN || err->os_errno == EACCES))
        error_set(err, ERROR_UNAVAILABLE, "another %s is running: it holds '%s'", role_names(role)->title,
                  path);
    return -1;
}

pid_t local_lock_holder(const struct config *config, enum role role)
{
    AUTO_FREE char *path = local_path(config, role, LOCAL_LOCK);
    AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

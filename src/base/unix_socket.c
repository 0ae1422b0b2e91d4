#include "base/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"

/* A path too long for sun_path goes through a descriptor of its directory. Sets errno on failure. */
static bool name_socket(const char *path, struct sockaddr_un *name, int *directory)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) < sizeof name->sun_path) {
        memcpy(name->sun_path, path, strlen(path));
        return true;
    }
    const char *file = basename(path);
    AUTO_FREE char *above = xstrndup(path, (size_t)(file - path));
    *directory = open(above, O_PATH | O_DIRECTORY | O_CLOEXEC);
    (void)snprintf(name->sun_path, sizeof name->sun_path, "/proc/self/fd/%d/%s", *directory, file);
    return *directory >= 0;
}

int unix_socket_listen(const char *path, mode_t mode)
{
    struct sockaddr_un name;
    AUTO_FD int directory = -1;
    (void)unlink(path);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listens = fd >= 0 && name_socket(path, &name, &directory) &&
                   bind(fd, (struct sockaddr *)&name, sizeof name) == 0 && chmod(path, mode) == 0 &&
                   listen(fd, SOMAXCONN) == 0;
    return listens ? fd_take(&fd) : -1;
}

int unix_socket_connect(const char *path, bool blocks)
{
    struct sockaddr_un name;
    AUTO_FD int directory = -1;
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (blocks ? 0 : SOCK_NONBLOCK), 0);
    bool connects = fd >= 0 && name_socket(path, &name, &directory) &&
                    TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&name, sizeof name)) == 0;
    return connects ? fd_take(&fd) : -1;
}

#include "net/errand.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/file.h"
#include "net/account.h"
#include "net/handshake.h"

struct errand {
    int reply_fd;
    struct address address; /* with no host, the errand is to name "uid" */
    uid_t uid;
};

static void *run(void *argument)
{
    AUTO_FREE struct errand *errand = argument;
    struct wire wire = wire_of(errand->reply_fd, false);
    struct error err;
    int fd = -1;
    struct account account = {0};
    if (*errand->address.host)
        fd = address_connect(&errand->address, &err);
    else
        account = account_of_uid(errand->uid);
    if (fd < 0 && !*account.name)
        wire_put_clear(&wire, MSG_FAILURE_OF(&err));
    else
        (void)wire_put(&wire, MSG(errand_done, .name = account.name), fd, &err);
    (void)wire_write(&wire, &err);
    wire_release(&wire);
    return NULL;
}

static int start(struct errand errand, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_from_errno(err, "cannot make a socket");
        return -1;
    }
    errand.reply_fd = ends[1];
    struct errand *copy = xmemdup(&errand, sizeof errand);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, copy);
    if (!errno) {
        (void)pthread_detach(thread);
        return ends[0];
    }
    error_from_errno(err, "cannot start a thread");
    free(copy);
    fd_release(&ends[0]);
    fd_release(&ends[1]);
    return -1;
}

int errand_connect(const struct address *address, struct error *err)
{
    return start((struct errand){.address = *address}, err);
}

int errand_name_user(uid_t uid, struct error *err)
{
    return start((struct errand){.uid = uid}, err);
}

bool errand_finish(int fd, struct errand_result *result, struct error *err)
{
    __attribute__((cleanup(wire_release))) struct wire wire = wire_of(fd, false);
    wire.accepts_fds = true;
    struct message message;
    if (!wire_read(&wire, err) || !handshake_take(&wire, MSG_ERRAND_DONE, &message, err))
        return false;
    if (message.type != MSG_ERRAND_DONE || (!*message.errand_done.name && wire.message_fd < 0))
        return error_set(err, ERROR_UNAVAILABLE, "this process has run out of file descriptors");
    result->fd = fd_take(&wire.message_fd);
    (void)snprintf(result->name, sizeof result->name, "%s", message.errand_done.name);
    return true;
}

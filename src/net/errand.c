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
    enum {
        ERRAND_CONNECT,
        ERRAND_NAME_USER,
        ERRAND_NAME_HOST
    } kind;
    struct address address;
    uid_t uid;
    struct strings candidates;
};

static void *run(void *argument)
{
    AUTO_FREE struct errand *errand = argument;
    struct wire wire = wire_of(errand->reply_fd, false);
    struct error err;
    int fd = -1;
    AUTO_BUFFER struct buffer names = {0};
    if (errand->kind == ERRAND_CONNECT)
        fd = address_connect(&errand->address, &err);
    else if (errand->kind == ERRAND_NAME_USER)
        buffer_add_text(&names, account_of_uid(errand->uid).name);
    else
        address_names(errand->address.host, &errand->candidates, &names);
    if (fd < 0 && errand->kind == ERRAND_CONNECT)
        wire_put_clear(&wire, MSG_FAILURE_OF(&err));
    else
        (void)wire_put(&wire, MSG(errand_done, .name = names.data), fd, &err);
    (void)wire_write(&wire, &err);
    wire_release(&wire);
    strings_release(&errand->candidates);
    return NULL;
}

static int start(struct errand errand, const struct strings *candidates, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_from_errno(err, "cannot make a socket");
        return -1;
    }
    errand.reply_fd = ends[1];
    struct errand *copy = xmemdup(&errand, sizeof errand);
    for (size_t i = 0; candidates && i < candidates->count; i++)
        strings_add(&copy->candidates, candidates->items[i]);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, copy);
    if (!errno) {
        (void)pthread_detach(thread);
        return ends[0];
    }
    error_from_errno(err, "cannot start a thread");
    strings_release(&copy->candidates);
    free(copy);
    fd_release(&ends[0]);
    fd_release(&ends[1]);
    return -1;
}

int errand_connect(const struct address *address, struct error *err)
{
    return start((struct errand){.kind = ERRAND_CONNECT, .address = *address}, NULL, err);
}

int errand_name_user(uid_t uid, struct error *err)
{
    return start((struct errand){.kind = ERRAND_NAME_USER, .uid = uid}, NULL, err);
}

int errand_name_host(const char *address, const struct strings *candidates, struct error *err)
{
    struct errand errand = {.kind = ERRAND_NAME_HOST};
    (void)snprintf(errand.address.host, sizeof errand.address.host, "%s", address);
    return start(errand, candidates, err);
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
    result->names = xstrdup(message.errand_done.name);
    return true;
}

#include "base/passing.h"

#include <assert.h>

union rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(PASSING_MOST_FDS * sizeof(int))];
};

ssize_t passing_send(int socket, struct bytes data, const int *fds, size_t count, int flags)
{
    assert(count <= PASSING_MOST_FDS);
    union rights rights = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(char *)data.data, data.size}, .msg_iovlen = 1};
    if (count) {
        rights.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(count * sizeof *fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&rights.header), fds, count * sizeof *fds);
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(count * sizeof *fds);
    }
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL);
}

ssize_t passing_receive(int socket, struct msghdr *message, int *fds, size_t count, int flags)
{
    assert(count <= PASSING_MOST_FDS);
    union rights rights;
    message->msg_control = &rights;
    /* Not CMSG_SPACE, whose padding would let in one more. */
    message->msg_controllen = count ? CMSG_LEN(count * sizeof *fds) : 0;
    ssize_t got = recvmsg(socket, message, flags | MSG_CMSG_CLOEXEC);
    if (got > 0 && count && message->msg_controllen && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(&rights.header), rights.header.cmsg_len - CMSG_LEN(0));
    message->msg_control = NULL;
    return got;
}

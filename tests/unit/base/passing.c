#include "base/passing.h"

#include <fcntl.h>

#include "base/file.h"
#include "unit/unit.h"

static void as_many_arrive_as_are_sent_and_expected(void **state)
{
    (void)state;
    for (size_t sent = 0; sent <= PASSING_MOST_FDS; sent++)
        for (size_t expected = 0; expected <= PASSING_MOST_FDS; expected++) {
            int ends[2], fds[PASSING_MOST_FDS] = {-1, -1};
            assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
            AUTO_FD int near = ends[0], far = ends[1];
            assert_int_equal(passing_send(near, bytes_of_text("abc"), ends, sent, 0), 3);

            char text[8] = "";
            struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text}, .msg_iovlen = 1};
            assert_int_equal(passing_receive(far, &message, fds, expected, 0), 3);
            assert_string_equal(text, "abc");
            assert_int_equal(!!(message.msg_flags & MSG_CTRUNC), sent > expected);
            for (size_t i = 0; i < PASSING_MOST_FDS; i++) {
                assert_int_equal(fcntl(fds[i], F_GETFD), i < MIN(sent, expected) ? FD_CLOEXEC : -1);
                fd_release(&fds[i]);
            }
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(as_many_arrive_as_are_sent_and_expected)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Two connections on one loop, joined by a socket pair. */
#include <event2/event.h>
#include <sys/socket.h>

#include "base/file.h"
#include "net/conn_setup.h"
#include "net/trust.h"
#include "unit/unit.h"

struct side {
    struct conn *conn;
    size_t received, to_stream;
    uint64_t next; /* each message carries its number */
    bool is_closed, refuses, pauses, closes;
    struct error why, failure;
};

struct pair {
    struct event_base *loop;
    struct side a, b;
};

/* The payload of a message is its number modulo 256, and a descriptor that comes with it holds that byte. */
static void send_numbered(struct side *side, size_t size, bool with_fd)
{
    char byte = (char)side->next;
    AUTO_FREE char *payload = memset(xmalloc(size + 1), byte, size);
    int ends[2] = {-1, -1};
    if (with_fd)
        assert_true(pipe(ends) == 0 && fd_write_all(ends[1], &byte, 1));
    fd_release(&ends[1]);
    conn_send_with_fd(side->conn,
                      MSG(log_append, .last = side->next++, .replay = with_fd, .events = {payload, size}),
                      ends[0]);
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct side *side = context;
    if (message->type == MSG_FAILURE)
        return !message_unexpected(message, &side->failure);
    const struct msg_log_append *body = &message->log_append;
    char byte = (char)side->received, found = 0;
    assert_int_equal(body->last, side->received++);
    for (size_t i = 0; i < body->events.size; i++)
        assert_true(body->events.data[i] == byte);
    AUTO_FD int fd = conn_take_fd(conn);
    assert_int_equal(fd >= 0, body->replay);
    assert_true(fd < 0 || (read(fd, &found, 1) == 1 && found == byte));
    conn_pause(conn, side->pauses);
    if (side->closes)
        conn_close(conn);
    return !side->refuses || error_set(err, ERROR_INVALID, "no, thank you");
}

static void on_drained(struct conn *conn, void *context)
{
    (void)conn;
    struct side *side = context;
    if (side->next < side->to_stream)
        send_numbered(side, 1, false);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct side *side = context;
    assert_false(side->is_closed);
    side->is_closed = true;
    side->why = *why;
}

/* "permissions" are those that a holds at b. */
static void pair_open(struct pair *pair, unsigned permissions)
{
    static const struct conn_handler handler = {
        .on_message = on_message, .on_drained = on_drained, .on_close = on_close};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *pair = (struct pair){.loop = event_base_new()};
    pair->a.conn = conn_adopt(pair->loop, ends[0], &handler, &pair->a);
    pair->b.conn = conn_new_local(&(struct conn_owner){pair->loop, &handler, .context = &pair->b}, ends[1],
                                  &(struct peer){.domain = "here", .permissions = permissions}, true);
}

static void pair_release(struct pair *pair)
{
    conn_free_all(pair->loop);
    event_base_free(pair->loop);
}
#define AUTO_PAIR __attribute__((cleanup(pair_release)))

#define RUN_UNTIL(pair, condition) \
    while (!(condition))           \
    assert_int_equal(event_base_loop((pair).loop, EVLOOP_ONCE), 0)

static void keeps_order_of_messages_and_descriptors(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    unsigned seed = 1;
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 100; i++)
            send_numbered(&pair.a, (size_t)rand_r(&seed) % (i % 25 ? 50 : 600000), rand_r(&seed) % 4 == 0);
        size_t slack = (size_t)rand_r(&seed) % 50;
        RUN_UNTIL(pair, pair.b.received + slack >= pair.a.next);
    }
    RUN_UNTIL(pair, pair.b.received == pair.a.next);
    assert_int_equal(conn_backlog(pair.a.conn), 0);
}

static void what_was_sent_outlives_a_close(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    for (int i = 0; i < 1000; i++)
        send_numbered(&pair.a, 2000, false);
    conn_close(pair.a.conn);
    assert_true(conn_any_sending(pair.loop));
    RUN_UNTIL(pair, pair.b.is_closed);
    assert_int_equal(pair.b.received, 1000);
    assert_false(pair.a.is_closed || conn_any_sending(pair.loop));
}

static void nothing_follows_a_close_inside_a_callback(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    pair.b.closes = true;
    send_numbered(&pair.a, 1, false);
    send_numbered(&pair.a, 1, true);
    RUN_UNTIL(pair, pair.a.is_closed);
    assert_int_equal(pair.b.received, 1);
    assert_false(pair.b.is_closed);
}

static void a_refusal_reaches_a_peer_that_is_still_sending(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    pair.b.refuses = true;
    for (int i = 0; i < 100; i++)
        send_numbered(&pair.a, 50000, false);
    RUN_UNTIL(pair, pair.a.is_closed);
    assert_string_equal(pair.a.failure.text, "no, thank you");
    assert_string_equal(pair.b.why.text, "no, thank you");
}

static void permission_comes_before_delivery(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSION_BIT(NONE) | PERMISSION_BIT(READ));
    send_numbered(&pair.a, 1, true);
    RUN_UNTIL(pair, pair.a.is_closed);
    assert_int_equal(pair.b.received, 0);
    assert_int_equal(pair.a.failure.kind, ERROR_DENIED);
    assert_contains(pair.a.failure.text, "needs DAEMON permission, which root@here lacks");
}

static void oversized_messages_are_refused_at_either_end(void **state)
{
    (void)state;
    AUTO_PAIR struct pair reader, sender;
    pair_open(&reader, PERMISSION_BIT(NONE) | PERMISSION_BIT(READ));
    send_numbered(&reader.a, 2 << 20, false);
    RUN_UNTIL(reader, reader.a.is_closed);
    assert_int_equal(reader.a.failure.kind, ERROR_LIMIT);

    pair_open(&sender, PERMISSIONS_ALL);
    send_numbered(&sender.a, MESSAGE_MAX_BYTES, false);
    RUN_UNTIL(sender, sender.b.is_closed);
    assert_int_equal(sender.a.why.kind, ERROR_LIMIT);
}

static void a_pause_holds_back_what_has_been_read(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    pair.b.pauses = true;
    for (int i = 0; i < 3; i++)
        send_numbered(&pair.a, 1, false);
    RUN_UNTIL(pair, pair.b.received);
    (void)event_base_loop(pair.loop, EVLOOP_NONBLOCK);
    assert_int_equal(pair.b.received, 1);
    pair.b.pauses = false;
    conn_pause(pair.b.conn, false);
    RUN_UNTIL(pair, pair.b.received == 3);
}

static void an_endless_stream_leaves_the_loop_to_others(void **state)
{
    (void)state;
    AUTO_PAIR struct pair pair;
    pair_open(&pair, PERMISSIONS_ALL);
    RUN_UNTIL(pair, conn_peer(pair.b.conn)->user);
    pair.a.to_stream = SIZE_MAX;
    send_numbered(&pair.a, 1, false);
    send_numbered(&pair.b, 1, false);
    RUN_UNTIL(pair, pair.a.received);
    assert_in_range(pair.a.next, 1, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_order_of_messages_and_descriptors),
        cmocka_unit_test(what_was_sent_outlives_a_close),
        cmocka_unit_test(nothing_follows_a_close_inside_a_callback),
        cmocka_unit_test(a_refusal_reaches_a_peer_that_is_still_sending),
        cmocka_unit_test(permission_comes_before_delivery),
        cmocka_unit_test(oversized_messages_are_refused_at_either_end),
        cmocka_unit_test(a_pause_holds_back_what_has_been_read),
        cmocka_unit_test(an_endless_stream_leaves_the_loop_to_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

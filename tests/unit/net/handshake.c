/* Both ends of a handshake in one thread, with the bytes carried across one at a time. */
#include "net/handshake.h"

#include "net/keyring.h"
#include "unit/net/keys.h"

struct end {
    struct wire wire;
    struct handshake *handshake;
    bool has_failed;
    struct error err;
};

struct meeting {
    struct end caller, daemon;
};

static void meeting_release(struct meeting *meeting)
{
    handshake_free(meeting->caller.handshake);
    handshake_free(meeting->daemon.handshake);
    wire_release(&meeting->caller.wire);
    wire_release(&meeting->daemon.wire);
}
#define AUTO_MEETING __attribute__((cleanup(meeting_release)))

static void carry(struct end *from, struct end *to)
{
    for (size_t i = 0; i < from->wire.out.size && !to->has_failed && !to->wire.tls; i++) {
        buffer_add_char(&to->wire.in, from->wire.out.data[i]);
        to->has_failed = !handshake_step(to->handshake, &to->err);
    }
    wire_drop_output(&from->wire);
}

/* The caller asks for the access point, and reaches "answering". Returns whether both ends have TLS. */
static bool meet(struct meeting *meeting, struct credentials callers, struct credentials daemons,
                 enum role answering)
{
    struct end *caller = &meeting->caller, *daemon = &meeting->daemon;
    *meeting = (struct meeting){{.wire = wire_of(-1, true)}, {.wire = wire_of(-1, true)}};
    caller->handshake = handshake_call(&caller->wire, ROLE_ACCESS, &callers);
    wire_drop_output(&caller->wire);
    daemon->handshake = handshake_answer(&daemon->wire, answering, &daemons);
    for (int flight = 0; flight < 3; flight++) {
        carry(daemon, caller);
        carry(caller, daemon);
    }
    assert_int_equal(caller->has_failed, daemon->has_failed);
    return caller->wire.tls && daemon->wire.tls;
}

static struct credentials holding(const struct keys *keys)
{
    return (struct credentials){.config = (const struct config *const *)&keys->config, .user = "me"};
}

static void assert_both_say(const struct meeting *meeting, const char *reason)
{
    assert_contains(meeting->caller.err.text, reason);
    assert_contains(meeting->daemon.err.text, reason);
    assert_int_equal(meeting->caller.err.kind, ERROR_DENIED);
}

static void holders_of_the_key_meet(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    AUTO_MEETING struct meeting meeting;
    assert_true(meet(&meeting, holding(&keys), holding(&keys), ROLE_ACCESS));
    AUTO_TOKEN struct token shown = handshake_take_token(meeting.daemon.handshake);
    assert_string_equal(shown.user, "me");
    assert_true(shown.holds_key);

    struct error err;
    AUTO_BUFFER struct buffer sealed = {0}, clear = {0};
    assert_true(tls_seal(meeting.caller.wire.tls, (struct bytes){"a secret", 8}, &sealed, &err));
    assert_null(memmem(sealed.data, sealed.size, "secret", 6));
    assert_true(tls_unseal(meeting.daemon.wire.tls, buffer_bytes(&sealed), &clear, &err));
    assert_string_equal(buffer_text(&clear), "a secret");
    assert_false(tls_unseal(meeting.daemon.wire.tls, buffer_bytes(&sealed), &clear, &err)); /* a replay */
}

static void a_token_is_enough_for_a_caller(void **state)
{
    (void)state;
    AUTO_KEYS struct keys pools = keys_make(POOL_KEY), users = keys_make(NULL);
    keys_write(&users, "tokens/ada", TOKEN_ADA_MAY_WRITE, 0600);
    AUTO_MEETING struct meeting meeting, with_impostor;
    assert_true(meet(&meeting, holding(&users), holding(&pools), ROLE_ACCESS));
    AUTO_TOKEN struct token shown = handshake_take_token(meeting.daemon.handshake);
    assert_string_equal(shown.user, "ada");
    assert_false(shown.holds_key);
    assert_false(meet(&with_impostor, holding(&users), holding(&users), ROLE_ACCESS));
    assert_both_say(&with_impostor, "cannot check the token");
}

static void another_pools_key_fails(void **state)
{
    (void)state;
    AUTO_KEYS struct keys ours = keys_make(POOL_KEY), theirs = keys_make(OTHER_KEY);
    AUTO_MEETING struct meeting meeting;
    assert_false(meet(&meeting, holding(&theirs), holding(&ours), ROLE_ACCESS));
    assert_both_say(&meeting, "is not this pool's");
}

static void claims_cannot_be_swapped(void **state)
{
    (void)state;
    AUTO_KEYS struct keys pools = keys_make(POOL_KEY), users = keys_make(NULL);
    struct error err;
    AUTO_TOKEN struct token wider = {0};
    assert_true(token_compose(TERMS("condor@example.org"), &wider, &err));
    AUTO_FREE char *forged = xasprintf("%s%s", wider.claims, strrchr(TOKEN_ADA_MAY_WRITE, '.'));
    keys_write(&users, "tokens/forged", forged, 0600);
    AUTO_MEETING struct meeting meeting;
    assert_false(meet(&meeting, holding(&users), holding(&pools), ROLE_ACCESS));
    assert_both_say(&meeting, "is not this pool's");
}

static void the_daemon_checks_expiry_itself(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    struct error err;
    AUTO_TOKEN struct token old = {0}, completed = {0};
    assert_true(token_compose(TERMS("bob@example.org", .expires_at = 1000), &old, &err));
    assert_false(keyring_complete(keys.config, bytes_of_text(old.claims), &completed, &err));
    assert_contains(err.text, "expired");
}

static void a_caller_with_nothing_says_so(void **state)
{
    (void)state;
    AUTO_KEYS struct keys pools = keys_make(POOL_KEY), empty = keys_make(NULL);
    AUTO_MEETING struct meeting meeting;
    assert_false(meet(&meeting, holding(&empty), holding(&pools), ROLE_ACCESS));
    assert_contains(meeting.caller.err.text, "put a token for the trust domain 'example.org'");
    assert_contains(meeting.daemon.err.text, "no token or key");
}

static void a_call_cannot_be_diverted(void **state)
{
    (void)state;
    AUTO_KEYS struct keys keys = keys_make(POOL_KEY);
    AUTO_MEETING struct meeting meeting;
    assert_false(meet(&meeting, holding(&keys), holding(&keys), ROLE_MASTER));
}

static void tickets_must_agree(void **state)
{
    (void)state;
    static const char right[] = "0123456789abcdef0123456789abcdefada machine";
    static const char wrong[] = "X123456789abcdef0123456789abcdefada machine";
    struct credentials daemons = {.ticket = {right, sizeof right}};
    AUTO_MEETING struct meeting good, bad;
    assert_true(meet(&good, daemons, daemons, ROLE_ACCESS));
    assert_false(meet(&bad, (struct credentials){.ticket = {wrong, sizeof wrong}}, daemons, ROLE_ACCESS));
}

static void a_preamble_may_come_in_pieces(void **state)
{
    (void)state;
    struct wire from = wire_of(-1, true), to = wire_of(-1, true);
    struct message call = {0};
    struct error err;
    preamble_put(&from, ROLE_ACCESS, "ada machine");
    for (size_t i = 0; i < from.out.size; i++) {
        assert_int_not_equal(call.type, MSG_CALL);
        buffer_add_char(&to.in, from.out.data[i]);
        assert_true(preamble_take(&to, &call, &err));
    }
    assert_int_equal(call.call.role, ROLE_ACCESS);
    assert_string_equal(call.call.ticket_identity, "ada machine");
    to.in.data[0] = 'G';
    assert_false(preamble_take(&to, &call, &err));
    wire_release(&from);
    wire_release(&to);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holders_of_the_key_meet),         cmocka_unit_test(a_token_is_enough_for_a_caller),
        cmocka_unit_test(another_pools_key_fails),         cmocka_unit_test(claims_cannot_be_swapped),
        cmocka_unit_test(the_daemon_checks_expiry_itself), cmocka_unit_test(a_caller_with_nothing_says_so),
        cmocka_unit_test(a_call_cannot_be_diverted),       cmocka_unit_test(tickets_must_agree),
        cmocka_unit_test(a_preamble_may_come_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

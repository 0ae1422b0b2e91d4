/* Invitations, and what a machine's token may say. */
#include "net/invitation.h"

#include "classad/eval.h"
#include "net/peer.h"
#include "net/trust.h"
#include "unit/net/keys.h"

static void an_invitation_ends_on_the_second_or_at_its_use(void **state)
{
    (void)state;
    struct error err;
    struct invitations all = {0};
    struct invitation made = {.expires_at = 100}, read;
    assert_true(invitations_add(&all, &made, 0, &err));
    AUTO_FREE char *text = invitation_format(&made);
    assert_true(invitation_parse(text, &read, &err));
    assert_string_equal(invitations_find(&all, read.id, 99, &err)->key, read.key);
    assert_null(invitations_find(&all, read.id, 100, &err));
    assert_contains(err.text, "has expired");
    invitations_find(&all, read.id, 0, &err)->is_used = true;
    assert_null(invitations_find(&all, read.id, 0, &err));
    assert_contains(err.text, "has been used");
    assert_null(invitations_find(&all, "", 0, &err));
    VEC_RELEASE(&all);
}

static void a_machine_speaks_only_for_itself(void **state)
{
    (void)state;
    struct error err;
    struct peer node = {"condor", "node1", .permissions = PERMISSIONS_OF_MACHINE, .machine = "node1"};
    assert_true(peer_check_daemon(&node, ROLE_EXECUTE, "second@NODE1", &err));
    assert_false(peer_check_daemon(&node, ROLE_EXECUTE, "node1@node2", &err));
    assert_false(peer_check_daemon(&node, ROLE_MASTER, "xnode1", &err));
    assert_false(peer_check_daemon(&node, ROLE_ACCESS, "node1", &err));

    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("Machine"), "node2");
    assert_false(peer_check_ad(&node, "slot1@node2", ad, &err));
    assert_true(peer_check_ad(&node, "slot1@node1", ad, &err));
    assert_string_equal(classad_get_string(ad, ATTR("Machine"), ""), "node1");

    struct peer shared = {"condor", "node1", .permissions = PERMISSIONS_OF_MACHINE};
    assert_false(peer_may_replace(&shared, &node));
    assert_true(peer_may_replace(&node, &shared) && peer_may_replace(&shared, &shared));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_invitation_ends_on_the_second_or_at_its_use),
        cmocka_unit_test(a_machine_speaks_only_for_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

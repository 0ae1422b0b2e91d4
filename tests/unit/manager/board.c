/* Ads that clients post: who may, how long they last, and that they never stand in for a daemon's. */
#include "manager/board.h"
#include "unit/manager/world.h"

enum {
    LIFETIME = 900
};

static const struct peer admin = {.user = "condor", .domain = "here", .permissions = ~0U};
static const struct peer node = {
    .user = "condor", .domain = "here", .permissions = 1U << PERMISSION_ADVERTISE_STARTD, .machine = "node"};

struct pool {
    struct registry *registry;
    struct board *board;
    int64_t now;
    struct error err;
};

static int set_up(void **state)
{
    struct pool *pool = *state = NEW(struct pool);
    pool->registry = registry_new();
    pool->board = board_new(pool->registry);
    return 0;
}

static int tear_down(void **state)
{
    struct pool *pool = *state;
    board_free(pool->board);
    registry_free(pool->registry);
    free(pool);
    return 0;
}

static bool post_ad(struct pool *pool, const struct peer *peer, const char *type, const char *name,
                    struct classad *ad)
{
    classad_set_string(ad, ATTR("Name"), name);
    return board_post(pool->board, peer, &(struct msg_post){type, false, ad}, LIFETIME, pool->now,
                      &pool->err);
}

static bool post(struct pool *pool, const struct peer *peer, const char *type, const char *name)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    return post_ad(pool, peer, type, name, ad);
}

static bool unpost(struct pool *pool, const struct peer *peer, struct msg_unpost message)
{
    return board_unpost(pool->board, peer, &message, &pool->err);
}

static bool add_name(struct classad *ad, void *names)
{
    buffer_printf(names, "%s ", classad_get_string(ad, ATTR("Name"), "?"));
    return true;
}

static void assert_listed(struct pool *pool, const char *type, const char *expected)
{
    AUTO_BUFFER struct buffer names = {0};
    for (uint64_t after = 0; board_visit_next(pool->board, type, &after, pool->now, add_name, &names);)
        ;
    assert_string_equal(buffer_text(&names), expected);
}

static void ads_last_from_their_latest_update(void **state)
{
    struct pool *pool = *state;
    AUTO_AD struct classad *brief = classad_new(NULL);
    classad_set_int(brief, ATTR("ClassAdLifetime"), 5);
    assert_true(post(pool, &admin, "Beacon", "a") && post(pool, &admin, "Beacon", "b"));
    assert_true(post_ad(pool, &admin, "Beacon", "c", brief));
    pool->now = 4999;
    assert_true(post(pool, &admin, "Beacon", "b"));
    assert_listed(pool, "beacon", "a b c ");
    pool->now = 5000;
    assert_listed(pool, "Generic", "a b ");
    pool->now = (int64_t)LIFETIME * 1000;
    assert_listed(pool, "", "b ");
}

static void a_daemon_keeps_its_name(void **state)
{
    struct pool *pool = *state;
    assert_true(post(pool, &admin, "Machine", "slot1@node"));
    struct advertiser *daemon = advertiser_new(pool->registry, ROLE_EXECUTE, "node");
    AUTO_AD struct classad *slot = classad_new(NULL);
    assert_non_null(
        advertiser_put(daemon, &(struct msg_advertise){"Machine", "slot1@node", "", true, slot}, &pool->err));
    assert_listed(pool, "Machine", "");
    assert_false(post(pool, &admin, "machine", "SLOT1@node"));
    assert_false(post(pool, &admin, "Negotiator", "second"));
    assert_true(unpost(pool, &admin, (struct msg_unpost){"Machine", "slot1@node", ""}));
    assert_true(registry_has(pool->registry, "Machine", "slot1@node"));
    advertiser_free(daemon);
}

static void a_machine_speaks_only_for_itself(void **state)
{
    struct pool *pool = *state;
    assert_true(post(pool, &admin, "Machine", "slot1@other") && post(pool, &node, "Machine", "slot1@node"));
    assert_false(post(pool, &node, "Machine", "slot2@other"));
    assert_false(post(pool, &node, "Scheduler", "node"));
    assert_false(post(pool, &node, "Beacon", "node"));
    assert_true(unpost(pool, &node, (struct msg_unpost){"Machine", "slot1@other", ""}));
    assert_true(unpost(pool, &node, (struct msg_unpost){"Machine", "", "true"}));
    assert_listed(pool, "Machine", "slot1@other ");
}

static size_t fill(struct pool *pool, size_t bytes)
{
    AUTO_FREE char *text = xasprintf("%*s", (int)bytes, "");
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("Text"), text);
    for (size_t count = 0;; count++) {
        AUTO_FREE char *name = xasprintf("%zu", count);
        if (post_ad(pool, &admin, "Beacon", name, ad))
            continue;
        assert_int_equal(pool->err.kind, ERROR_LIMIT);
        assert_true(!count || post_ad(pool, &admin, "Beacon", "0", ad));
        assert_true(unpost(pool, &admin, (struct msg_unpost){"Beacon", "", "TARGET.Name != \"\""}));
        return count;
    }
}

static void room_is_limited(void **state)
{
    assert_int_equal(fill(*state, BOARD_MAX_AD_BYTES), 0);
    assert_int_equal(fill(*state, BOARD_MAX_AD_BYTES - 1000), BOARD_MAX_BYTES / BOARD_MAX_AD_BYTES);
    assert_int_equal(fill(*state, 0), BOARD_MAX_ADS);
    assert_listed(*state, "", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ads_last_from_their_latest_update, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_daemon_keeps_its_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_machine_speaks_only_for_itself, set_up, tear_down),
        cmocka_unit_test_setup_teardown(room_is_limited, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

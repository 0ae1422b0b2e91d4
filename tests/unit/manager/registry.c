/* Who may change an ad, and what a cursor sees while ads come and go. */
#include "manager/registry.h"
#include "unit/manager/world.h"

struct pool {
    struct registry *registry;
    struct advertiser *one, *two;
};

static int set_up(void **state)
{
    struct pool *pool = *state = NEW(struct pool);
    pool->registry = registry_new();
    pool->one = advertiser_new(pool->registry, ROLE_EXECUTE, "one");
    pool->two = advertiser_new(pool->registry, ROLE_EXECUTE, "two");
    return 0;
}

static int tear_down(void **state)
{
    struct pool *pool = *state;
    advertiser_free(pool->one);
    advertiser_free(pool->two);
    registry_free(pool->registry);
    free(pool);
    return 0;
}

static struct classad *put(struct advertiser *who, struct msg_advertise message, const char *text)
{
    AUTO_AD struct classad *ad = message.ad = ad_of("%s", text);
    message.ad_type = message.ad_type ? message.ad_type : "Machine";
    message.parent = message.parent ? message.parent : "";
    struct error err;
    return advertiser_put(who, &message, &err);
}

#define PUT(who, text, ...) put(who, (struct msg_advertise){__VA_ARGS__}, text)

static bool add_name(struct classad *ad, void *names)
{
    buffer_printf(names, "%s ", classad_get_string(ad, ATTR("Name"), "?"));
    return true;
}

static void assert_rest(struct pool *pool, struct registry_cursor cursor, const char *wanted)
{
    AUTO_BUFFER struct buffer names = {0};
    while (registry_visit_next(pool->registry, &cursor, 0, add_name, &names))
        continue;
    assert_string_equal(buffer_text(&names), wanted);
}

static void assert_names(struct pool *pool, const char *ad_type, const char *wanted)
{
    assert_rest(pool, registry_cursor_of(pool->registry, ad_type), wanted);
}

static void ads_belong_to_their_advertiser(void **state)
{
    struct pool *pool = *state;
    assert_non_null(PUT(pool->one, "Name = \"forged\"", .name = "a"));
    assert_null(PUT(pool->two, "", .name = "A"));
    assert_null(PUT(pool->two, "", .name = "a_1", .parent = "a"));
    assert_null(PUT(pool->two, "", .name = "b", .ad_type = "Scheduler"));
    advertiser_withdraw(pool->two, "Machine", "a");
    assert_names(pool, "machine", "a ");
    assert_names(pool, "Unknown", "");
    advertiser_free(TAKE(pool->one));
    assert_names(pool, "", "");
}

static void children_follow_their_parent(void **state)
{
    struct pool *pool = *state;
    PUT(pool->one, "X = 1; Y = 1", .name = "a");
    PUT(pool->one, "", .name = "b");
    const struct classad *child = PUT(pool->one, "", .name = "a_1", .parent = "a");
    assert_null(PUT(pool->one, "", .name = "a_1_1", .parent = "a_1"));
    assert_null(PUT(pool->one, "", .name = "a_1", .parent = "b"));
    PUT(pool->one, "X = 2", .name = "a");
    assert_int_equal(classad_get_int(child, ATTR("X"), 0) + classad_get_int(child, ATTR("Y"), 0), 3);
    PUT(pool->one, "X = 7", .name = "a", .replace = true);
    assert_int_equal(classad_get_int(child, ATTR("X"), 0) + classad_get_int(child, ATTR("Y"), 0), 7);
    assert_names(pool, "", "a a_1 b ");
    advertiser_withdraw(pool->one, "Machine", "a");
    assert_names(pool, "", "b ");
}

static void access_points_share_submitter_names(void **state)
{
    struct pool *pool = *state;
    struct advertiser *first = advertiser_new(pool->registry, ROLE_ACCESS, "first");
    struct advertiser *second = advertiser_new(pool->registry, ROLE_ACCESS, "second");
    PUT(first, "", .name = "ann", .ad_type = "Submitter");
    PUT(second, "", .name = "ann", .ad_type = "Submitter");
    assert_names(pool, "Submitter", "ann ann ");
    advertiser_free(first);
    advertiser_free(second);
}

static void a_cursor_survives_changes(void **state)
{
    struct pool *pool = *state;
    for (char name[] = "a"; *name <= 'f'; ++*name)
        PUT(*name < 'e' ? pool->one : pool->two, "", .name = name);
    struct registry_cursor cursor = registry_cursor_of(pool->registry, "Machine");
    AUTO_BUFFER struct buffer names = {0};
    assert_true(registry_visit_next(pool->registry, &cursor, 0, add_name, &names));
    advertiser_free(TAKE(pool->one));
    PUT(pool->two, "", .name = "a");
    PUT(pool->two, "", .name = "e", .replace = true);
    assert_rest(pool, cursor, "e f ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ads_belong_to_their_advertiser, set_up, tear_down),
        cmocka_unit_test_setup_teardown(children_follow_their_parent, set_up, tear_down),
        cmocka_unit_test_setup_teardown(access_points_share_submitter_names, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cursor_survives_changes, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

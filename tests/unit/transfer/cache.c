#include "transfer/cache.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "unit/unit.h"

#define DIRECTORY "/tmp"

static int set_up(void **state)
{
    *state = cache_new();
    cache_set_limits(*state, 10, 0);
    return 0;
}

static int tear_down(void **state)
{
    cache_free(*state);
    return 0;
}

/* A file's key is also its contents. */
static enum cache_answer look(struct cache *cache, const char *key)
{
    AUTO_FD int fd = -1;
    enum cache_answer answer = cache_look(cache, key, (int64_t)strlen(key), DIRECTORY, &fd);
    char contents[32] = "";
    if (answer == CACHE_HIT) {
        assert_true(pread(fd, contents, sizeof contents - 1, 0) > 0);
        assert_string_equal(contents, key);
    }
    return answer;
}

static void settle(struct cache *cache, const char *key, size_t size)
{
    AUTO_FD int from = memfd_create("fetched", MFD_CLOEXEC);
    assert_true(fd_write_all(from, key, size));
    cache_settle(cache, key, from);
    assert_int_equal(pwrite(from, "!", 1, 0), 1);
}

static void fill(struct cache *cache, const char *key)
{
    assert_int_equal(look(cache, key), CACHE_CLAIMED);
    settle(cache, key, strlen(key));
}

static void one_fetches_and_the_others_wait(void **state)
{
    assert_int_equal(look(*state, "file"), CACHE_CLAIMED);
    assert_int_equal(look(*state, "file"), CACHE_COMING);
    cache_settle(*state, "file", -1);
    assert_int_equal(look(*state, "file"), CACHE_CLAIMED);
    settle(*state, "file", 2);
    fill(*state, "file");
    assert_int_equal(look(*state, "file"), CACHE_HIT);
}

static void the_least_recently_used_makes_room(void **state)
{
    fill(*state, "aaaa");
    fill(*state, "bbbb");
    assert_int_equal(look(*state, "aaaa"), CACHE_HIT);
    assert_int_equal(look(*state, "more than ten"), CACHE_NO_ROOM);
    fill(*state, "cccc");
    assert_int_equal(look(*state, "aaaa"), CACHE_HIT);
    fill(*state, "bbbb");
}

static void it_gives_way_when_the_disk_runs_short(void **state)
{
    fill(*state, "aaaa");
    assert_true(cache_trim(*state));
    cache_set_limits(*state, 10, INT64_MAX / 2);
    assert_false(cache_trim(*state));
    assert_int_equal(look(*state, "aaaa"), CACHE_NO_ROOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_fetches_and_the_others_wait, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_least_recently_used_makes_room, set_up, tear_down),
        cmocka_unit_test_setup_teardown(it_gives_way_when_the_disk_runs_short, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Walking trees, and the trash that removes them. */
#include "keeper/tree.h"

#include <sys/file.h>

#include "keeper/trash.h"
#include "scratch.h"

static struct extent walk_all(const char *top, enum tree_task task, const char *const *spared, size_t budget)
{
    AUTO_FD int fd = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct tree_walk *walk = tree_walk_new(fd, task, spared);
    while (!tree_walk_advance(walk, budget))
        continue;
    struct extent found = {0};
    tree_walk_add_extent(walk, &found);
    assert_false(tree_walk_missed_any(walk));
    tree_walk_free(walk);
    return found;
}

static void make_directory(const char *path)
{
    struct error err;
    assert_true(directory_make(path, 0755, &err));
}

static size_t empty_trash(struct trash *trash)
{
    size_t turns = 0;
    for (; !trash_is_empty(trash); turns++)
        trash_advance(trash);
    trash_release(trash);
    return turns;
}

static void measures_the_same_whatever_the_budget(void **state)
{
    (void)state;
    make_directory("top/a/b");
    make_files("top/a", 200);
    make_file("top/a/b", "large", 2048);
    make_file(".", "outside", 8192);
    assert_int_equal(symlink("..", "top/link"), 0);
    struct extent whole = walk_all("top", TREE_MEASURE, NULL, SIZE_MAX);
    assert_int_equal(whole.entries, 204);
    assert_in_range(whole.kb, 2048, 2048 + 512);
    for (size_t budget = 1; budget < 100; budget *= 3) {
        struct extent stepped = walk_all("top", TREE_MEASURE, NULL, budget);
        assert_memory_equal(&stepped, &whole, sizeof whole);
    }
}

static void emptying_spares_names_only_at_the_top_and_follows_no_link(void **state)
{
    (void)state;
    make_directory("top/locked");
    make_directory("outside");
    make_file("top", "kept", 0);
    make_file("top/locked", "kept", 0);
    make_file("outside", "file", 0);
    assert_int_equal(symlink("../outside", "top/link"), 0);
    assert_int_equal(chmod("top/locked", 0), 0);
    (void)walk_all("top", TREE_EMPTY, (const char *[]){"kept", NULL}, 1);
    assert_true(exists("top/kept") && exists("outside/file"));
    assert_false(exists("top/locked") || exists("top/link"));
}

static void a_walk_does_not_follow_a_directory_that_is_moved_out(void **state)
{
    (void)state;
    make_directory("top/inner");
    make_directory("outside");
    make_files("top/inner", 50);
    make_files("outside", 50);
    AUTO_FD int fd = open("top", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct tree_walk *walk = tree_walk_new(fd, TREE_EMPTY, NULL);
    assert_false(tree_walk_advance(walk, 10));
    assert_int_equal(rename("top/inner", "outside/inner"), 0);
    assert_true(tree_walk_advance(walk, SIZE_MAX));
    assert_true(tree_walk_missed_any(walk));
    tree_walk_free(walk);
    assert_int_equal(walk_all("outside", TREE_MEASURE, NULL, SIZE_MAX).entries, 51);
}

static void the_trash_removes_a_tree_deeper_than_any_path_a_little_at_a_time(void **state)
{
    for (int i = 0; i < PATH_MAX / 4; i++)
        assert_true(mkdir("deep", 0700) == 0 && chdir("deep") == 0);
    assert_int_equal(chdir(*state), 0);
    struct trash trash = {.fd = -1};
    trash_add(&trash, "deep");
    trash_advance(&trash);
    make_directory("later");
    trash_add(&trash, "later");
    assert_true(empty_trash(&trash) > 10);
    assert_false(exists("deep") || exists("later"));
}

static void the_trash_leaves_what_is_locked_or_behind_a_link(void **state)
{
    (void)state;
    make_directory("busy");
    make_directory("target");
    make_file("busy", "file", 0);
    make_file("target", "file", 0);
    assert_int_equal(symlink("target", "link"), 0);
    AUTO_FD int lock = open("busy", O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    struct trash trash = {.fd = -1};
    trash_add(&trash, "busy");
    trash_add(&trash, "link");
    trash_add(&trash, "missing");
    (void)empty_trash(&trash);
    assert_true(exists("busy/file") && exists("target/file"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(measures_the_same_whatever_the_budget),
        SCRATCH_TEST(emptying_spares_names_only_at_the_top_and_follows_no_link),
        SCRATCH_TEST(a_walk_does_not_follow_a_directory_that_is_moved_out),
        SCRATCH_TEST(the_trash_removes_a_tree_deeper_than_any_path_a_little_at_a_time),
        SCRATCH_TEST(the_trash_leaves_what_is_locked_or_behind_a_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

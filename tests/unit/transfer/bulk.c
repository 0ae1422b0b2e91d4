#include "transfer/bulk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "unit/unit.h"

enum {
    SIZE = 3 * BULK_STEP_BYTES + 1234,
    PIECE = 100003
};

static char contents[SIZE], found[SIZE];

static int file_of(size_t size)
{
    int fd = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && fd_write_all(fd, contents, size));
    return fd;
}

static struct bulk with_dear_cache(int fd)
{
    struct bulk bulk = bulk_begin(fd, SIZE);
    assert_false(bulk.may_go_direct);
    bulk.may_go_direct = true;
    bulk.pace.cached_us = INT32_MAX;
    return bulk;
}

static void expect_contents(int fd, off_t from, size_t size)
{
    assert_false(fcntl(fd, F_GETFL) & O_DIRECT);
    assert_int_equal(lseek(fd, 0, SEEK_CUR), (size_t)from + size);
    assert_int_equal(pread(fd, found, size, from), size);
    assert_true(memcmp(found, contents, size) == 0);
}

/* One byte in, the kernel refuses direct writes. */
static void a_copy_is_whole_either_way(void **state)
{
    (void)state;
    AUTO_FD int from = file_of(SIZE);
    for (off_t start = 0; start < 2; start++) {
        AUTO_FD int to = file_of((size_t)start);
        struct bulk bulk = with_dear_cache(to);
        int64_t offset = 0;
        assert_int_equal(bulk_copy(&bulk, from, &offset, SIZE), DISK_COPIED);
        assert_int_equal(offset, SIZE);
        assert_true(bulk.pace.direct_us > 0);
        expect_contents(to, start, SIZE);
    }
}

static void pieces_are_whole_either_way(void **state)
{
    (void)state;
    for (off_t start = 0; start < 2; start++) {
        AUTO_FD int to = file_of((size_t)start);
        struct bulk bulk = with_dear_cache(to);
        for (size_t at = 0; at < SIZE; at += PIECE)
            assert_true(bulk_write(&bulk, (struct bytes){contents + at, MIN(PIECE, SIZE - at)}));
        assert_true(bulk.pace.direct_us > 0);
        assert_null(bulk.gathered);
        expect_contents(to, start, SIZE);
    }
}

static void a_source_that_shrank_ends_the_copy_short(void **state)
{
    (void)state;
    const size_t sizes[] = {0, BULK_STEP_BYTES / 2, BULK_STEP_BYTES - 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_FD int from = file_of(sizes[i]);
        AUTO_FD int to = file_of(0);
        struct bulk bulk = with_dear_cache(to);
        int64_t offset = 0;
        assert_int_equal(bulk_copy(&bulk, from, &offset, SIZE), DISK_COPIED);
        assert_int_equal(offset, sizes[i]);
        expect_contents(to, 0, sizes[i]);
    }
}

static int direct_steps_of_1000(struct pace *pace, int64_t cached_us, int64_t direct_us)
{
    int count = 0;
    for (int i = 0; i < 1000; i++) {
        bool is_direct = pace_favours_direct(pace);
        pace_note(pace, is_direct, is_direct ? direct_us : cached_us);
        count += is_direct;
    }
    return count;
}

static void the_disk_must_be_twice_as_quick_as_a_slow_cache(void **state)
{
    (void)state;
    assert_int_equal(direct_steps_of_1000(&(struct pace){0}, 3000, 100), 0);
    assert_in_range(direct_steps_of_1000(&(struct pace){0}, 20000, 60000), 1, 50);
    assert_in_range(direct_steps_of_1000(&(struct pace){0}, 20000, 20000), 1, 100);
    struct pace pace = {0};
    assert_in_range(direct_steps_of_1000(&pace, 20000, 3000), 900, 999);
    assert_in_range(direct_steps_of_1000(&pace, 3000, 3000), 0, 100);
}

int main(void)
{
    for (size_t i = 0; i < SIZE; i++)
        contents[i] = (char)(i % 251);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_whole_either_way),
        cmocka_unit_test(pieces_are_whole_either_way),
        cmocka_unit_test(a_source_that_shrank_ends_the_copy_short),
        cmocka_unit_test(the_disk_must_be_twice_as_quick_as_a_slow_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

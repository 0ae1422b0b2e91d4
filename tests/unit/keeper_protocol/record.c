/* Records, and the statuses that are kept in them. */
#include "keeper_protocol/record.h"

#include <sys/mman.h>

#include "base/file.h"
#include "keeper_protocol/orders.h"
#include "unit/unit.h"

static void records_follow_one_another_and_are_overwritten(void **state)
{
    (void)state;
    AUTO_FD int fd = memfd_create("records", MFD_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    off_t at = 0;
    assert_true(record_write(fd, &at, (struct bytes){"first", 5}));
    off_t second = at;
    assert_true(record_write(fd, &at, (struct bytes){"a long second", 13}));
    assert_true(record_write(fd, &second, (struct bytes){"short", 5}));
    at = 0;
    assert_true(record_read(fd, &at, &text));
    assert_string_equal(text.data, "first");
    assert_true(record_read(fd, &at, &text));
    assert_string_equal(text.data, "short");
    assert_false(record_read(fd, &at, &text));
}

static void a_record_that_is_damaged_or_cut_anywhere_is_missing(void **state)
{
    (void)state;
    AUTO_FD int fd = memfd_create("records", MFD_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    for (off_t place = 0, end = 1; place < end; place++) {
        end = 0;
        assert_true(record_write(fd, &end, (struct bytes){"contents", 8}));
        unsigned char byte = 0;
        assert_int_equal(pread(fd, &byte, 1, place), 1);
        byte ^= 1;
        assert_int_equal(pwrite(fd, &byte, 1, place), 1);
        assert_false(record_read(fd, &(off_t){0}, &text));
        assert_int_equal(ftruncate(fd, place), 0);
        assert_false(record_read(fd, &(off_t){0}, &text));
    }
}

static void an_older_keepers_status_reads_with_the_newer_fields_empty(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer encoded = {0};
    status_encode(&(struct keeper_status){.serial = 5, .suspended = true, .cgroup_fault = "gone"}, &encoded);
    struct keeper_status status;
    assert_true(status_decode(buffer_bytes(&encoded), &status));
    assert_true(status.suspended);
    assert_string_equal(status.cgroup_fault, "gone");

    assert_true(status_decode((struct bytes){encoded.data, 2}, &status));
    assert_true(status.serial == 5 && !status.suspended);
    assert_string_equal(status.cgroup_fault, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_follow_one_another_and_are_overwritten),
        cmocka_unit_test(a_record_that_is_damaged_or_cut_anywhere_is_missing),
        cmocka_unit_test(an_older_keepers_status_reads_with_the_newer_fields_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

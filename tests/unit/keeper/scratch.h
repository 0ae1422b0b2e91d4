/* scratch.h: a temporary directory, which is the current one, for each test. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "unit/folder.h"

static int enter_scratch(void **state)
{
    *state = folder_enter();
    return 0;
}

static int leave_scratch(void **state)
{
    folder_leave(*state);
    return 0;
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static inline bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

static inline void make_file(const char *directory, const char *name, size_t kb)
{
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_true(fd >= 0);
    assert_true(!kb || posix_fallocate(fd, 0, (off_t)kb * 1024) == 0);
}

static inline void make_files(const char *directory, int count)
{
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *name = xasprintf("file%d", i);
        make_file(directory, name, 0);
    }
}

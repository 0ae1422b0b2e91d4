/* scratch.h: a temporary directory, which is the current one, for each test. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "unit/unit.h"

static int enter_scratch(void **state)
{
    *state = xstrdup("/tmp/kuntur-keeper-XXXXXX");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static int leave_scratch(void **state)
{
    AUTO_FREE char *path = *state;
    return chdir("/") || nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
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

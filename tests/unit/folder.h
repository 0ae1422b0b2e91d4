/* folder.h: temporary folders. */
#pragma once

#include "base/file.h"
#include "unit/unit.h"

static inline char *folder_new(void)
{
    char *folder = xstrdup("/tmp/kuntur-unit-XXXXXX");
    assert_non_null(mkdtemp(folder));
    return folder;
}

/* Removes it, with all that it holds. */
static inline void folder_free(char *folder)
{
    assert_true(directory_remove(folder));
    free(folder);
}

/* The same, for a folder that is the current one meanwhile. */
static inline char *folder_enter(void)
{
    char *folder = folder_new();
    assert_int_equal(chdir(folder), 0);
    return folder;
}

static inline void folder_leave(char *folder)
{
    assert_int_equal(chdir("/"), 0);
    folder_free(folder);
}

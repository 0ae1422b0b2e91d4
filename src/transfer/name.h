/* name.h: the names under which files travel between an access point and a sandbox. */
#pragma once

#include "base/error.h"

enum {
    NAME_MAX_BYTES = 2048,
    NAME_MAX_DEPTH = 64,
};

/* A name is a relative path within those limits, and none of its parts is empty, "." or "..". */
bool name_check(const char *name, struct error *err);

/* What an entry of a transfer list is called at the other end, or "" if it stands for the contents of a
 * directory. The caller owns the result. */
char *name_of_entry(const char *entry, bool preserve_relative_paths);

/* Takes the last part off, in place. Returns false, and changes nothing, if there is only one. */
bool name_cut_last(char *name);

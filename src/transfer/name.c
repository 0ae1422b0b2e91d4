/* name.c: making and checking names. Nothing here touches a file. */
#include "transfer/name.h"

#include "base/text.h"

bool name_check(const char *name, struct error *err)
{
    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, ERROR_LIMIT, "the name '%.80s...' is too long: the limit is %d bytes", name,
                         NAME_MAX_BYTES);
    const char *part = name;
    for (int depth = 1; depth <= NAME_MAX_DEPTH; depth++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return error_set(err, ERROR_INVALID, "'%.200s' is not a plain relative name", name);
        if (!part[length])
            return true;
        part += length + 1;
    }
    return error_set(err, ERROR_LIMIT, "'%.80s...' lies too deep: the limit is %d levels", name,
                     NAME_MAX_DEPTH);
}

/* Without its empty and "." parts. NULL if it is absolute or climbs. */
static char *tidy_relative_path(const char *entry)
{
    if (*entry == '/')
        return NULL;
    AUTO_FREE char *copy = xstrdup(entry);
    AUTO_BUFFER struct buffer path = {0};
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        if (text_equal(part, ".."))
            return NULL;
        if (*part && !text_equal(part, "."))
            buffer_printf(&path, "%s%s", path.size ? "/" : "", part);
    }
    return buffer_take(&path);
}

char *name_of_entry(const char *entry, bool preserve_relative_paths)
{
    char *preserved = preserve_relative_paths ? tidy_relative_path(entry) : NULL;
    if (preserved)
        return preserved;
    const char *last = basename(entry);
    return xstrdup(text_equal(last, ".") || text_equal(last, "..") ? "" : last);
}

bool name_cut_last(char *name)
{
    char *slash = strrchr(name, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

/* destination.c: following paths. A machine can make no links, so it cannot change what is found here. */
#include "transfer/destination.h"

#include <errno.h>

#include "base/file.h"
#include "transfer/url.h"

enum {
    MAX_LINKS = 40
};

char *destination_parent(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 1 && path[length - 1] != '/')
        length--;
    while (length > 1 && path[length - 1] == '/')
        length--;
    return xstrndup(path, length);
}

static void replace_path(struct destination *destination, char *path)
{
    free(destination->path);
    destination->path = path;
}

/* Does not follow a link at the end. Sets errno on failure. */
static bool examine(struct destination *destination)
{
    destination->exists = lstat(destination->path, &destination->st) == 0;
    return destination->exists || errno == ENOENT;
}

static bool is_link(const struct destination *destination)
{
    return destination->exists && S_ISLNK(destination->st.st_mode);
}

/* Unlike realpath this also finds a target that does not exist yet. Sets errno on failure. */
static bool follow_links(struct destination *destination)
{
    for (int links = 0; examine(destination); links++) {
        if (!is_link(destination))
            return true;
        char target[PATH_MAX] = "";
        errno = ELOOP;
        if (links == MAX_LINKS || readlink(destination->path, target, sizeof target - 1) < 0)
            return false;
        AUTO_FREE char *parent = destination_parent(destination->path);
        replace_path(destination, path_join(parent, target));
    }
    return false;
}

static bool stays_below(const struct destination *target, const char *root)
{
    AUTO_FREE char *parent = target->exists ? NULL : destination_parent(target->path);
    AUTO_FREE char *real = realpath(parent ? parent : target->path, NULL);
    AUTO_FREE char *real_root = realpath(root, NULL);
    return real && real_root && (text_equal(real_root, "/") || path_is_within(real, real_root));
}

static bool follow_link_below(struct destination *link, const char *root)
{
    AUTO_DESTINATION struct destination target = {.path = xstrdup(link->path)};
    if (!follow_links(&target) || !stays_below(&target, root))
        return false;
    free(link->path);
    *link = target;
    target.path = NULL;
    return true;
}

static bool descend(struct destination *at, const char *root, const char *rest, struct error *err)
{
    AUTO_FREE char *parts = xstrdup(rest);
    for (char *next = parts, *part; (part = strsep(&next, "/"));) {
        replace_path(at, path_join(at->path, part));
        if (!examine(at))
            return error_from_errno(err, "cannot write '%s'", at->path);
        if (!is_link(at) || follow_link_below(at, root))
            continue;
        if (next)
            return error_set(err, ERROR_INVALID,
                             "the symbolic link '%s' leads out of '%s'; to send output there, name it in "
                             "transfer_output_files or transfer_output_remaps",
                             at->path, root);
        at->exists = false;
    }
    return true;
}

bool destination_find(const struct plan *plan, const char *name, struct destination *found, struct error *err)
{
    const char *rest;
    AUTO_FREE char *root = plan_place_output(plan, name, &rest, err);
    if (!root)
        return false;
    if (url_is(root))
        return error_set(err, ERROR_INVALID, "the machine sent '%s', which belongs at a URL", name);
    AUTO_DESTINATION struct destination at = {.path = xstrdup(root)};
    if (*rest ? !descend(&at, root, rest, err)
              : !follow_links(&at) && !error_from_errno(err, "cannot write '%s'", root))
        return false;
    *found = at;
    at.path = NULL;
    return true;
}

void destination_release(struct destination *destination)
{
    replace_path(destination, NULL);
}

bool destination_is_event_log(const struct plan *plan, const struct destination *destination)
{
    VEC_FOREACH (log, &plan->logs) {
        struct stat st;
        if (text_equal(*log, destination->path) ||
            (destination->exists && stat(*log, &st) == 0 && st.st_dev == destination->st.st_dev &&
             st.st_ino == destination->st.st_ino))
            return true;
    }
    return false;
}

char *destination_existing_parent(const struct plan *plan, const char *path, struct stat *st,
                                  struct error *err)
{
    char *parent = destination_parent(path);
    while (stat(parent, st) < 0) {
        AUTO_FREE char *missing = parent;
        if (errno != ENOENT || text_equal(missing, plan->iwd) || strlen(missing) <= 1) {
            error_from_errno(err, "cannot write '%s'", path);
            return NULL;
        }
        parent = destination_parent(missing);
    }
    return parent;
}

#include "cgroup/place.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cgroup/files.h"

/* In a line of mountinfo. The last three fields are the type, the source and the options. */
enum {
    MOUNT_ROOT = 3,
    MOUNT_POINT = 4,
    FEWEST_MOUNT_FIELDS = 10
};

static const char *const controller_names[CGROUP_CONTROLLER_COUNT] = {"memory", "cpu", "cpuacct", "freezer"};

size_t cgroup_place_next(const struct cgroup_place *place, size_t index)
{
    while (++index < CGROUP_CONTROLLER_COUNT) {
        size_t first = 0;
        while (!text_equal(place->paths[first], place->paths[index]))
            first++;
        if (first == index)
            break;
    }
    return index;
}

void cgroup_place_release(struct cgroup_place *place)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        free(place->paths[i]);
    *place = (struct cgroup_place){0};
}

static bool is_listed(const char *list, const char *name)
{
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, list, ",");
    return strings_contain(&names, name);
}

/* A line is NUMBER:CONTROLLERS:PATH. In both of these functions, a NULL controller stands for version 2. */
static char *find_membership(const char *membership, const char *controller)
{
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, membership, "\n");
    VEC_FOREACH (line, &lines) {
        char *list = strchr(*line, ':'), *path = list ? strchr(++list, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        /* From inside a cgroup namespace, a cgroup outside it begins with "/..". */
        if ((controller ? is_listed(list, controller) : !*list) && *path == '/' && !text_after(path, "/.."))
            return xstrdup(path);
    }
    return NULL;
}

/* A container may have only a part of the hierarchy mounted. Of mounts on one point, the last is seen. */
static char *find_directory(const char *membership, const char *mounts, const char *controller)
{
    AUTO_FREE char *path = find_membership(membership, controller);
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, mounts, "\n");
    for (size_t i = lines.count; path && i-- > 0;) {
        AUTO_STRINGS struct strings fields = {0};
        strings_split(&fields, lines.items[i], " ");
        if (fields.count < FEWEST_MOUNT_FIELDS ||
            !text_equal(fields.items[fields.count - 3], controller ? "cgroup" : "cgroup2") ||
            (controller && !is_listed(fields.items[fields.count - 1], controller)))
            continue;
        const char *root = fields.items[MOUNT_ROOT];
        const char *rest = text_after(path, text_equal(root, "/") ? "" : root);
        if (rest && (!*rest || *rest == '/'))
            return xasprintf("%s%s", fields.items[MOUNT_POINT], text_equal(rest, "/") ? "" : rest);
    }
    return NULL;
}

bool cgroup_place_find(const char *membership, const char *mounts, struct cgroup_place *place,
                       struct error *err)
{
    AUTO_FREE char *in_version_1 = find_membership(membership, controller_names[CGROUP_MEMORY]);
    struct cgroup_place found = {.version = in_version_1 ? 1 : 2};
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        found.paths[i] = find_directory(membership, mounts, in_version_1 ? controller_names[i] : NULL);
        if (!found.paths[i]) {
            cgroup_place_release(&found);
            return error_set(err, ERROR_NOT_FOUND, "the %s controller is not mounted", controller_names[i]);
        }
    }
    *place = found;
    return true;
}

void cgroup_directories_find(const char *membership, const char *mounts, struct strings *directories)
{
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, membership, "\n");
    VEC_FOREACH (line, &lines) {
        const char *list = strchr(*line, ':');
        AUTO_FREE char *first = list ? xstrndup(list + 1, strcspn(list + 1, ",:")) : NULL;
        char *directory = first ? find_directory(membership, mounts, *first ? first : NULL) : NULL;
        if (directory)
            VEC_PUSH(directories, directory);
    }
}

struct cgroup_place cgroup_place_child(const struct cgroup_place *parent, const char *name)
{
    struct cgroup_place child = {.version = parent->version};
    for (size_t i = 0; parent->version && i < CGROUP_CONTROLLER_COUNT; i++)
        child.paths[i] = xasprintf("%s/%s", parent->paths[i], name);
    return child;
}

/* The kernel allows no newline in a cgroup's name. */
char *cgroup_place_print(const struct cgroup_place *place)
{
    struct buffer text = {0};
    buffer_add_int(&text, place->version);
    for (size_t i = 0; place->version && i < CGROUP_CONTROLLER_COUNT; i++)
        buffer_printf(&text, "\n%s", place->paths[i]);
    return buffer_take(&text);
}

struct cgroup_place cgroup_place_parse(const char *text)
{
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, text, "\n");
    int64_t version = 0;
    if (lines.count != 1 + CGROUP_CONTROLLER_COUNT || !text_to_int(lines.items[0], &version) || version < 1 ||
        version > 2)
        return (struct cgroup_place){0};
    struct cgroup_place place = {.version = (int)version};
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        place.paths[i] = xstrdup(lines.items[1 + i]);
    return place;
}

bool cgroup_place_make(const struct cgroup_place *place, struct error *err)
{
    CGROUP_PLACE_FOREACH (i, place)
        if (mkdir(place->paths[i], 0755) < 0 && errno != EEXIST)
            return error_from_errno(err, "cannot create '%s'", place->paths[i]);
    return true;
}

/* The memory hierarchy is where leftovers are looked for, so its directory goes last. */
bool cgroup_place_remove(const struct cgroup_place *place)
{
    for (size_t i = CGROUP_CONTROLLER_COUNT; place->version && i-- > 0;)
        if (!cgroup_directory_remove(place->paths[i]))
            return false;
    return true;
}

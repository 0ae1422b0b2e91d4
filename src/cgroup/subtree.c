/* subtree.c: a master holds a shared lock on its subtree in each hierarchy, and whoever removes one an
 * exclusive lock. */
#include "cgroup/subtree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/file.h"
#include "cgroup/files.h"
#include "cgroup/process.h"

#define DAEMONS "daemons"
#define CONTROL "cgroup.subtree_control"

enum {
    KEY_DIGITS = 16,
    LOCK_TRIES = 20,
    LOCK_PAUSE_US = 5000
};

struct cgroup_subtree {
    struct cgroup_place parent, place;
    pid_t companion, anchor;
    int locks[CGROUP_CONTROLLER_COUNT];
};

DEFINE_CLEANUP(DIR *, closedir)

/* After a restart, the master or its anchor is already in the subtree. */
static bool find_parent(const char *name, pid_t anchor, struct cgroup_place *parent, struct error *err)
{
    if (!cgroup_place_of(anchor, parent, err))
        return false;
    AUTO_FREE char *leaf = xasprintf("/%s/" DAEMONS, name);
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++) {
        char *found = strstr(parent->paths[i], leaf);
        if (found && text_equal(found, leaf))
            *found = '\0';
    }
    return true;
}

static int lock_directory(const char *path, int kind)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_held = fd >= 0 && flock(fd, kind | LOCK_NB) == 0 && faccessat(fd, "cgroup.procs", F_OK, 0) == 0;
    return is_held ? fd_take(&fd) : -1;
}

static void list_children(const char *directory, struct strings *names)
{
    CLEANUP(closedir) DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_type == DT_DIR && *entry->d_name != '.')
            strings_add(names, entry->d_name);
}

static void remove_abandoned(const char *parent, const char *base)
{
    AUTO_STRINGS struct strings names = {0};
    list_children(parent, &names);
    VEC_FOREACH (name, &names) {
        const char *key = text_after(*name, base);
        if (!key || *key++ != '.' || strspn(key, "0123456789abcdef") != KEY_DIGITS || key[KEY_DIGITS])
            continue;
        AUTO_FREE char *path = path_join(parent, *name);
        AUTO_FD int lock = lock_directory(path, LOCK_EX);
        if (lock >= 0)
            (void)cgroup_directory_remove(path);
    }
}

static void unlock(struct cgroup_subtree *subtree)
{
    for (size_t i = 0; i < CGROUP_CONTROLLER_COUNT; i++)
        fd_release(&subtree->locks[i]);
}

static bool lock(struct cgroup_subtree *subtree, int kind)
{
    unlock(subtree);
    CGROUP_PLACE_FOREACH (i, &subtree->place) {
        subtree->locks[i] = lock_directory(subtree->place.paths[i], kind);
        if (subtree->locks[i] < 0)
            return false;
    }
    return true;
}

/* Until it is locked, another master may take it for abandoned. */
static bool make_locked(struct cgroup_subtree *subtree, struct error *err)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (!cgroup_place_make(&subtree->place, err))
            return false;
        if (lock(subtree, LOCK_SH))
            return true;
        (void)usleep(LOCK_PAUSE_US);
    }
    return error_set(err, ERROR_UNAVAILABLE, "cannot lock '%s'", subtree->place.paths[CGROUP_MEMORY]);
}

static bool move_to(const struct cgroup_subtree *subtree, const char *directory)
{
    AUTO_FREE char *companion = xasprintf("%d", subtree->companion);
    if (subtree->companion && subtree->companion == getppid())
        (void)kernel_file_write(directory, "cgroup.procs", companion);
    return kernel_file_write(directory, "cgroup.procs", "0");
}

/* Beside an anchor there may be keepers, from when this host ran only local jobs. */
static bool move_all(const char *from, const char *to)
{
    AUTO_STRINGS struct strings pids = {0};
    if (!cgroup_directory_list(from, &pids))
        return false;
    VEC_FOREACH (pid, &pids)
        if (!kernel_file_write(to, "cgroup.procs", *pid) && errno != ESRCH)
            return false;
    return true;
}

/* The cpu controller is not always delegated, and jobs can do without it. */
static bool enable_controllers(const char *directory)
{
    if (!kernel_file_write(directory, CONTROL, "+memory"))
        return false;
    (void)kernel_file_write(directory, CONTROL, "+cpu");
    return true;
}

/* The files that set its own limits stay root's. */
static bool hand_over(const struct cgroup_place *place, uid_t owner, struct error *err)
{
    static const char *const names[] = {".", "cgroup.procs", CONTROL};
    CGROUP_PLACE_FOREACH (i, place) {
        for (size_t k = 0; geteuid() == 0 && k < (place->version == 1 ? 1 : COUNT_OF(names)); k++) {
            AUTO_FREE char *path = path_join(place->paths[i], names[k]);
            if (chown(path, owner, (gid_t)-1) < 0)
                return error_from_errno(err, "cannot hand '%s' to the pool's account", path);
        }
        if (access(place->paths[i], W_OK) < 0)
            return error_from_errno(err, "cannot write to '%s'", place->paths[i]);
    }
    return true;
}

static bool divide(const struct cgroup_subtree *subtree, uid_t owner, struct error *err)
{
    const char *parent = subtree->parent.paths[CGROUP_MEMORY];
    AUTO_PLACE struct cgroup_place leaf = cgroup_place_child(&subtree->place, DAEMONS);
    if (!cgroup_place_make(&leaf, err) || !hand_over(&leaf, owner, err))
        return false;
    if (subtree->anchor ? !move_all(parent, leaf.paths[CGROUP_MEMORY])
                        : !move_to(subtree, leaf.paths[CGROUP_MEMORY]))
        return error_from_errno(err, "cannot move to '%s'", leaf.paths[CGROUP_MEMORY]);
    /* After a restart the parent is no longer ours to change, and needs no change. */
    int refusal = enable_controllers(parent) ? 0 : errno;
    if (enable_controllers(subtree->place.paths[CGROUP_MEMORY]))
        return true;
    if (refusal == EBUSY)
        return error_set(
            err, ERROR_UNAVAILABLE,
            "other processes share '%s'; start the master in a cgroup of its own, as systemd does "
            "for a unit with Delegate=yes",
            parent);
    errno = refusal ?: errno;
    return error_from_errno(err, "cannot enable the memory controller in '%s'", parent);
}

struct cgroup_subtree *cgroup_subtree_take(const struct subtree_wish *wish, struct error *err)
{
    AUTO_FREE char *name = xasprintf("%s.%0*" PRIx64, wish->base, KEY_DIGITS, wish->key);
    struct cgroup_subtree *subtree = NEW(struct cgroup_subtree);
    *subtree = (struct cgroup_subtree){
        .companion = wish->companion, .anchor = wish->anchor, .locks = {-1, -1, -1, -1}};
    if (find_parent(name, wish->anchor, &subtree->parent, err)) {
        CGROUP_PLACE_FOREACH (i, &subtree->parent)
            remove_abandoned(subtree->parent.paths[i], wish->base);
        subtree->place = cgroup_place_child(&subtree->parent, name);
        if (make_locked(subtree, err) && (subtree->place.version == 1 || divide(subtree, wish->owner, err)) &&
            hand_over(&subtree->place, wish->owner, err))
            return subtree;
        cgroup_subtree_remove(subtree);
    }
    cgroup_subtree_free(subtree);
    return NULL;
}

const struct cgroup_place *cgroup_subtree_place(const struct cgroup_subtree *subtree)
{
    return &subtree->place;
}

static bool remove_jobs(const struct cgroup_place *place)
{
    AUTO_STRINGS struct strings names = {0};
    list_children(place->paths[CGROUP_MEMORY], &names);
    bool are_gone = true;
    VEC_FOREACH (name, &names) {
        AUTO_PLACE struct cgroup_place job = cgroup_place_child(place, *name);
        are_gone &= text_equal(*name, DAEMONS) || cgroup_place_remove(&job);
    }
    return are_gone;
}

/* A parent that held us once and now cannot has controllers that we enabled ourselves. */
static void move_back(const struct cgroup_subtree *subtree)
{
    const char *parent = subtree->parent.paths[CGROUP_MEMORY];
    if (!move_to(subtree, parent) && errno == EBUSY &&
        kernel_file_write(subtree->place.paths[CGROUP_MEMORY], CONTROL, "-memory -cpu") &&
        kernel_file_write(parent, CONTROL, "-memory -cpu"))
        (void)move_to(subtree, parent);
}

void cgroup_subtree_remove(struct cgroup_subtree *subtree)
{
    if (subtree->anchor || !lock(subtree, LOCK_EX) || !remove_jobs(&subtree->place))
        return;
    if (subtree->place.version == 2)
        move_back(subtree);
    (void)cgroup_place_remove(&subtree->place);
}

void cgroup_subtree_free(struct cgroup_subtree *subtree)
{
    if (!subtree)
        return;
    unlock(subtree);
    cgroup_place_release(&subtree->parent);
    cgroup_place_release(&subtree->place);
    free(subtree);
}

/* tree.c: a depth-first walk that climbs back through "..", and checks that it arrives where it left. */
#include "keeper/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

enum {
    BLOCK_BYTES = 512
};

/* A directory above the one being read. */
struct level {
    ino_t inode;
    off_t resume_at;
    size_t child_name; /* its place in "names" */
};

struct tree_walk {
    enum tree_task task;
    const char *const *spared;
    int top, current;
    dev_t device;
    ino_t inode; /* of "current" */
    VEC(struct level) above;
    struct buffer names;
    int64_t blocks, visited;
    bool over, missed;
    size_t next, filled;
    _Alignas(struct dirent64) char entries[2048];
};

struct tree_walk *tree_walk_new(int top, enum tree_task task, const char *const *spared)
{
    struct tree_walk *walk = NEW(struct tree_walk);
    walk->task = task;
    walk->spared = spared;
    walk->top = walk->current = top;
    walk->over = walk->missed = lseek(top, 0, SEEK_SET) < 0;
    return walk;
}

static void move_to(struct tree_walk *walk, int directory, ino_t inode)
{
    if (walk->current != walk->top)
        (void)close(walk->current);
    walk->current = directory;
    walk->inode = inode;
    walk->next = walk->filled = 0;
}

void tree_walk_free(struct tree_walk *walk)
{
    if (!walk)
        return;
    move_to(walk, walk->top, 0);
    VEC_RELEASE(&walk->above);
    buffer_release(&walk->names);
    free(walk);
}

static bool descend(struct tree_walk *walk, const struct dirent64 *entry, const struct stat *child)
{
    /* Learning where the top is costs a call, which a tree without directories is spared. */
    struct stat top;
    if (!walk->inode && fstat(walk->top, &top) == 0) {
        walk->device = top.st_dev;
        walk->inode = top.st_ino;
    }
    if (child->st_dev != walk->device)
        return false;
    if (walk->task == TREE_EMPTY && (child->st_mode & S_IRWXU) != S_IRWXU &&
        fchmodat(walk->current, entry->d_name, S_IRWXU, 0) < 0)
        return false;
    AUTO_FD int directory =
        openat(walk->current, entry->d_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0 || fstatat(directory, ".", &(struct stat){0}, 0) < 0)
        return false;
    VEC_PUSH(&walk->above, (struct level){walk->inode, entry->d_off, walk->names.size});
    buffer_add_item(&walk->names, entry->d_name);
    move_to(walk, fd_take(&directory), child->st_ino);
    return true;
}

static void ascend(struct tree_walk *walk)
{
    struct level level = walk->above.items[--walk->above.count];
    int parent = openat(walk->current, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat found;
    bool arrived = parent >= 0 && fstat(parent, &found) == 0 && found.st_ino == level.inode &&
                   found.st_dev == walk->device && lseek(parent, level.resume_at, SEEK_SET) >= 0;
    if (parent >= 0)
        move_to(walk, parent, level.inode);
    if (!arrived)
        walk->over = walk->missed = true;
    else if (walk->task == TREE_EMPTY && unlinkat(parent, walk->names.data + level.child_name, AT_REMOVEDIR))
        walk->missed = true;
    buffer_truncate(&walk->names, level.child_name);
}

static bool is_passed_over(const struct tree_walk *walk, const char *name)
{
    for (const char *const *spared = walk->spared; spared && *spared && !walk->above.count; spared++)
        if (text_equal(name, *spared))
            return true;
    return text_equal(name, ".") || text_equal(name, "..");
}

static void visit(struct tree_walk *walk, const struct dirent64 *entry)
{
    struct stat file;
    if (is_passed_over(walk, entry->d_name))
        return;
    if (fstatat(walk->current, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) < 0) {
        walk->missed = true;
        return;
    }
    walk->blocks += file.st_blocks;
    walk->visited++;
    if (S_ISDIR(file.st_mode))
        walk->missed |= !descend(walk, entry, &file);
    else if (walk->task == TREE_EMPTY)
        walk->missed |= unlinkat(walk->current, entry->d_name, 0) < 0;
}

static void read_entries(struct tree_walk *walk)
{
    long got = syscall(SYS_getdents64, walk->current, walk->entries, sizeof walk->entries);
    walk->missed |= got < 0;
    walk->next = 0;
    walk->filled = got > 0 ? (size_t)got : 0;
    if (got <= 0 && walk->above.count)
        ascend(walk);
    else if (got <= 0)
        walk->over = true;
}

bool tree_walk_advance(struct tree_walk *walk, size_t budget)
{
    for (; budget && !walk->over; budget--) {
        if (walk->next == walk->filled) {
            read_entries(walk);
        } else {
            const struct dirent64 *entry = (const struct dirent64 *)(walk->entries + walk->next);
            walk->next += entry->d_reclen;
            visit(walk, entry);
        }
    }
    return walk->over;
}

void tree_walk_add_extent(const struct tree_walk *walk, struct extent *sum)
{
    sum->kb += (walk->blocks * BLOCK_BYTES + 1023) / 1024;
    sum->entries += walk->visited;
}

bool tree_walk_missed_any(const struct tree_walk *walk)
{
    return walk->missed;
}

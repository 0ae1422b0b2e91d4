/* trash.c: empties each directory, and then removes it. */
#include "keeper/trash.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "keeper/privilege.h"
#include "keeper/tree.h"

enum {
    ENTRIES_A_TURN = 128,
    /* Some file systems skip entries of a directory that shrinks while it is read. */
    MAX_TRIES = 16
};

static void put_down(struct trash *trash)
{
    tree_walk_free(TAKE(trash->walk));
    fd_release(&trash->fd);
}

void trash_release(struct trash *trash)
{
    put_down(trash);
    strings_release(&trash->paths);
}

void trash_add(struct trash *trash, const char *path)
{
    strings_add(&trash->paths, path);
    if (trash->paths.count > 1) {
        char **last = &trash->paths.items[trash->paths.count - 1], *in_hand = last[-1];
        last[-1] = *last;
        *last = in_hand;
    }
}

/* A sandbox that is in use is locked. */
static bool pick_up(struct trash *trash, const char *path)
{
    struct stat file;
    if (lstat(path, &file) < 0 || !S_ISDIR(file.st_mode))
        return false;
    if ((file.st_mode & S_IRWXU) != S_IRWXU)
        (void)chmod(path, S_IRWXU);
    trash->fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (trash->fd < 0 || (flock(trash->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK))
        return false;
    trash->walk = tree_walk_new(trash->fd, TREE_EMPTY, NULL);
    return true;
}

static bool remove_emptied(const char *path)
{
    AS_POOL;
    return rmdir(path) == 0;
}

void trash_advance(struct trash *trash)
{
    if (trash_is_empty(trash))
        return;
    char *path = trash->paths.items[trash->paths.count - 1];
    bool try_again = false;
    if (trash->walk || pick_up(trash, path)) {
        if (!tree_walk_advance(trash->walk, ENTRIES_A_TURN))
            return;
        try_again = !remove_emptied(path) && errno == ENOTEMPTY && ++trash->tries < MAX_TRIES;
    }
    put_down(trash);
    if (try_again)
        return;
    trash->tries = 0;
    trash->paths.count--;
    free(path);
}

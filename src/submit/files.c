#include "submit/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MOST_REMEMBERED = 4096, /* so that a million files, each named once, take no memory */
    INTERPRETER_LINE_BYTES = 256,
};

void files_release(struct files *files)
{
    strmap_release_with_values(&files->readable);
    strmap_release_with_values(&files->writable);
}

static int64_t kib_of(const struct stat *status)
{
    return (status->st_size + 1023) / 1024;
}

static struct file_facts look(const char *path, int rights)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return (struct file_facts){.problem = errno};
    bool is_directory = S_ISDIR(status.st_mode);
    if ((rights & X_OK) && !is_directory)
        return (struct file_facts){.problem = ENOTDIR};
    rights = is_directory ? X_OK | (rights & W_OK) : rights;
    return (struct file_facts){.problem = faccessat(AT_FDCWD, path, rights, AT_EACCESS) < 0 ? errno : 0,
                               .is_directory = is_directory,
                               .kib = kib_of(&status)};
}

/* The file system's ids belong to the thread, so nobody else is affected. */
static struct file_facts look_as_owner(const struct files *files, const char *path, int rights)
{
    if (files->is_blind)
        return (struct file_facts){0};
    if (!files->as_other)
        return look(path, rights);
    gid_t gid = (gid_t)setfsgid(files->gid);
    uid_t uid = (uid_t)setfsuid(files->uid);
    struct file_facts facts = look(path, rights);
    (void)setfsuid(uid);
    (void)setfsgid(gid);
    return facts;
}

static struct file_facts *recall(struct files *files, struct strmap *known, const char *path, int rights)
{
    struct file_facts *facts = strmap_get(known, path);
    if (facts)
        return facts;
    if (MAP_COUNT(known) >= MOST_REMEMBERED)
        strmap_release_with_values(known);
    facts = NEW(struct file_facts);
    *facts = look_as_owner(files, path, rights);
    strmap_put(known, path, facts);
    return facts;
}

struct file_facts *files_examine(struct files *files, const char *path)
{
    return recall(files, &files->readable, path, R_OK);
}

struct file_facts *files_examine_destination(struct files *files, const char *directory)
{
    return recall(files, &files->writable, directory, W_OK | X_OK);
}

bool files_may_overwrite(const struct files *files, const char *path)
{
    return !look_as_owner(files, path, W_OK).problem;
}

struct file_facts *files_examine_program(struct files *files, const char *path)
{
    struct file_facts *facts = files_examine(files, path);
    if (facts->problem || facts->examined || !facts->kib)
        return facts;
    facts->examined = true;
    char line[INTERPRETER_LINE_BYTES + 1] = "";
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && read(fd, line, INTERPRETER_LINE_BYTES) > 0 && text_after(line, "#!"))
        facts->has_crlf_interpreter = line[strcspn(line, "\r\n")] == '\r';
    return facts;
}

int64_t files_measure_kib(struct files *files, const char *path)
{
    struct file_facts *facts = files_examine(files, path);
    if (!facts->is_directory || facts->measured)
        return facts->kib;
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    facts->kib = 0;
    facts->measured = true;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        facts->kib += entry->fts_info == FTS_F ? kib_of(entry->fts_statp) : 0;
    (void)fts_close(walk);
    return facts->kib;
}

#include "job_files/chirp_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/file.h"

enum {
    MOST_ARGUMENTS = 6,
    OPEN_DIRECTORIES = 16,
    PERMISSION_BITS = 0777
};

/* Each argument is in the member that its letter in the table says. */
struct call {
    struct line *line;
    const char *texts[MOST_ARGUMENTS];
    char *paths[MOST_ARGUMENTS];
    int64_t numbers[MOST_ARGUMENTS];
    struct buffer answer;
};

/* A run of "length" bytes starts every "skip" bytes. With no length the bytes follow one another. */
struct stride {
    int64_t offset, length, skip, done;
};

/* Returns how many of "size" bytes lie together at "at". */
static size_t stride_next(const struct stride *stride, size_t size, off_t *at)
{
    int64_t within = stride->length ? stride->done % stride->length : stride->done;
    if (__builtin_mul_overflow(stride->length ? stride->done / stride->length : 0, stride->skip, at) ||
        __builtin_add_overflow(*at, stride->offset, at) || __builtin_add_overflow(*at, within, at))
        *at = -1;
    return stride->length ? MIN(size, (size_t)(stride->length - within)) : size;
}

/* Opening a FIFO must not wait for its other end. */
static int open_file(const char *path, int flags, int64_t permissions)
{
    return open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, (mode_t)(permissions & PERMISSION_BITS));
}

static bool read_file(struct call *call)
{
    AUTO_FD int fd = open_file(call->paths[0], O_RDONLY, 0);
    struct stride stride = {call->numbers[2], call->numbers[3], call->numbers[4], 0};
    char data[PARCEL_DATA_BYTES];
    while (fd >= 0 && stride.done < call->numbers[1]) {
        off_t at = 0;
        size_t size = stride_next(&stride, MIN(sizeof data, (size_t)(call->numbers[1] - stride.done)), &at);
        ssize_t got = pread(fd, data, size, at);
        if (got <= 0)
            return got == 0;
        if (!line_send(call->line, (struct parcel){.kind = PARCEL_DATA, .bytes = {data, (size_t)got}}))
            return false;
        stride.done += got;
    }
    return fd >= 0;
}

static bool write_strided(int fd, struct stride *stride, struct bytes data)
{
    while (data.size) {
        off_t at = 0;
        size_t size = stride_next(stride, data.size, &at);
        ssize_t written = pwrite(fd, data.data, size, at);
        if (written < 0)
            return false;
        stride->done += written;
        data = (struct bytes){data.data + written, data.size - (size_t)written};
    }
    return true;
}

static bool write_file(struct call *call)
{
    const char *mode = call->texts[1];
    int flags = O_WRONLY | (strchr(mode, 'a') ? O_APPEND : 0) | (strchr(mode, 't') ? O_TRUNC : 0) |
                (strchr(mode, 'c') ? O_CREAT | (strchr(mode, 'x') ? O_EXCL : 0) : 0);
    AUTO_FD int fd = open_file(call->paths[0], flags, call->numbers[2]);
    struct stride stride = {call->numbers[3], call->numbers[4], call->numbers[5], 0};
    struct parcel parcel;
    struct error lost;
    while (fd >= 0 && line_receive(call->line, &parcel, &lost)) {
        if (parcel.kind == PARCEL_END)
            return close(fd_take(&fd)) == 0;
        if (!write_strided(fd, &stride, parcel.bytes))
            break;
    }
    return false;
}

static bool remove_file(struct call *call)
{
    return unlink(call->paths[0]) == 0;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type;
    return place->level ? remove(path) : rmdir(path);
}

static bool remove_directory(struct call *call)
{
    return (call->numbers[1] ? nftw(call->paths[0], remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS)
                             : rmdir(call->paths[0])) == 0;
}

static void print_status(const struct stat *file, struct buffer *out)
{
    buffer_printf(out, "device: %llu\ninode: %llu\nmode: %u\nnlink: %llu\nuid: %u\ngid: %u\nrdevice: %llu\n",
                  (unsigned long long)file->st_dev, (unsigned long long)file->st_ino, file->st_mode,
                  (unsigned long long)file->st_nlink, file->st_uid, file->st_gid,
                  (unsigned long long)file->st_rdev);
    buffer_printf(out, "size: %lld\nblksize: %lld\nblocks: %lld\n", (long long)file->st_size,
                  (long long)file->st_blksize, (long long)file->st_blocks);
    char text[32];
    buffer_printf(out, "atime: %s", ctime_r(&file->st_atime, text) ?: "\n");
    buffer_printf(out, "mtime: %s", ctime_r(&file->st_mtime, text) ?: "\n");
    buffer_printf(out, "ctime: %s", ctime_r(&file->st_ctime, text) ?: "\n");
}

static bool send_answer(struct call *call)
{
    bool is_sent =
        line_send(call->line, (struct parcel){.kind = PARCEL_DATA, .bytes = buffer_bytes(&call->answer)});
    buffer_truncate(&call->answer, 0);
    return is_sent;
}

DEFINE_CLEANUP(DIR *, closedir)

static bool list_directory(struct call *call)
{
    CLEANUP(closedir) DIR *listing = opendir(call->paths[0]);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        struct stat file;
        buffer_printf(&call->answer, "%s\n", entry->d_name);
        if (call->numbers[1] && fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0)
            print_status(&file, &call->answer);
        if (call->answer.size > PARCEL_DATA_BYTES && !send_answer(call))
            return false;
    }
    return listing;
}

static bool make_link(struct call *call)
{
    return (call->numbers[2] ? symlink(call->texts[0], call->paths[1])
                             : link(call->paths[0], call->paths[1])) == 0;
}

static bool read_link(struct call *call)
{
    char target[PATH_MAX];
    ssize_t size = readlink(call->paths[0], target, sizeof target);
    if (size >= 0)
        buffer_printf(&call->answer, "%.*s\n", (int)size, target);
    return size >= 0;
}

static bool describe(struct call *call, int flags)
{
    struct stat file;
    if (fstatat(AT_FDCWD, call->paths[0], &file, flags) < 0)
        return false;
    print_status(&file, &call->answer);
    return true;
}

static bool describe_target(struct call *call)
{
    return describe(call, 0);
}

static bool describe_link(struct call *call)
{
    return describe(call, AT_SYMLINK_NOFOLLOW);
}

static bool describe_file_system(struct call *call)
{
    struct statfs disk;
    if (statfs(call->paths[0], &disk) < 0)
        return false;
    buffer_printf(
        &call->answer,
        "f_type: %lld\nf_bsize: %lld\nf_blocks: %lld\nf_bfree: %lld\nf_bavail: %lld\nf_files: %lld\n"
        "f_ffree: %lld\n",
        (long long)disk.f_type, (long long)disk.f_bsize, (long long)disk.f_blocks, (long long)disk.f_bfree,
        (long long)disk.f_bavail, (long long)disk.f_files, (long long)disk.f_ffree);
    return true;
}

static bool check_access(struct call *call)
{
    const char *mode = call->texts[1];
    return access(call->paths[0], (strchr(mode, 'r') ? R_OK : 0) | (strchr(mode, 'w') ? W_OK : 0) |
                                      (strchr(mode, 'x') ? X_OK : 0)) == 0;
}

static bool change_mode(struct call *call)
{
    return chmod(call->paths[0], (mode_t)call->numbers[1]) == 0;
}

static bool change_owner(struct call *call)
{
    return chown(call->paths[0], (uid_t)call->numbers[1], (gid_t)call->numbers[2]) == 0;
}

static bool change_link_owner(struct call *call)
{
    return lchown(call->paths[0], (uid_t)call->numbers[1], (gid_t)call->numbers[2]) == 0;
}

static bool truncate_file(struct call *call)
{
    return truncate(call->paths[0], call->numbers[1]) == 0;
}

static bool change_times(struct call *call)
{
    const struct timespec times[] = {{.tv_sec = call->numbers[1]}, {.tv_sec = call->numbers[2]}};
    return utimensat(AT_FDCWD, call->paths[0], times, 0) == 0;
}

static const struct operation {
    const char *name;
    const char *arguments;          /* a path, text, a number or an octal number, by their first letters */
    bool (*run)(struct call *call); /* sets errno on failure */
} operations[] = {
    {"read", "pnnnn", read_file},    /* the most bytes, and then the offset and the stride */
    {"write", "ptonnn", write_file}, /* the mode and the permissions, and then the same */
    {"remove", "p", remove_file},      {"rmdir", "pn", remove_directory},
    {"getdir", "pn", list_directory},  {"link", "ppn", make_link},
    {"readlink", "p", read_link},      {"stat", "p", describe_target},
    {"lstat", "p", describe_link},     {"statfs", "p", describe_file_system},
    {"access", "pt", check_access},    {"chmod", "po", change_mode},
    {"chown", "pnn", change_owner},    {"lchown", "pnn", change_link_owner},
    {"truncate", "pn", truncate_file}, {"utime", "pnn", change_times},
};

static void call_release(struct call *call)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        free(call->paths[i]);
    buffer_release(&call->answer);
}

static bool read_argument(struct call *call, size_t index, char kind, const char *directory,
                          struct error *err)
{
    const char *word = call->texts[index];
    if (kind == 't')
        return true;
    if (kind == 'p') {
        call->paths[index] = path_join(directory, word);
        return *word || error_set(err, ERROR_INVALID, "the name of a file is empty");
    }
    char *end = NULL;
    call->numbers[index] = strtoll(word, &end, kind == 'o' ? 8 : 10);
    return (*word && !*end && call->numbers[index] >= 0) ||
           error_set(err, ERROR_INVALID, "'%.100s' is not %s", word,
                     kind == 'o' ? "an octal number, such as 644" : "a whole number of 0 or more");
}

bool chirp_files_serve(struct line *line, const char *directory, char *const *words, size_t count,
                       struct error *err)
{
    const struct operation *operation = NULL;
    for (size_t i = 0; count && i < COUNT_OF(operations); i++)
        if (text_equal(words[0], operations[i].name) && count == 1 + strlen(operations[i].arguments))
            operation = &operations[i];
    if (!operation)
        return error_set(err, ERROR_UNSUPPORTED, "the access point does not know that operation");
    __attribute__((cleanup(call_release))) struct call call = {.line = line};
    for (size_t i = 0; i + 1 < count; i++) {
        call.texts[i] = words[i + 1];
        if (!read_argument(&call, i, operation->arguments[i], directory, err))
            return false;
    }
    return (line_send(line, (struct parcel){.kind = PARCEL_READY}) && operation->run(&call) &&
            send_answer(&call)) ||
           error_from_errno(err, "%s '%s' at the access point", operation->name, call.paths[0]);
}

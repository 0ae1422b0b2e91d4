/* Any series of messages keeps the receiver's promises to its sink. Each message follows a byte with its
 * size. */
#include <assert.h>
#include <sys/mman.h>

#include "base/file.h"
#include "transfer/name.h"
#include "transfer/receiver.h"

enum {
    MAX_BYTES = 1000
};

struct checker {
    struct sink sink;
    int fd; /* of the file being written, or -1 */
    int64_t size, total;
};

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    bool is_plain = name_check(name, err);
    assert(is_plain && !(mode & ~(mode_t)ACCESSPERMS) && ((struct checker *)sink)->fd < 0);
    return true;
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct checker *checker = (struct checker *)sink;
    (void)add_directory(sink, file->name, file->mode, err);
    checker->size = file->size;
    checker->total += file->size;
    assert(file->size >= 0 && checker->total <= MAX_BYTES);
    *fd = checker->fd = memfd_create("file", MFD_CLOEXEC);
    *label = "file";
    return true;
}

static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    (void)err;
    struct checker *checker = (struct checker *)sink;
    off_t written = lseek(checker->fd, 0, SEEK_END);
    assert(written >= 0 && (is_whole ? written == checker->size : written < checker->size));
    fd_release(&checker->fd);
    return true;
}

static void take_offer(struct sink *sink, uint64_t number, const struct incoming *file)
{
    (void)number;
    (void)add_directory(sink, file->name, file->mode, &(struct error){0});
    assert(file->size >= 0 && *file->version);
}

static bool add_twin(struct sink *sink, const char *name, struct job_id job, struct error *err)
{
    (void)job;
    return add_directory(sink, name, 0, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct checker checker = {{add_directory, begin_file, end_file, take_offer, add_twin}, .fd = -1};
    struct transfer transfer = {.is_output = true};
    struct receiver receiver = {.transfer = &transfer, .sink = &checker.sink, .max_bytes = MAX_BYTES};
    AUTO_FD int source = memfd_create("source", MFD_CLOEXEC);
    bool goes_on = fd_write_all(source, data, size);
    for (size_t at = 0; goes_on && at < size && !receiver.is_finished; at += 1 + data[at]) {
        struct bytes encoded = {(const char *)data + at + 1, MIN(data[at], size - at - 1)};
        struct message message;
        struct error err;
        if (!message_decode(encoded, &message, &err))
            break;
        goes_on = receiver_take(&receiver, &message, source, &err);
        message_release(&message);
    }
    assert(!receiver.is_finished || checker.fd < 0);
    fd_release(&checker.fd);
    return 0;
}

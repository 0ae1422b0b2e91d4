#include "gateway/files/download.h"

#include "base/file.h"
#include "classad/eval.h"
#include "gateway/files/steps.h"
#include "transfer/layout.h"

enum {
    MOST_EVENT_BYTES = 64 << 20
};

static bool send_int(struct cedar *stream, int64_t value, struct error *err)
{
    cedar_put_int(stream, value);
    return cedar_send(stream, err);
}

static bool send_entry(struct download *download, enum entry_kind kind, const char *name, mode_t mode,
                       struct error *err)
{
    struct cedar *stream = download->stream;
    bool is_first = !download->has_begun;
    download->has_begun = true;
    if (!send_int(stream, kind, err))
        return false;
    cedar_put_text(stream, name);
    return cedar_send(stream, err) && (!is_first || steps_exchange_leave(stream, true, err)) &&
           send_int(stream, mode, err);
}

static bool add_directory(struct sink *sink, const char *name, mode_t mode, struct error *err)
{
    return send_entry((struct download *)sink, ENTRY_DIRECTORY, name, mode, err);
}

static bool announce_file(struct download *download, const char *name, mode_t mode, int64_t size,
                          struct error *err)
{
    if (!send_entry(download, ENTRY_FILE, name, mode, err))
        return false;
    download->awaited = size;
    cedar_put_int(download->stream, size);
    return send_int(download->stream, BLOCK_BYTES, err) &&
           (size || send_int(download->stream, EMPTY_FILE_MARK, err));
}

static bool take_bytes(struct sink *sink, struct bytes bytes, struct error *err)
{
    struct download *download = (struct download *)sink;
    if (download->is_taking_events && download->events->size + bytes.size > MOST_EVENT_BYTES)
        return error_set(err, ERROR_LIMIT, "the jobs' events come to more than %d MB; retrieve fewer at once",
                         MOST_EVENT_BYTES >> 20);
    if (download->is_taking_events)
        buffer_add(download->events, bytes.data, bytes.size);
    else if (download->awaited && !bytes.size)
        return error_set(err, ERROR_INVALID, "a file in the spool ended early");
    while (download->awaited && bytes.size) {
        size_t size = MIN(bytes.size, BLOCK_BYTES - download->in_block);
        cedar_put_bytes(download->stream, (struct bytes){bytes.data, size});
        bytes = (struct bytes){bytes.data + size, bytes.size - size};
        download->awaited -= (int64_t)size;
        download->in_block = download->awaited ? (download->in_block + size) % BLOCK_BYTES : 0;
        if (!download->in_block && !cedar_send(download->stream, err))
            return false;
    }
    return cedar_check(download->stream, err);
}

static bool take_source(struct sink *sink, const struct incoming *file, struct error *err)
{
    AUTO_FREE char *block = xmalloc(BLOCK_BYTES);
    for (int64_t offset = 0; offset < file->size;) {
        ssize_t got = pread(file->source, block, (size_t)MIN(file->size - offset, BLOCK_BYTES), offset);
        if (got <= 0)
            return error_set(err, ERROR_SYSTEM, "cannot read all of '%s' in the spool", file->name);
        if (!take_bytes(sink, (struct bytes){block, (size_t)got}, err))
            return false;
        offset += got;
    }
    return true;
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct download *download = (struct download *)sink;
    *fd = -1;
    *label = file->name;
    download->is_taking_events = false;
    if (download->awaited)
        return error_set(err, ERROR_INVALID, "an earlier file was cut short");
    if (text_equal(file->name, SPOOLED_EVENTS))
        download->is_taking_events = download->events;
    else if (!announce_file(download, file->name, file->mode, file->size, err))
        return false;
    return file->source < 0 || take_source(sink, file, err);
}

struct download download_begin(struct cedar *stream, const struct classad *job, struct buffer *events)
{
    struct error unused; /* the stream keeps it */
    cedar_put_ad(stream, job, NULL);
    (void)cedar_send(stream, &unused);
    AUTO_AD struct classad *announced = classad_new(NULL);
    classad_set_int(announced, ATTR("SandboxSize"), 0);
    cedar_put_int(stream, 1); /* the job's last transfer, so the files go to their final places */
    cedar_put_ad(stream, announced, NULL);
    (void)cedar_send(stream, &unused);
    return (struct download){
        .sink = {.add_directory = add_directory, .begin_file = begin_file, .take_bytes = take_bytes},
        .stream = stream,
        .events = events};
}

bool download_add_file(struct download *download, const char *name, struct bytes contents, struct error *err)
{
    download->is_taking_events = false;
    return announce_file(download, name, 0644, (int64_t)contents.size, err) &&
           take_bytes(&download->sink, contents, err);
}

bool download_end(struct download *download, const struct error *trouble, struct error *err)
{
    struct cedar *stream = download->stream;
    bool is_good = !download->awaited && send_int(stream, ENTRY_END, err) &&
                   steps_send_verdict(stream, trouble, err) && steps_take_verdict(stream, err);
    if (trouble)
        *err = *trouble;
    else if (download->awaited)
        error_set(err, ERROR_INVALID, "a file was cut short");
    return is_good && !trouble;
}

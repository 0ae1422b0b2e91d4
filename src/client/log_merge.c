#include "client/log_merge.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "transfer/disk.h"

#define EVENT_END "\n...\n"
#define MOST_LOG_BYTES ((size_t)4 << 30)

void log_merge_release(struct log_merge *merge)
{
    free(TAKE(merge->path));
    intmap_release(&merge->known);
}

/* Takes the first whole event off the text. Its size is 0 if there is none. */
static struct bytes next_event(struct bytes *text)
{
    const char *end = memmem(text->data, text->size, EVENT_END, strlen(EVENT_END));
    struct bytes event = {text->data, end ? (size_t)(end - text->data) + strlen(EVENT_END) : 0};
    *text = (struct bytes){text->data + event.size, text->size - event.size};
    return event;
}

static bool read_known(struct log_merge *merge, const char *path, struct error *err)
{
    if (merge->path && text_equal(merge->path, path))
        return true;
    log_merge_release(merge);
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(path, MOST_LOG_BYTES, &text, err) && err->os_errno != ENOENT)
        return false;
    for (struct bytes rest = buffer_bytes(&text), event; (event = next_event(&rest)).size;)
        intmap_put(&merge->known, hash_bytes(event.data, event.size, false), merge);
    merge->path = xstrdup(path);
    return true;
}

bool log_merge_add(struct log_merge *merge, const char *path, const char *events, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0}, news = {0};
    if (!read_known(merge, path, err) || !file_read(events, MOST_LOG_BYTES, &text, err))
        return false;
    for (struct bytes rest = buffer_bytes(&text), event; (event = next_event(&rest)).size;)
        if (!intmap_get(&merge->known, hash_bytes(event.data, event.size, false)))
            buffer_add(&news, event.data, event.size);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return (fd >= 0 && fd_write_all(fd, news.data, news.size) && disk_sync(fd)) ||
           error_from_errno(err, "cannot write '%s'", path);
}

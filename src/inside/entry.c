#include "inside/entry.h"

#include <errno.h>
#include <libgen.h>

#include "base/file.h"
#include "base/unix_socket.h"
#include "inside/session.h"
#include "keeper_protocol/orders.h"
#include "transfer/layout.h"

enum {
    CONFIG_MAX_BYTES = 8192,
    DOOR_TRIES = 500,
    DOOR_PAUSE_US = 20000
};

struct line door_open(const char *sandbox)
{
    AUTO_FREE char *path = path_join(sandbox, DOOR);
    return line_of(unix_socket_connect(path, true));
}

bool entry_read_config(const char *path, struct strings *lines, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(path, CONFIG_MAX_BYTES, &text, err))
        return error_prefix(err, "this works only inside a running job");
    strings_split(lines, buffer_text(&text), "\n");
    return lines->count == CONFIG_LINE_COUNT || error_set(err, ERROR_INVALID, "'%s' has been changed", path);
}

static int dial_directly(const char *path, struct error *err)
{
    int fd = unix_socket_connect(path, true);
    if (fd < 0) {
        error_from_errno(err, "cannot reach the execute daemon at '%s'", path);
        err->kind = err->os_errno == EACCES ? ERROR_DENIED : ERROR_UNAVAILABLE;
    }
    return fd;
}

static int dial_from_anywhere(const char *config_path, const char *socket_path, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(config_path);
    AUTO_LINE struct line door = door_open(dirname(copy));
    if (door.fd < 0)
        return dial_directly(socket_path, err);
    struct parcel answer;
    (void)line_send(&door, (struct parcel){.kind = PARCEL_DIAL});
    return line_expect(&door, PARCEL_DESCRIPTOR, &answer, err) ? fd_take(&door.passed_fd) : -1;
}

bool entry_call(int64_t stream, struct bytes request, struct line *line, struct error *err)
{
    const char *config_path = getenv(CHIRP_CONFIG_VARIABLE) ?: SANDBOX_CHIRP_CONFIG;
    AUTO_STRINGS struct strings lines = {0};
    if (!entry_read_config(config_path, &lines, err) ||
        (line->fd = dial_from_anywhere(config_path, lines.items[CONFIG_SOCKET], err)) < 0)
        return false;
    AUTO_BUFFER struct buffer words = {0};
    buffer_add_item(&words, lines.items[CONFIG_COOKIE]);
    buffer_add(&words, request.data, request.size);
    (void)line_send(line, (struct parcel){PARCEL_CALL, stream, buffer_bytes(&words)});
    return true;
}

/* The supervisor may have been started only a moment before. */
static bool hand_to_container(const struct line *stream, struct error *err)
{
    for (int tries = 0; tries < DOOR_TRIES; tries++) {
        AUTO_LINE struct line door = door_open(getenv(SCRATCH_VARIABLE) ?: ".");
        if (door.fd >= 0 && line_send_with_fd(&door, (struct parcel){.kind = PARCEL_ENTER}, stream->fd))
            return true;
        (void)usleep(DOOR_PAUSE_US);
    }
    return error_set(err, ERROR_NOT_FOUND, "the job's container cannot be entered: '%s' is gone", DOOR);
}

int entry_main(const char *stream, const char *job_pid, bool is_contained)
{
    AUTO_LINE struct line line = line_of(-1);
    struct error err;
    if (!entry_call(strtoll(stream, NULL, 10), (struct bytes){0}, &line, &err))
        return EXIT_FAILURE;
    if (!is_contained)
        session_serve(&line, job_pid);
    else if (!hand_to_container(&line, &err))
        line_fail(&line, &err);
    return EXIT_SUCCESS;
}

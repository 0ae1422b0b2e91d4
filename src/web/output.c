/* output.c: the end of a job's output, from its machine while it runs and afterwards from its file. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "classad/eval.h"
#include "protocol/parcel.h"
#include "web/job_facts.h"
#include "web/routes.h"

enum {
    USUAL_BYTES = 16 << 10,
    MOST_BYTES = 1 << 20
};

struct tail {
    bool is_of_errors;
    int64_t most;
    struct buffer text;
};

static bool read_from_machine(struct call *call, const struct classad *job, struct tail *tail,
                              struct error *err)
{
    static const char output[] = "once\0" TAIL_OUTPUT, errors[] = "once\0" TAIL_ERROR;
    const struct bytes words = {tail->is_of_errors ? errors : output, sizeof output};
    struct channel *channel = call_channel(call, ROLE_ACCESS, err);
    if (!channel ||
        !client_call(channel, MSG(reach_job, .job = job_id_of(job), .purpose = STREAM_TAIL), MSG_PARCEL,
                     err) ||
        !channel_send(channel, MSG(parcel, .kind = PARCEL_REQUEST, .number = tail->most, .bytes = words),
                      err))
        return false;
    for (const struct message *message = NULL; (message = channel_expect(channel, MSG_PARCEL, err));) {
        if (message->parcel.kind == PARCEL_EXIT || (int64_t)tail->text.size >= tail->most)
            return true;
        if (message->parcel.kind == PARCEL_DATA)
            buffer_add(&tail->text, message->parcel.bytes.data, message->parcel.bytes.size);
    }
    return false;
}

/* The job's owner chose the path, so nothing is opened for reading until it is known to be a plain file. */
static bool read_from_file(const struct call *call, const struct classad *job, struct tail *tail,
                           struct error *err)
{
    const char *name = classad_get_string(job, tail->is_of_errors ? ATTR("Err") : ATTR("Out"), NULL_FILE);
    if (text_equal(name, NULL_FILE))
        return error_set(err, ERROR_NOT_FOUND, "the job keeps no %s: its submit file names none",
                         tail->is_of_errors ? "error" : "output");
    if (!classad_has(job, ATTR("JobCurrentStartDate")))
        return error_set(err, ERROR_NOT_FOUND, "the job has not run");
    AUTO_FREE char *path = path_join(classad_get_string(job, ATTR("Iwd"), "/"), name);
    if (call->idtoken)
        return error_set(err, ERROR_NOT_FOUND, "it is in '%s'; this server reads no file for an IDTOKEN",
                         path);
    AUTO_FD int place = open(path, O_PATH | O_CLOEXEC);
    struct stat file;
    if (place < 0 || fstat(place, &file) < 0)
        return error_from_errno(err, "cannot read '%s'", path);
    if (!S_ISREG(file.st_mode) || !file.st_size)
        return S_ISREG(file.st_mode) || error_set(err, ERROR_INVALID, "'%s' is not a regular file", path);
    AUTO_FREE char *again = xasprintf("/proc/self/fd/%d", place);
    AUTO_FD int fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    off_t size = MIN(file.st_size, tail->most);
    ssize_t got =
        fd < 0 ? -1 : pread(fd, buffer_reserve(&tail->text, (size_t)size), (size_t)size, file.st_size - size);
    if (got < 0)
        return error_from_errno(err, "cannot read '%s'", path);
    buffer_commit(&tail->text, (size_t)got);
    return true;
}

bool get_job_output(struct call *call, struct error *err)
{
    static const char *const streams[] = {"stdout", "stderr", NULL};
    size_t stream = 0;
    int64_t wanted = USUAL_BYTES;
    if (!choose_word("stream", call_parameter(call, "stream"), streams, &stream, err) ||
        !call_number(call, "bytes", MOST_BYTES, &wanted, err))
        return false;
    AUTO_AD struct classad *job = job_fetch(call, NULL, err);
    if (!job)
        return false;

    /* One byte more tells whether there is more. */
    struct tail tail = {.is_of_errors = stream == 1, .most = wanted + 1};
    bool is_read = job_is_on_machine(job) ? read_from_machine(call, job, &tail, err)
                                          : read_from_file(call, job, &tail, err);
    AUTO_BUFFER struct buffer text = tail.text;
    if (!is_read && err->kind == ERROR_DENIED)
        return false;
    size_t start = text.size - MIN(text.size, (size_t)wanted);
    put_bool(call->answer, "truncated", start > 0);
    while (start && start < text.size && (text.data[start] & 0xc0) == 0x80)
        start++;
    json_object_set_new(call->answer, "text",
                        json_of_bytes((struct bytes){buffer_text(&text) + start, text.size - start}));
    if (!is_read)
        put_text(call->answer, "note", err->text);
    return true;
}

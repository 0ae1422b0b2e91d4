#include "keeper/wrapper.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/job.h"
#include "base/text.h"
#include "keeper/launch.h"

enum {
    /* How shells, env and the like exit when they cannot execute a program. */
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    LONGEST_COMPLAINT = 1000
};

void wrapping_begin(struct wrapping *wrapping, const struct job_order *job, const char *sandbox)
{
    wrapping_release(wrapping);
    wrapping->is_wrapped = *job->wrapper;
    struct error err;
    if (wrapping->is_wrapped && !launch_check_program(job, sandbox, &err))
        wrapping->doubt = xmemdup(&err, sizeof err);
}

void wrapping_release(struct wrapping *wrapping)
{
    free(wrapping->doubt);
    *wrapping = (struct wrapping){0};
}

static bool read_complaint(const char *sandbox, struct error *err)
{
    AUTO_FREE char *path = path_join(sandbox, WRAPPER_ERROR_FILE);
    AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char text[LONGEST_COMPLAINT + 1] = "";
    if (fd < 0 || read(fd, text, LONGEST_COMPLAINT) < 0)
        return false;
    AUTO_BUFFER struct buffer line = {0};
    text_add_harmless(&line, bytes_of_text(text));
    const char *said = text_trim(line.data);
    error_fill(err, ERROR_SYSTEM, "USER_JOB_WRAPPER failed: %s", *said ? said : "it gave no reason");
    return true;
}

enum attempt_outcome wrapping_judge(const struct wrapping *wrapping, struct keeper_status *status,
                                    struct error *err)
{
    if (wrapping->doubt && !status->by_signal &&
        (status->exit_value == EXIT_NOT_EXECUTABLE || status->exit_value == EXIT_NOT_FOUND)) {
        *err = *wrapping->doubt;
        status->hold_code = HOLD_FAILED_TO_CREATE_PROCESS;
        status->hold_subcode = err->os_errno;
        return OUTCOME_HELD;
    }
    return wrapping->is_wrapped && read_complaint(status->sandbox, err) ? OUTCOME_MACHINE_FAULT
                                                                        : OUTCOME_EXITED;
}

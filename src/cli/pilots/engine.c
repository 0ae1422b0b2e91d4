#include "cli/pilots/engine.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"

enum {
    MAX_OUTPUT_BYTES = 256 << 20
};

/* In a session of its own, so that an interrupt at the terminal does not cut a submission short. */
static bool run(char *const argv[], const int streams[3], int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    spawn_plan_session(&attributes);
    (void)posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        (void)posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure && waitpid(pid, status, 0) == pid;
}

bool engine_call(const char *command, const struct strings *more, const char *input, struct strings *lines,
                 struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, command, " ");
    for (size_t i = 0; more && i < more->count; i++)
        strings_add(&words, more->items[i]);
    VEC_PUSH(&words, NULL);
    const char *program = words.items[0];
    AUTO_FD int in = memfd_create("input", MFD_CLOEXEC), out = memfd_create("output", MFD_CLOEXEC),
                complaints = memfd_create("complaints", MFD_CLOEXEC);
    int status = 0;
    if (in < 0 || out < 0 || complaints < 0 || (input && !fd_write_all(in, input, strlen(input))) ||
        lseek(in, 0, SEEK_SET) < 0 || !run(words.items, (int[]){in, out, complaints}, &status) ||
        lseek(status ? complaints : out, 0, SEEK_SET) < 0)
        return error_from_errno(err, "cannot run %s", program);
    AUTO_BUFFER struct buffer said = {0};
    if (!fd_read_all(status ? complaints : out, program, MAX_OUTPUT_BYTES, &said, err))
        return false;
    if (status)
        return error_set(err, ERROR_UNAVAILABLE, "%s failed: %.1000s", program,
                         said.size ? text_trim(said.data) : "it gave no reason");
    if (lines)
        strings_split(lines, buffer_text(&said), "\n");
    return true;
}

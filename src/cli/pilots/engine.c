#include "cli/pilots/engine.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"

enum {
    MAX_OUTPUT_BYTES = 256 << 20
};

bool engine_call(const struct strings *words, const char *input, struct buffer *output, struct error *err)
{
    const char *program = words->items[0];
    AUTO_FD int in = memfd_create("input", MFD_CLOEXEC), out = memfd_create("output", MFD_CLOEXEC);
    if (in < 0 || out < 0 || !fd_write_all(in, input, strlen(input)) || lseek(in, 0, SEEK_SET) < 0)
        return error_from_errno(err, "cannot prepare to run %s", program);
    char **argv = xreallocarray(NULL, words->count + 1, sizeof *argv);
    memcpy(argv, words->items, words->count * sizeof *argv);
    argv[words->count] = NULL;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    spawn_plan_session(&attributes);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    (void)posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    pid_t pid;
    int status, failure = posix_spawnp(&pid, program, &actions, &attributes, argv, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    free(argv);
    errno = failure;
    if (failure || waitpid(pid, &status, 0) < 0 || lseek(out, 0, SEEK_SET) < 0)
        return error_from_errno(err, "cannot run %s", program);
    return status ? error_set(err, ERROR_UNAVAILABLE, "%s failed", program)
                  : fd_read_all(out, program, MAX_OUTPUT_BYTES, output, err);
}

#include "dagman/script_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"

enum {
    LAST_WORDS_BYTES = 400,
    COPY_BYTES = 64 * 1024
};

struct script_process {
    const struct dag_script *script;
    struct buffer command;
    pid_t pid;
    int error_fd, output_fd; /* nameless files; the second only if standard output is kept by itself */
};

static int open_nameless(void)
{
    AUTO_FREE char *path = path_join(getenv("TMPDIR") ?: P_tmpdir, "script.XXXXXX");
    int fd = mkostemp(path, O_CLOEXEC | O_APPEND);
    if (fd >= 0)
        (void)unlink(path);
    return fd;
}

static void plan_stream(posix_spawn_file_actions_t *actions, int stream, int fd)
{
    if (fd >= 0)
        (void)posix_spawn_file_actions_adddup2(actions, fd, stream);
    else
        (void)posix_spawn_file_actions_addopen(actions, stream, NULL_FILE, O_RDWR, 0);
}

static int spawn(struct script_process *process, const struct strings *words)
{
    AUTO_FREE char **argv = xcalloc(words->count + 1, sizeof *argv);
    memcpy(argv, words->items, words->count * sizeof *argv);
    bool shares_file = process->script->debugs_output && process->script->debugs_error;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    (void)posix_spawn_file_actions_init(&actions);
    plan_stream(&actions, STDIN_FILENO, -1);
    plan_stream(&actions, STDOUT_FILENO, shares_file ? process->error_fd : process->output_fd);
    plan_stream(&actions, STDERR_FILENO, process->error_fd);
    spawn_plan_session(&attributes);
    int problem = posix_spawn(&process->pid, argv[0], &actions, &attributes, argv, environ);
    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    return problem;
}

struct script_process *script_process_start(const struct dag_script *script, const struct strings *words,
                                            struct error *err)
{
    struct script_process *process = NEW(struct script_process);
    process->script = script;
    strings_join(words, " ", &process->command);
    process->error_fd = open_nameless();
    process->output_fd = script->debugs_output && !script->debugs_error ? open_nameless() : -1;
    errno = spawn(process, words);
    if (!errno)
        return process;
    if (errno == ENOENT && access(words->items[0], F_OK) == 0)
        error_set(
            err, ERROR_INVALID,
            "cannot run '%s': the interpreter on its #! line is missing, or its lines end as on Windows",
            words->items[0]);
    else if (errno == ENOEXEC)
        error_set(err, ERROR_INVALID, "cannot run '%s': a script needs a first line such as #!/bin/sh",
                  words->items[0]);
    else
        error_from_errno(err, "cannot run '%s'", words->items[0]);
    script_process_free(process);
    return NULL;
}

void script_process_free(struct script_process *process)
{
    fd_release(&process->error_fd);
    fd_release(&process->output_fd);
    buffer_release(&process->command);
    free(process);
}

pid_t script_process_id(const struct script_process *process)
{
    return process->pid;
}

void script_process_kill(const struct script_process *process)
{
    (void)kill(-process->pid, SIGKILL);
}

bool script_process_keep_output(const struct script_process *process, const char *node, enum script_kind kind,
                                int32_t value, struct error *err)
{
    const struct dag_script *script = process->script;
    int from = script->debugs_error ? process->error_fd : process->output_fd;
    AUTO_FD int to = open(script->debug_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool is_kept = to >= 0 && dprintf(to, "*** Node=%s Type=%s %s=%d Completion=%lld Cmd='%s'\n", node,
                                      script_kind_name(kind), value < 0 ? "Signal" : "ExitCode", abs(value),
                                      (long long)clock_wall_seconds(), buffer_text(&process->command)) > 0;
    char block[COPY_BYTES];
    ssize_t size = 0;
    for (off_t offset = 0; is_kept && (size = pread(from, block, sizeof block, offset)) > 0; offset += size)
        is_kept = fd_write_all(to, block, (size_t)size);
    return (is_kept && !size) ||
           error_from_errno(err, "cannot keep a script's output in '%s'", script->debug_file);
}

char *script_process_last_words(const struct script_process *process)
{
    char tail[LAST_WORDS_BYTES + 1] = "";
    off_t start = MAX(lseek(process->error_fd, 0, SEEK_END) - LAST_WORDS_BYTES, 0);
    if (pread(process->error_fd, tail, LAST_WORDS_BYTES, start) < 0)
        return xstrdup("");
    char *whole_lines = start ? strchr(text_trim(tail), '\n') : NULL;
    return xstrdup(text_trim(whole_lines ?: tail));
}

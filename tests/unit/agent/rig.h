/* rig.h: real kuntur-agent processes in a temporary folder, with the test in the place of their daemons. */
#pragma once

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/passing.h"
#include "net/frame.h"
#include "protocol/message.h"
#include "service/service.h"
#include "unit/folder.h"

enum {
    PATIENCE_MS = 60 * 1000 /* only a failing test waits this long */
};

/* Both makes files and checks them: the script must succeed. */
static inline void sh(const char *script)
{
    AUTO_FREE char *strict = xasprintf("set -e\n%s", script);
    if (system(strict) != 0)
        fail_msg("failed: %s", script);
}

static inline void assert_file(const char *path, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    if (!file_read(path, 64 << 20, &text, &err))
        fail_msg("%s", err.text);
    assert_string_equal(buffer_text(&text), expected);
}

/* Enters a new folder, which is also the agents' $(RUN). */
static inline char *agents_folder_enter(void)
{
    char *folder = folder_enter();
    (void)umask(022);
    sh("echo \"RUN = $PWD\" >config");
    AUTO_FREE char *config = path_join(folder, "config");
    assert_int_equal(setenv("CONDOR_CONFIG", config, 1), 0);
    return folder;
}

static inline void agents_folder_leave(char *folder)
{
    AUTO_FREE char *script = xasprintf("chmod -R u+rwX %s", folder);
    sh(script);
    folder_leave(folder);
}

/* Until the descriptor is closed, anyone who opens the file hangs, as on a dead file server. */
static inline int hang_file(const char *path)
{
    (void)signal(SIGIO, SIG_IGN);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(fcntl(fd, F_SETLEASE, F_WRLCK), 0);
    return fd;
}

/* Our end of a stream of messages. */
struct line {
    int fd;
    struct buffer frame;
    struct message message;
};

static inline void line_send(const struct line *line, const struct message *message, int passed_fd)
{
    AUTO_BUFFER struct buffer body = {0};
    message_encode(message, &body);
    char header[FRAME_HEADER_BYTES];
    frame_header_write((struct frame_header){(uint32_t)body.size, passed_fd >= 0}, header);

    assert_int_equal(
        passing_send(line->fd, (struct bytes){header, sizeof header}, &passed_fd, passed_fd >= 0, 0),
        sizeof header);
    assert_true(fd_write_all(line->fd, body.data, body.size));
}

/* Good until the next receive. */
static inline const struct message *line_receive(struct line *line)
{
    char header[FRAME_HEADER_BYTES];
    assert_int_equal(poll(&(struct pollfd){line->fd, POLLIN, 0}, 1, PATIENCE_MS), 1);
    assert_int_equal(recv(line->fd, header, sizeof header, MSG_WAITALL), sizeof header);
    size_t size = frame_header_read(header).size;
    buffer_truncate(&line->frame, 0);
    assert_int_equal(recv(line->fd, buffer_reserve(&line->frame, size), size, MSG_WAITALL), size);
    buffer_commit(&line->frame, size);
    struct error err;
    assert_true(message_decode(buffer_bytes(&line->frame), &line->message, &err));
    return &line->message;
}

static inline void line_close(struct line *line)
{
    fd_release(&line->fd);
    buffer_release(&line->frame);
}

struct agent {
    pid_t pid;
    struct line line;
};

/* Under root too, permissions bind the agent as they do a user's. */
static inline struct agent agent_start(void)
{
    AUTO_FREE char *program = path_beside_program("../bin/kuntur-agent");
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    pid_t pid = fork();
    if (pid == 0) {
        (void)prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
        (void)prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
        (void)dup2(pair[1], HELPER_FD);
        (void)execl(program, program, NULL);
        _exit(127);
    }
    (void)close(pair[1]);
    return (struct agent){.pid = pid, .line.fd = pair[0]};
}

/* An agent ends, and cleanly, when its daemon does. */
static inline void agent_stop(struct agent *agent)
{
    line_close(&agent->line);
    int status;
    assert_int_equal(waitpid(agent->pid, &status, 0), agent->pid);
    assert_int_equal(status, 0);
}

static inline void agent_kill(struct agent *agent)
{
    assert_int_equal(kill(agent->pid, SIGKILL), 0);
    assert_int_equal(waitpid(agent->pid, NULL, 0), agent->pid);
    line_close(&agent->line);
}

/* Waits until the script succeeds. */
static inline void eventually(const char *script)
{
    AUTO_FREE char *loop = xasprintf("n=0; until %s; do n=$((n + 1)); [ $n -lt %d ]; sleep 0.01; done",
                                     script, PATIENCE_MS / 10);
    sh(loop);
}

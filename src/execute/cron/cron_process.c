#include "execute/cron/cron_process.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/words.h"
#include "service/alarm.h"

/* Each is the descriptor of that number in kuntur-probe. */
enum stream {
    STREAM_CONTROL,
    STREAM_OUTPUT,
    STREAM_ERRORS,
    STREAM_COUNT
};

enum {
    READ_BYTES = 16 * 1024,
    KEPT_ERROR_BYTES = 300
};

struct cron_process {
    const struct cron_handler *handler;
    void *context;
    int fds[STREAM_COUNT];
    struct event *events[STREAM_COUNT];
    struct alarm *timeout;
    struct buffer verdict, output, errors;
    char *stop_reason;
    bool is_continuous;
    size_t printed;
    int64_t counted_second;
};

void cron_command_release(struct cron_command *command)
{
    strings_release(&command->argv);
    strings_release(&command->environment);
    free(command->directory);
}

void cron_process_signal(struct cron_process *process, int signal)
{
    (void)send(process->fds[STREAM_CONTROL], &(char){(char)signal}, 1, MSG_NOSIGNAL);
}

void cron_process_stop(struct cron_process *process, const char *reason)
{
    if (process->stop_reason)
        return;
    process->stop_reason = xstrdup(reason);
    (void)event_del(process->events[STREAM_OUTPUT]);
    (void)event_del(process->events[STREAM_ERRORS]);
    (void)shutdown(process->fds[STREAM_CONTROL], SHUT_WR);
}

static void time_out(void *process)
{
    cron_process_stop(process, "it ran for too long");
}

static void take_text(struct cron_process *process, enum stream stream, struct bytes text)
{
    int64_t second = process->is_continuous ? clock_steady_ms() / 1000 : 0;
    process->printed = text.size + (second == process->counted_second ? process->printed : 0);
    process->counted_second = second;
    if (process->printed > CRON_MOST_OUTPUT) {
        cron_process_stop(process, "it printed more than 1 MiB");
    } else if (stream == STREAM_OUTPUT && process->handler->on_output) {
        process->handler->on_output(text, process->context);
    } else if (stream == STREAM_OUTPUT) {
        buffer_add(&process->output, text.data, text.size);
    } else {
        buffer_add(&process->errors, text.data, text.size);
        buffer_drop_front(&process->errors,
                          process->errors.size - MIN(process->errors.size, KEPT_ERROR_BYTES));
    }
}

/* Returns whether there may be more at once. */
static bool read_stream(struct cron_process *process, enum stream stream)
{
    char data[READ_BYTES];
    ssize_t size = process->stop_reason ? 0 : read(process->fds[stream], data, sizeof data);
    if (size > 0)
        take_text(process, stream, (struct bytes){data, (size_t)size});
    else if (!size)
        (void)event_del(process->events[stream]);
    return size > 0;
}

static void end(struct cron_process *process)
{
    (void)event_del(process->events[STREAM_CONTROL]);
    alarm_cancel(process->timeout);
    while (read_stream(process, STREAM_OUTPUT) || read_stream(process, STREAM_ERRORS))
        continue;
    int64_t status = 0;
    bool has_exited = !process->stop_reason && text_to_int(buffer_text(&process->verdict), &status);
    AUTO_BUFFER struct buffer failure = {0};
    if (!has_exited)
        buffer_add_text(&failure, process->stop_reason ?: process->verdict.data ?: "kuntur-probe was killed");
    else if (status)
        buffer_printf(&failure, "it exited with status %lld", (long long)status);
    if (failure.size && process->errors.size)
        buffer_printf(&failure, " (%s)", text_trim(process->errors.data));
    process->handler->on_end(&(struct cron_ending){has_exited, failure.data, buffer_bytes(&process->output)},
                             process->context);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct cron_process *process = context;
    if (fd != process->fds[STREAM_CONTROL]) {
        (void)read_stream(process, fd == process->fds[STREAM_OUTPUT] ? STREAM_OUTPUT : STREAM_ERRORS);
        return;
    }
    char data[READ_BYTES];
    ssize_t size = read(fd, data, sizeof data);
    if (size > 0)
        buffer_add(&process->verdict, data, (size_t)size);
    else if (!size || errno != EAGAIN)
        end(process);
}

static bool spawn(const struct cron_command *command, const int *fds, struct error *err)
{
    AUTO_STRINGS struct strings argv = {0}, environment = {0};
    VEC_PUSH(&argv, path_beside_program("kuntur-probe"));
    strings_add(&argv, command->directory ?: "");
    VEC_FOREACH (word, &command->argv)
        strings_add(&argv, *word);
    for (char **variable = environ; *variable; variable++)
        strings_add(&environment, *variable);
    VEC_FOREACH (variable, &command->environment)
        strings_add(&environment, *variable);
    environment_merge_repeats(&environment);
    VEC_PUSH(&argv, NULL);
    VEC_PUSH(&environment, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    (void)posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAM_COUNT; i++)
        (void)posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    /* In a session of its own it survives whatever ends the daemon's, and so can clear up. */
    spawn_plan_session(&attributes);
    errno = posix_spawn(NULL, argv.items[0], &actions, &attributes, argv.items, environment.items);
    bool started = !errno || error_from_errno(err, "cannot run '%s'", argv.items[0]);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return started;
}

static bool connect_stream(struct cron_process *process, struct event_base *loop, int stream, int *theirs,
                           struct error *err)
{
    int pair[2];
    if ((stream == STREAM_CONTROL ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)
                                  : pipe2(pair, O_CLOEXEC)) < 0)
        return error_from_errno(err, "cannot make a pipe");
    process->fds[stream] = pair[0];
    *theirs = pair[1];
    (void)evutil_make_socket_nonblocking(pair[0]);
    process->events[stream] = event_new(loop, pair[0], EV_READ | EV_PERSIST, on_readable, process);
    (void)event_add(process->events[stream], NULL);
    return true;
}

struct cron_process *cron_process_start(struct event_base *loop, const struct cron_command *command,
                                        const struct cron_handler *handler, void *context, struct error *err)
{
    struct cron_process *process = NEW(struct cron_process);
    *process = (struct cron_process){.handler = handler,
                                     .context = context,
                                     .timeout = alarm_new(loop, time_out, process),
                                     .is_continuous = command->is_continuous};
    int theirs[STREAM_COUNT] = {-1, -1, -1};
    bool is_good = true;
    for (int i = 0; i < STREAM_COUNT && is_good; i++)
        is_good = connect_stream(process, loop, i, &theirs[i], err);
    is_good = is_good && spawn(command, theirs, err);
    for (int i = 0; i < STREAM_COUNT; i++)
        fd_release(&theirs[i]);
    if (!is_good) {
        cron_process_free(process);
        return NULL;
    }
    if (command->timeout_ms)
        alarm_within(process->timeout, command->timeout_ms);
    return process;
}

void cron_process_free(struct cron_process *process)
{
    if (!process)
        return;
    for (int i = 0; i < STREAM_COUNT && process->events[i]; i++) {
        event_free(process->events[i]);
        fd_release(&process->fds[i]);
    }
    alarm_free(process->timeout);
    buffer_release(&process->verdict);
    buffer_release(&process->output);
    buffer_release(&process->errors);
    free(process->stop_reason);
    free(process);
}

void cron_process_reap_all(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

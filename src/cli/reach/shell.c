#include "cli/reach/shell.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/outcome/jobs.h"
#include "line/line.h"

enum {
    EXIT_BROKEN_OFF = 255
};

struct shell {
    struct channel *channel;
    int signals;
    int64_t credit;
    bool input_has_ended;
    int status; /* -1 until the command has ended */
};

static int64_t window_size(void)
{
    struct winsize window = {0};
    (void)ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    return (int64_t)window.ws_row << WINDOW_ROWS_SHIFT | window.ws_col;
}

static int watch_signals(void)
{
    static const int numbers[] = {SIGWINCH, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals;
    (void)sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        (void)sigaddset(&signals, numbers[i]);
    (void)sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* A stream that cannot be written to will say why when it is read. */
static void send_parcel(struct shell *shell, enum parcel_kind kind, int64_t number, struct bytes bytes)
{
    struct error ignored;
    if (channel_send(shell->channel, MSG(parcel, .kind = kind, .number = number, .bytes = bytes), &ignored))
        (void)channel_flush(shell->channel, &ignored);
}

static void send_request(struct shell *shell, const struct shell_request *request)
{
    const char *terminal = getenv("TERM");
    AUTO_BUFFER struct buffer words = {0};
    buffer_add_item(&words, !request->wants_terminal ? "" : terminal && *terminal ? terminal : "dumb");
    buffer_add_item(&words, request->shells ?: getenv("SHELL") ?: "");
    buffer_add_item(&words, request->command);
    send_parcel(shell, PARCEL_REQUEST, window_size(), buffer_bytes(&words));
}

static void pass_input(struct shell *shell)
{
    char data[PARCEL_DATA_BYTES];
    ssize_t got = read(STDIN_FILENO, data, MIN(sizeof data, (size_t)(shell->credit - PARCEL_OVERHEAD)));
    shell->input_has_ended = got <= 0;
    shell->credit -= got + PARCEL_OVERHEAD;
    send_parcel(shell, got > 0 ? PARCEL_DATA : PARCEL_END, 0, (struct bytes){data, (size_t)MAX(got, 0)});
}

static bool pass_signal(struct shell *shell, struct error *err)
{
    struct signalfd_siginfo signal;
    if (read(shell->signals, &signal, sizeof signal) < 0 || signal.ssi_signo == SIGTERM ||
        signal.ssi_signo == SIGHUP)
        return error_set(err, ERROR_INVALID, "interrupted");
    if (signal.ssi_signo == SIGWINCH)
        send_parcel(shell, PARCEL_WINDOW, window_size(), (struct bytes){0});
    else
        send_parcel(shell, PARCEL_SIGNAL, signal.ssi_signo, (struct bytes){0});
    return true;
}

static bool hear_job(struct shell *shell, struct error *err)
{
    const struct message *message = channel_expect(shell->channel, MSG_PARCEL, err);
    if (!message && err->kind == ERROR_UNAVAILABLE)
        return error_prefix(err, "the job has ended, or cannot be reached any more");
    if (!message)
        return false;
    const struct msg_parcel *parcel = &message->parcel;
    if (parcel->kind == PARCEL_CREDIT)
        shell->credit += MIN(MAX(parcel->number, 0), STREAM_INPUT_CREDIT - shell->credit);
    else if (parcel->kind == PARCEL_EXIT)
        shell->status = (uint8_t)parcel->number;
    return reach_print(parcel, err);
}

static bool relay(struct shell *shell, struct error *err)
{
    while (shell->status < 0) {
        bool has_parcel = channel_has_input(shell->channel);
        bool may_send = !shell->input_has_ended && shell->credit > PARCEL_OVERHEAD;
        struct pollfd watched[] = {{shell->signals, POLLIN, 0},
                                   {may_send ? STDIN_FILENO : -1, POLLIN, 0},
                                   {channel_fd(shell->channel), POLLIN, 0}};
        (void)poll(watched, COUNT_OF(watched), has_parcel ? 0 : -1);
        if ((has_parcel && !hear_job(shell, err)) || (watched[0].revents && !pass_signal(shell, err)))
            return false;
        if (watched[1].revents)
            pass_input(shell);
    }
    return true;
}

static bool relay_in_raw_mode(struct shell *shell, bool wants_terminal, struct error *err)
{
    struct termios before, raw;
    bool is_raw = wants_terminal && tcgetattr(STDIN_FILENO, &before) == 0;
    if (is_raw) {
        raw = before;
        cfmakeraw(&raw);
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    bool has_finished = relay(shell, err);
    if (is_raw)
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
    return has_finished;
}

int shell_run(const struct shell_request *request, const struct config *config)
{
    const struct reach *reach = &request->reach;
    struct error err;
    AUTO_FD int signals = reach->removes_on_interrupt ? watch_signals() : -1;
    AUTO_CHANNEL struct channel *channel = reach_open(reach, config, STREAM_SHELL, &err);
    if (channel) {
        signals = signals < 0 ? watch_signals() : signals;
        struct shell shell = {
            .channel = channel, .signals = signals, .credit = STREAM_INPUT_CREDIT, .status = -1};
        send_request(&shell, request);
        if (relay_in_raw_mode(&shell, request->wants_terminal, &err))
            return shell.status;
    }
    int status = command_fail(&err);
    if (reach->removes_on_interrupt && reach->job.cluster &&
        !jobs_remove(config, reach->pool, reach->name, reach->job, "its session was interrupted", &err))
        (void)command_fail(&err);
    return channel ? EXIT_BROKEN_OFF : status;
}

#include "cli/watch/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include "base/file.h"

struct terminal terminal_open(bool redraws, bool reads_keys)
{
    static const int stoppers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    sigset_t set;
    (void)sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(stoppers); i++)
        (void)sigaddset(&set, stoppers[i]);
    struct terminal terminal = {.redraws = redraws && isatty(STDOUT_FILENO),
                                .signals = signalfd(-1, &set, SFD_CLOEXEC)};
    if (terminal.signals >= 0)
        (void)sigprocmask(SIG_BLOCK, &set, NULL);

    /* Touching the keyboard would stop a process in the background. */
    terminal.reads_keys =
        reads_keys && tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &terminal.saved) == 0;
    if (terminal.reads_keys) {
        struct termios raw = terminal.saved;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    if (terminal.redraws)
        (void)fputs("\033[?1049h", stdout);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->redraws)
        (void)fputs("\033[?1049l", stdout);
    if (terminal->reads_keys)
        (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
    fd_release(&terminal->signals);
}

static struct winsize window(void)
{
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_row
               ? size
               : (struct winsize){.ws_row = 24, .ws_col = 80};
}

size_t terminal_width(void)
{
    return window().ws_col;
}

static void redraw(const char *picture)
{
    (void)fputs("\033[H", stdout);
    for (int left = window().ws_row - 1; *picture && left > 0; left--) {
        const char *end = strchrnul(picture, '\n'), *next = end + (*end == '\n');
        if (left == 1 && *next)
            (void)puts("\033[KInsufficient terminal height to display full output!");
        else
            (void)printf("\033[K%.*s\n", (int)(end - picture), picture);
        picture = next;
    }
    (void)fputs("\033[J", stdout);
}

bool terminal_draw(const struct terminal *terminal, const char *picture)
{
    if (terminal->redraws)
        redraw(picture);
    else
        (void)fputs(picture, stdout);
    return fflush(stdout) == 0;
}

bool terminal_pause(const struct terminal *terminal, int milliseconds)
{
    struct pollfd enders[] = {{.fd = terminal->signals, .events = POLLIN},
                              {.fd = terminal->reads_keys ? STDIN_FILENO : -1, .events = POLLIN}};
    return poll(enders, COUNT_OF(enders), milliseconds) <= 0;
}

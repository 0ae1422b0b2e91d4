/* cron_process.h: one run of a site's program, under kuntur-probe. Nothing here waits for it. */
#pragma once

#include "base/text.h"

struct event_base;
struct cron_process;

enum {
    CRON_MOST_OUTPUT = 1 << 20
};

struct cron_command {
    struct strings argv;
    struct strings environment; /* added to the daemon's */
    char *directory;            /* may be NULL */
    int64_t timeout_ms;         /* 0 is none */
    bool is_continuous;         /* its output is limited for each second, rather than for the run */
};

void cron_command_release(struct cron_command *command);

struct cron_ending {
    bool has_exited;     /* by itself, so that its output is whole */
    const char *failure; /* with the end of its standard error; NULL if it exited with 0 */
    struct bytes output; /* all of it, if the handler has no on_output; it ends with a NUL */
};

struct cron_handler {
    void (*on_output)(struct bytes output, void *context); /* may be NULL */
    /* All its processes are gone. This may free it. */
    void (*on_end)(const struct cron_ending *ending, void *context);
};

struct cron_process *cron_process_start(struct event_base *loop, const struct cron_command *command,
                                        const struct cron_handler *handler, void *context, struct error *err);
/* Ends it, if it has not ended, with no further calls. */
void cron_process_free(struct cron_process *process);

void cron_process_signal(struct cron_process *process, int signal);
/* No more output is passed on, and it ends with this failure. */
void cron_process_stop(struct cron_process *process, const char *reason);

/* Call it on SIGCHLD: these processes are the daemon's only children. */
void cron_process_reap_all(void);

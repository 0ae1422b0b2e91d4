/* daemons.h: a master's children. Callers say what they want of each daemon; this module gets it there, in
 * the right order, and restarts those that die. It also starts the helpers that daemons ask for. */
#pragma once

#include "service/alarm.h"
#include "service/service.h"

/* The ways to end a daemon, mildest first. An order never gets milder. */
enum ending {
    ENDING_NONE,
    ENDING_PEACEFUL,
    ENDING_GRACEFUL,
    ENDING_LEAVE, /* at once, with its jobs still running */
    ENDING_FAST,
    ENDING_KILL,
};

struct daemon {
    struct daemons *all;
    enum role role;
    bool is_listed; /* in DAEMON_LIST, or implied */
    bool is_wanted; /* not turned off */
    bool is_ready, has_joined;
    pid_t pid;         /* 0 once reaped */
    struct conn *link; /* it is running until it has neither this nor a pid, so its last words are heard */
    int wait_status;
    enum ending ending, ending_sent;
    struct alarm *timer; /* to the next harsher ending, or to the restart */
    int64_t started_at;
    int crashes;
    bool is_resting; /* after a crash */
    char *complaint; /* why it could not start */
};

struct daemons_observer {
    void (*on_change)(void *context);
    /* A daemon has ended unasked, or could not be started. It is restarted if it is still wanted afterwards.
     */
    void (*on_crash)(const struct error *why, void *context);
    void (*on_order)(const struct msg_control *order, const char *source, void *context);
    void *context;
};

struct daemons {
    struct service *service;
    const char *programs; /* their directory */
    int port_fd;          /* or -1 */
    struct daemons_observer observer;
    struct daemon each[ROLE_COUNT]; /* ROLE_MASTER's is never listed */
    struct helper_log *helper_log;
    struct event *child_ended;
    struct alarm *review;
};

#define DAEMONS_FOREACH(daemon, daemons) \
    for (__auto_type daemon = (daemons)->each + ROLE_MANAGER; daemon < (daemons)->each + ROLE_COUNT; daemon++)

/* Borrows the directory and the descriptor. */
struct daemons *daemons_new(struct service *service, const char *programs, int port_fd,
                            struct daemons_observer observer);
void daemons_free(struct daemons *daemons);
/* Whether any process that the master started is left, helpers included. */
bool daemons_any_child(void);

/* These take effect later in this turn of the loop, so that several count as one. */
void daemon_turn_on(struct daemon *daemon);
void daemon_turn_off(struct daemon *daemon, enum ending ending);
void daemon_restart(struct daemon *daemon, enum ending ending);
void daemon_reconfigure(struct daemon *daemon);
void daemon_control(struct daemon *daemon, enum control_action action, enum ending ending);

bool daemon_is_running(const struct daemon *daemon);
/* How long to wait after this many crashes in a row. */
int64_t restart_delay_ms(const struct config *config, int crashes);

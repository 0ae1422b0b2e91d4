#include "master/master.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "master/defrag_request.h"
#include "master/home.h"
#include "master/listen.h"
#include "master/report.h"
#include "net/keyring.h"
#include "net/local.h"
#include "service/setup.h"
#include "service/uplink.h"

enum {
    JOIN_PATIENCE_MS = 1000,
    HELPER_PATIENCE_MS = 1000,
};

enum phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_RESTARTING, /* once the daemons are gone */
    PHASE_EXITING,
};

struct master {
    struct service service;
    struct master_options options;
    enum phase phase;
    char *programs;
    int lock, port_fd;
    struct job_cgroups cgroups;
    struct daemons *daemons;
    struct uplink *uplink;
    struct signal_orders signals;
    struct event *leave_signal;
    struct alarm *patience; /* for the daemons to join, or for the helpers to exit */
    bool patience_is_over;
    struct buffer notes; /* for whoever started us, until they are told */
    bool is_told, has_failed;
    bool defrag_is_listed, defrag_is_wanted;
};

static void note(struct master *master, enum log_level level, const char *text)
{
    if (master->service.loop) /* until then the log is standard error, where the notes go too */
        log_write(level, "%s", text);
    if (!master->is_told)
        buffer_printf(&master->notes, "%s: %s\n", level == LOG_LEVEL_ERROR ? "ERROR" : "WARNING", text);
    master->has_failed = master->has_failed || level == LOG_LEVEL_ERROR;
}

static void tell_outcome(struct master *master)
{
    AUTO_FD int fd = fd_take(&master->options.outcome_fd);
    char status = master->has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
    if (fd >= 0)
        (void)fd_write_all(fd, &status, 1);
    if (fd >= 0 || !master->options.is_restart || !master->service.loop)
        (void)fd_write_all(fd >= 0 ? fd : STDERR_FILENO, buffer_text(&master->notes), master->notes.size);
    buffer_release(&master->notes);
    master->is_told = true;
}

/* Starts the wait, if it has not begun. */
static bool has_patience(struct master *master, int64_t ms)
{
    if (!master->patience_is_over)
        alarm_within(master->patience, ms);
    return !master->patience_is_over;
}

static void enter(struct master *master, enum phase phase)
{
    master->phase = phase;
    master->patience_is_over = false;
    alarm_cancel(master->patience);
}

static void finish_starting(struct master *master)
{
    bool all_joined = uplink_is_joined(master->uplink);
    DAEMONS_FOREACH (daemon, master->daemons) {
        if (daemon->is_wanted && !daemon->is_ready)
            return;
        if (daemon->is_wanted && (daemon->role == ROLE_ACCESS || daemon->role == ROLE_EXECUTE))
            all_joined = all_joined && daemon->has_joined;
    }
    if (!all_joined && has_patience(master, JOIN_PATIENCE_MS))
        return;
    if (!uplink_is_joined(master->uplink) && *uplink_trouble(master->uplink)) {
        AUTO_FREE char *text = xasprintf("this host has not joined its pool, and keeps trying: %s",
                                         uplink_trouble(master->uplink));
        note(master, LOG_LEVEL_WARNING, text);
    }
    enter(master, PHASE_RUNNING);
    tell_outcome(master);
}

static void finish_stopping(struct master *master)
{
    DAEMONS_FOREACH (daemon, master->daemons)
        if (daemon_is_running(daemon))
            return;
    if (master->phase == PHASE_RESTARTING || !daemons_any_child() ||
        !has_patience(master, HELPER_PATIENCE_MS))
        service_exit(&master->service, master->has_failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void on_change(void *context)
{
    struct master *master = context;
    AUTO_AD struct classad *ad = report_master(master->daemons);
    uplink_send(master->uplink, MSG(advertise, .ad_type = "DaemonMaster", .name = master->service.name,
                                    .replace = true, .ad = ad));
    if (master->phase == PHASE_STARTING)
        finish_starting(master);
    else if (master->phase != PHASE_RUNNING)
        finish_stopping(master);
}

/* Only for a master that lists DEFRAG, or just did: others may lack the right to send this. */
static void request_defrag(struct master *master, bool is_wanted)
{
    struct msg_defrag request = {0};
    struct error err;
    master->defrag_is_wanted = is_wanted;
    if (is_wanted && !defrag_request_read(master->service.config, &request, &err))
        note(master, LOG_LEVEL_WARNING, err.text);

    uplink_send(master->uplink, MSG_FROM(defrag, request));
}

static void on_join(void *context)
{
    struct master *master = context;
    if (master->defrag_is_wanted)
        request_defrag(master, true);
    on_change(master);
}

static void on_patience_over(void *context)
{
    struct master *master = context;
    master->patience_is_over = true;
    on_change(master);
}

static void end_all(struct master *master, enum phase phase, enum ending ending)
{
    if (phase > master->phase)
        enter(master, phase);
    DAEMONS_FOREACH (daemon, master->daemons)
        daemon_turn_off(daemon, ending);
}

static void on_crash(const struct error *why, void *context)
{
    struct master *master = context;
    if (master->phase == PHASE_STARTING) {
        note(master, LOG_LEVEL_ERROR, why->text);
        end_all(master, PHASE_EXITING, ENDING_LEAVE);
    }
}

static void note_unknown_daemons(struct master *master)
{
    const struct config *config = master->service.config;
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_string(config, KNOB_DAEMON_LIST), LIST_SEPARATORS);
    for (size_t i = 0; i < names.count; i++) {
        enum role role = role_of_subsystem(names.items[i]);
        if (role < ROLE_COUNT ? role_is_listed(config, role)
                              : text_equal_nocase(names.items[i], DEFRAG_SUBSYSTEM))
            continue;
        AUTO_FREE char *origin = config_origin(config, "DAEMON_LIST");
        AUTO_FREE char *text = xasprintf(
            "%s: DAEMON_LIST has %s, which is not started: %s", origin, names.items[i],
            role == ROLE_MANAGER
                ? "it is part of the manager, on the host that lists COLLECTOR"
                : "Kuntur has MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD, DEFRAG and SHARED_PORT");
        note(master, LOG_LEVEL_WARNING, text);
    }
}

/* An execute daemon only dials out. */
static bool needs_port(const struct config *config)
{
    return role_is_listed(config, ROLE_MANAGER) || role_is_listed(config, ROLE_ACCESS);
}

static bool is_behind_port(enum role role)
{
    return role == ROLE_PORT || role == ROLE_GATEWAY;
}

static void follow_daemon_list(struct master *master)
{
    const struct config *config = master->service.config;
    note_unknown_daemons(master);
    DAEMONS_FOREACH (daemon, master->daemons) {
        if (daemon->role == ROLE_LOCAL)
            continue;
        bool is_listed =
            is_behind_port(daemon->role) ? master->port_fd >= 0 : role_is_listed(config, daemon->role);
        if (is_listed && !daemon->is_listed)
            daemon_turn_on(daemon);
        else if (!is_listed)
            daemon_turn_off(daemon, ENDING_GRACEFUL);
        daemon->is_listed = is_listed;
    }
    bool was_listed = master->defrag_is_listed;
    master->defrag_is_listed = defrag_is_listed(config);
    if (was_listed || master->defrag_is_listed)
        request_defrag(master, master->defrag_is_listed && (master->defrag_is_wanted || !was_listed));
}

static bool reconfigure_all(struct master *master, struct error *err)
{
    if (!service_reload(&master->service, err))
        return false;
    if (needs_port(master->service.config) && master->port_fd < 0) {
        log_info("restarting, because the daemons now need a port");
        end_all(master, PHASE_RESTARTING, ENDING_LEAVE);
        return true;
    }
    DAEMONS_FOREACH (daemon, master->daemons)
        if (daemon->is_listed)
            daemon_reconfigure(daemon);
    follow_daemon_list(master);
    return true;
}

/* An ordinary restart leaves jobs alone: they have keepers, and the new daemons find them again. */
static enum ending ending_of(enum control_action action, enum stop_mode mode)
{
    if (mode == STOP_GRACEFUL)
        return action == CONTROL_RESTART ? ENDING_LEAVE : ENDING_GRACEFUL;
    return mode == STOP_FAST ? ENDING_FAST : ENDING_PEACEFUL;
}

static bool control_named(struct master *master, const char *name, enum control_action action,
                          enum ending ending, struct error *err)
{
    if (master->defrag_is_listed && text_equal_nocase(name, DEFRAG_SUBSYSTEM)) {
        if (action != CONTROL_OFF && !service_reload(&master->service, err))
            return false;
        request_defrag(master,
                       action == CONTROL_RECONFIGURE ? master->defrag_is_wanted : action != CONTROL_OFF);
        return true;
    }
    enum role role = role_of_subsystem(name);
    if (role == ROLE_COUNT || !master->daemons->each[role].is_listed)
        return error_set(err, ERROR_NOT_FOUND, "%.100s is not among this host's daemons: %s", name,
                         config_string(master->service.config, KNOB_DAEMON_LIST));
    if (action == CONTROL_OFF && !text_equal_nocase(name, role_names(role)->subsystem))
        return error_set(err, ERROR_UNSUPPORTED, "%s cannot be turned off alone: it is one process with %s",
                         name, role_names(role)->subsystem);
    daemon_control(&master->daemons->each[role], action, ending);
    return true;
}

static bool control(struct master *master, const struct msg_control *order, struct error *err)
{
    if (order->action > CONTROL_RECONFIGURE || order->mode > STOP_PEACEFUL)
        return error_set(err, ERROR_UNSUPPORTED, "this master does not know that order");
    enum control_action action = (enum control_action)order->action;
    enum ending ending = ending_of(action, (enum stop_mode)order->mode);
    bool with_master = role_of_subsystem(order->daemon) == ROLE_MASTER;
    if (action != CONTROL_OFF && master->phase > PHASE_RUNNING)
        return error_set(err, ERROR_UNAVAILABLE, "the master is stopping");
    if (action == CONTROL_RECONFIGURE && (with_master || !*order->daemon))
        return reconfigure_all(master, err);
    /* What would not come up again is not brought down. */
    if (action == CONTROL_RESTART && !service_reload(&master->service, err))
        return false;
    if (*order->daemon && !with_master)
        return control_named(master, order->daemon, action, ending, err);
    if (with_master && action != CONTROL_ON) {
        end_all(master, action == CONTROL_OFF ? PHASE_EXITING : PHASE_RESTARTING, ending);
        return true;
    }
    DAEMONS_FOREACH (daemon, master->daemons)
        if (daemon->is_listed && (!is_behind_port(daemon->role) || action == CONTROL_ON))
            daemon_control(daemon, action, ending);
    if (master->defrag_is_listed)
        request_defrag(master, action != CONTROL_OFF);
    return true;
}

static void log_order(const struct msg_control *order, const char *source)
{
    static const char *const actions[] = {"turn on", "turn off", "restart", "reconfigure"};
    if (order->action < COUNT_OF(actions))
        log_info("%s says to %s %s", source, actions[order->action],
                 *order->daemon ? order->daemon : "all daemons");
}

static bool on_request(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct master *master = context;
    if (message->type == MSG_WHO) {
        AUTO_AD struct classad *ad = report_daemons(master->daemons, master->phase == PHASE_RESTARTING);
        conn_send(conn, MSG(daemons, .ad = ad));
        return true;
    }
    if (message->type != MSG_CONTROL)
        return message_unexpected(message, err);
    log_order(&message->control, conn_peer(conn)->user);
    conn_send(conn, control(master, &message->control, err) ? MSG(ok) : MSG_FAILURE_OF(err));
    return true;
}

static void on_client_closed(struct conn *conn, const struct error *why, void *context)
{
    (void)context;
    log_debug("%s has left: %s", conn_peer(conn)->user, why->text);
}

static void obey(const struct msg_control *order, const char *source, void *context)
{
    struct error err;
    log_order(order, source);
    if (!control(context, order, &err))
        log_warning("%s", err.text);
}

static bool on_relayed(const struct message *message, void *context, struct error *err)
{
    if (message->type != MSG_CONTROL)
        return message_unexpected(message, err);
    obey(&message->control, "the manager", context);
    return true;
}

static void on_stop_signal(void *context, enum stop_mode mode)
{
    end_all(context, PHASE_EXITING, ending_of(CONTROL_OFF, mode));
}

static void on_leave_signal(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    log_info("got SIGUSR1");
    end_all(context, PHASE_EXITING, ENDING_LEAVE);
}

static void on_reconfigure_signal(void *context)
{
    struct error logged;
    (void)control(context, &(struct msg_control){.action = CONTROL_RECONFIGURE, .daemon = ""}, &logged);
}

/* Everything up to the log: the directories, the account and the lock. */
static bool move_in(struct master *master, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load(role_names(ROLE_MASTER)->subsystem, err);
    if (!config)
        return false;
    config_export(config);
    (void)umask(S_IWGRP | S_IWOTH);
    master->cgroups.companion = master->options.outcome_fd >= 0 ? getppid() : 0;
    master->cgroups.anchor = master->options.anchor;
    if (!(master->programs = home_settle(config, &master->cgroups, master->options.outcome_fd, err)))
        return false;
    if (chdir("/") < 0)
        return error_from_errno(err, "cannot change to the root directory");
    master->lock = local_lock(config, ROLE_MASTER, err);
    if (master->lock < 0 && err->kind == ERROR_UNAVAILABLE)
        error_set(err, err->kind, "the pool is already running on this host: its master is process %d",
                  local_lock_holder(config, ROLE_MASTER));
    return master->lock >= 0 && service_begin(&master->service, ROLE_MASTER, TAKE(config), err);
}

/* Whoever reads our output must not be kept waiting for its end. */
static bool leave_terminal(const struct config *config, struct error *err)
{
    AUTO_FD int nothing = open(NULL_FILE, O_RDWR | O_CLOEXEC);
    AUTO_FD int log = open(service_log_path(config, ROLE_MASTER), O_WRONLY | O_APPEND | O_CLOEXEC);
    return (dup2(nothing, STDIN_FILENO) >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 &&
            dup2(log, STDERR_FILENO) >= 0) ||
           error_from_errno(err, "cannot leave the terminal");
}

static bool start(struct master *master, struct error *err)
{
    static const struct conn_handler clients = {.on_message = on_request, .on_close = on_client_closed};
    static const struct uplink_handler manager = {.on_join = on_join, .on_message = on_relayed};
    struct service *service = &master->service;
    struct address address;
    if (!move_in(master, err) || (master->options.outcome_fd >= 0 && !leave_terminal(service->config, err)) ||
        !listen_on_host(service->config, needs_port(service->config) ? &master->port_fd : NULL, &address,
                        err) ||
        !address_publish(service->config, &address, err) || !service_connect(service, err) ||
        !net_listen(service->net, &clients, master, err))
        return false;
    if (role_is_listed(service->config, ROLE_MANAGER) && !keyring_create(service->config, err)) {
        error_prefix(err, "other hosts cannot join, for want of a signing key (SEC_PASSWORD_DIRECTORY)");
        note(master, LOG_LEVEL_WARNING, err->text);
    }
    job_cgroups_log(&master->cgroups);
    AUTO_STRINGS struct strings risks = {0};
    home_list_risks(service->config, &risks);
    VEC_FOREACH (risk, &risks)
        note(master, LOG_LEVEL_WARNING, *risk);
    master->signals = (struct signal_orders){
        .stop = on_stop_signal, .reconfigure = on_reconfigure_signal, .context = master};
    signal_orders_watch(&master->signals, service->loop);
    master->leave_signal = evsignal_new(service->loop, SIGUSR1, on_leave_signal, master);
    event_add(master->leave_signal, NULL);
    master->patience = alarm_new(service->loop, on_patience_over, master);
    master->uplink = uplink_new(service, &manager, master);
    master->daemons = daemons_new(service, master->programs, master->port_fd,
                                  (struct daemons_observer){on_change, on_crash, obey, master});
    follow_daemon_list(master);
    if (master->options.is_restart) {
        enter(master, PHASE_RUNNING);
        tell_outcome(master);
    }
    return true;
}

static void release(struct master *master)
{
    uplink_free(master->uplink);
    daemons_free(master->daemons);
    alarm_free(master->patience);
    signal_orders_release(&master->signals);
    if (master->leave_signal)
        event_free(master->leave_signal);
    service_end(&master->service);
    job_cgroups_release(&master->cgroups, master->phase == PHASE_RESTARTING);
    fd_release(&master->port_fd);
    fd_release(&master->lock);
}

int master_run(struct master_options options)
{
    struct master master = {.options = options, .lock = -1, .port_fd = -1};
    struct error err;
    int status = EXIT_FAILURE;
    if (start(&master, &err))
        status = service_run(&master.service);
    else
        note(&master, LOG_LEVEL_ERROR, err.text);
    if (!master.is_told && !master.has_failed)
        note(&master, LOG_LEVEL_ERROR, "the pool was stopped while it was starting");
    release(&master);
    tell_outcome(&master); /* only now, so that another start can follow at once */
    AUTO_FREE char *programs = master.programs;
    if (master.phase != PHASE_RESTARTING)
        return status;
    const char *name = role_names(ROLE_MASTER)->program;
    AUTO_FREE char *path = path_join(programs, name);
    (void)execl(path, name, MASTER_RESTART_OPTION, NULL);
    log_error("cannot restart as '%s': %m", path);
    return EXIT_FAILURE;
}

/* A daemon's life under its master. */
#include "service/service.h"

#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/log.h"
#include "net/local.h"
#include "net/wire.h"
#include "service/setup.h"

enum {
    PREDECESSOR_TRIES = 1000,
    PREDECESSOR_PAUSE_US = 10000
};

struct life {
    struct service service;
    const struct service_hooks *hooks;
    void *daemon;
    struct signal_orders signals;
    int lock;
};

static void stop(void *context, enum stop_mode mode)
{
    struct life *life = context;
    if (life->service.exit_status >= 0)
        return;
    if (life->hooks->stop)
        life->hooks->stop(life->daemon, mode);
    else
        service_exit(&life->service, EXIT_SUCCESS);
}

static void reconfigure(void *context)
{
    struct life *life = context;
    struct error logged;
    if (service_reload(&life->service, &logged) && life->hooks->reconfigure)
        life->hooks->reconfigure(life->daemon);
}

static bool on_order(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    (void)conn;
    struct life *life = context;
    if (message->type == MSG_DAEMON_STOP)
        stop(life, (enum stop_mode)message->daemon_stop.mode);
    else if (message->type == MSG_DAEMON_LEAVE)
        service_exit(&life->service, EXIT_SUCCESS);
    else if (message->type == MSG_DAEMON_RECONFIGURE)
        reconfigure(life);
    else
        return message_unexpected(message, err);
    return true;
}

static void on_master_lost(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct life *life = context;
    log_warning("the master is gone (%s); any jobs keep running", why->text);
    life->service.master = NULL;
    service_exit(&life->service, EXIT_FAILURE);
    /* Whatever else is due would find that no helper starts, and give up a job that the next daemon can save.
     */
    (void)event_base_loopbreak(life->service.loop);
}

/* The daemon of a master that was killed may still be on its way out. */
static bool outwait_predecessor(struct life *life, struct error *err)
{
    for (int tries = 0; tries < PREDECESSOR_TRIES; tries++) {
        life->lock = local_lock(life->service.config, life->service.role, err);
        if (life->lock >= 0 || err->kind != ERROR_UNAVAILABLE)
            break;
        (void)usleep(PREDECESSOR_PAUSE_US);
    }
    return life->lock >= 0;
}

static bool start(struct life *life, enum role role, struct error *err)
{
    static const struct conn_handler orders = {.on_message = on_order, .on_close = on_master_lost};
    struct service *service = &life->service;
    fd_raise_limit();
    if (!service_begin(service, role, config_load(role_names(role)->subsystem, err), err) ||
        !outwait_predecessor(life, err) || !service_connect(service, err))
        return false;
    life->signals = (struct signal_orders){.stop = stop, .reconfigure = reconfigure, .context = life};
    signal_orders_watch(&life->signals, service->loop);
    /* A copy: the master takes the closing of the socket for the end of the process. */
    service->master = conn_adopt(service->loop, fcntl(SERVICE_MASTER_FD, F_DUPFD_CLOEXEC, 0), &orders, life);
    life->daemon = life->hooks->start(service, err);
    if (life->daemon)
        conn_send(service->master, MSG(daemon_ready));
    return life->daemon;
}

static void report_failure(const struct error *err)
{
    struct wire wire = wire_of(SERVICE_MASTER_FD, false);
    log_error("cannot start: %s", err->text);
    wire_put_clear(&wire, MSG_FAILURE_OF(err));
    (void)wire_write(&wire, &(struct error){0});
    wire_release(&wire);
}

int service_main(enum role role, const struct service_hooks *hooks, int argc, char **argv)
{
    struct error err;
    uid_t master;
    if (argc > 1 || !local_peer_uid(SERVICE_MASTER_FD, &master, &err) ||
        fcntl(SERVICE_MASTER_FD, F_SETFD, FD_CLOEXEC) < 0) {
        (void)fprintf(stderr, "%s is started by the master: run 'kuntur up' or 'condor_master'.\n", argv[0]);
        return EXIT_FAILURE;
    }
    struct life life = {.hooks = hooks, .lock = -1};
    int status = EXIT_FAILURE;
    if (start(&life, role, &err)) {
        status = service_run(&life.service);
        hooks->release(life.daemon);
    } else {
        report_failure(&err);
    }
    signal_orders_release(&life.signals);
    service_end(&life.service);
    fd_release(&life.lock);
    return status;
}

int service_spawn(struct service *service, enum helper_kind kind, const char *user, struct error *err)
{
    int ends[2];
    if (!service->master) {
        error_set(err, ERROR_UNAVAILABLE, "cannot start a helper: the master is gone");
        return -1;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_from_errno(err, "cannot make a socket for a helper");
        return -1;
    }
    conn_send_with_fd(service->master, MSG(spawn_helper, .kind = kind, .user = user), ends[1]);
    return ends[0];
}

void service_ask_master(struct service *service, enum control_action action, const char *daemon)
{
    if (service->master)
        conn_send(service->master, MSG(control, .action = action, .daemon = daemon));
}

void service_ask_for_local(struct service *service)
{
    if (service->master)
        conn_send(service->master, MSG(local_wanted));
}

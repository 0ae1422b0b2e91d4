#include "master/daemons.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "master/helper_log.h"
#include "master/spawn.h"
#include "master/warden.h"
#include "net/role.h"
#include "service/setup.h"

enum {
    /* A daemon that was killed a few times is not one that cannot run. */
    PROMPT_RESTARTS = 3
};

static const char *title_of(const struct daemon *daemon)
{
    return role_names(daemon->role)->title;
}

bool daemon_is_running(const struct daemon *daemon)
{
    return daemon->pid || daemon->link;
}

int64_t restart_delay_ms(const struct config *config, int crashes)
{
    if (crashes <= PROMPT_RESTARTS)
        return 0;
    double ceiling = (double)MIN(config_int(config, KNOB_MASTER_BACKOFF_CEILING), INT32_MAX);
    double growing = 1;
    for (int i = PROMPT_RESTARTS + 1; i < crashes && growing < ceiling; i++)
        growing *= MAX(config_real(config, KNOB_MASTER_BACKOFF_FACTOR), 1);
    return (int64_t)(1000 * MIN((double)config_int(config, KNOB_MASTER_BACKOFF_CONSTANT) + growing, ceiling));
}

static void note_crash(struct daemon *daemon, const struct error *why)
{
    const struct config *config = daemon->all->service->config;
    if ((clock_steady_ms() - daemon->started_at) / 1000 >= config_int(config, KNOB_MASTER_RECOVER_FACTOR))
        daemon->crashes = 0;
    int64_t delay = restart_delay_ms(config, ++daemon->crashes);
    daemon->all->observer.on_crash(why, daemon->all->observer.context);
    if (daemon->is_wanted) {
        if (delay)
            log_error("%s; starting it again in %lld s", why->text, (long long)delay / 1000);
        else
            log_error("%s; starting it again", why->text);
        daemon->is_resting = true;
        alarm_within(daemon->timer, delay);
    }
}

static void settle_if_gone(struct daemon *daemon)
{
    if (daemon_is_running(daemon))
        return;
    AUTO_FREE char *end = process_describe_end(daemon->wait_status);
    AUTO_FREE char *complaint = TAKE(daemon->complaint);
    bool was_asked = daemon->ending != ENDING_NONE;
    daemon->is_ready = daemon->has_joined = false;
    daemon->ending = daemon->ending_sent = ENDING_NONE;
    alarm_cancel(daemon->timer);
    alarm_soon(daemon->all->review);
    struct error why;
    if (complaint)
        error_set(&why, ERROR_SYSTEM, "the %s cannot start: %s", title_of(daemon), complaint);
    else
        error_set(&why, ERROR_SYSTEM, "the %s ended %swith %s; its log is '%s'", title_of(daemon),
                  was_asked && !daemon->wait_status ? "" : "unexpectedly ", end,
                  service_log_path(daemon->all->service->config, daemon->role));
    if (was_asked)
        log_info("%s", why.text);
    else
        note_crash(daemon, &why);
}

static void on_child_ended(int number, short what, void *context)
{
    (void)number, (void)what;
    struct daemons *daemons = context;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        bool is_helper = true;
        DAEMONS_FOREACH (daemon, daemons)
            if (daemon->pid == pid) {
                is_helper = false;
                daemon->pid = 0;
                daemon->wait_status = status;
                settle_if_gone(daemon);
            }
        if (is_helper)
            helper_note_end(pid, status);
    }
    alarm_soon(daemons->review);
}

bool daemons_any_child(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static pid_t spawn_child(const struct daemons *all, const char *program, int log, int socket, int port,
                         struct error *err)
{
    const char *run = config_string(all->service->config, KNOB_RUN);
    return spawn_program(&(struct spawn){all->programs, program, run, log, socket, port}, err);
}

/* Its standard error is for what libraries and sanitizers say as it dies. */
static pid_t spawn_daemon(const struct daemon *daemon, int socket, struct error *err)
{
    const struct daemons *all = daemon->all;
    AUTO_FD int log = open(service_log_path(all->service->config, daemon->role),
                           O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    int port = daemon->role == ROLE_PORT ? all->port_fd : -1;
    return spawn_child(all, role_names(daemon->role)->program, log, socket, port, err);
}

/* Without a warden every helper runs under the pool's account, whoever it works for. With one, only the
 * agent that writes the access point's own files does. */
static bool start_helper(const struct daemon *daemon, enum helper_kind kind, const char *user, int socket,
                         struct error *err)
{
    const struct daemons *all = daemon->all;
    int log = helper_log_fd(all->helper_log);
    bool is_own = daemon->role == ROLE_ACCESS && kind == HELPER_AGENT &&
                  text_equal(user, net_account(all->service->net));
    if (account_can_switch() && !is_own)
        return warden_ask(kind, user, socket, log, err);
    return spawn_child(all, helper_program(kind), log, socket, -1, err);
}

static void spawn_helper(const struct daemon *daemon, const struct msg_spawn_helper *request, int socket)
{
    const char *program = helper_program((enum helper_kind)request->kind);
    struct error err;
    if (socket < 0)
        log_error("cannot start %s: the master has run out of descriptors", program);
    else if (!start_helper(daemon, (enum helper_kind)request->kind, request->user, socket, &err))
        log_error("%s", err.text);
    else
        log_debug("started %s for '%s'", program, request->user);
    fd_release(&socket);
}

static void start_local(const struct daemon *access)
{
    struct daemon *local = &access->all->each[ROLE_LOCAL];
    if (access->is_wanted && !access->ending && !local->is_wanted)
        daemon_turn_on(local);
}

static bool on_link_message(struct conn *conn, const struct message *message, void *context,
                            struct error *err)
{
    struct daemon *daemon = context;
    if (message->type == MSG_SPAWN_HELPER) {
        spawn_helper(daemon, &message->spawn_helper, conn_take_fd(conn));
        return true;
    }
    if (message->type == MSG_DAEMON_READY)
        daemon->is_ready = true;
    else if (message->type == MSG_DAEMON_JOINED)
        daemon->has_joined = true;
    else if (message->type == MSG_LOCAL_WANTED)
        start_local(daemon);
    else if (message->type == MSG_CONTROL)
        daemon->all->observer.on_order(&message->control, role_names(daemon->role)->subsystem,
                                       daemon->all->observer.context);
    else if (message->type == MSG_FAILURE && !daemon->is_ready && !daemon->complaint)
        daemon->complaint = xstrdup(message->failure.text);
    else
        return message_unexpected(message, err);
    alarm_soon(daemon->all->review);
    return true;
}

static void on_link_closed(struct conn *conn, const struct error *why, void *context)
{
    (void)conn, (void)why;
    struct daemon *daemon = context;
    daemon->link = NULL;
    settle_if_gone(daemon);
}

static bool launch(struct daemon *daemon, struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_link_message, .on_close = on_link_closed};
    int ends[2];
    daemon->started_at = clock_steady_ms();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot make a socket for the %s", title_of(daemon));
    AUTO_FD int ours = ends[0], theirs = ends[1];
    daemon->pid = spawn_daemon(daemon, theirs, err);
    if (!daemon->pid)
        return false;
    daemon->link = conn_adopt(daemon->all->service->loop, fd_take(&ours), &handler, daemon);
    log_info("started the %s as process %d", title_of(daemon), daemon->pid);
    return true;
}

/* The daemons that run jobs go first, so that their evictions reach the access point; the manager and the
 * port serve all to the last. A peaceful access point is told at once, so that it starts no more jobs. */
static bool must_wait_to_end(const struct daemon *daemon)
{
    const struct daemon *execute = &daemon->all->each[ROLE_EXECUTE],
                        *access = &daemon->all->each[ROLE_ACCESS];
    const struct daemon *local = &daemon->all->each[ROLE_LOCAL];
    if (daemon == execute || daemon == local || daemon->ending_sent)
        return false;
    if (daemon == access)
        return (execute->ending || local->ending) && access->ending != ENDING_PEACEFUL;
    return execute->ending || access->ending;
}

static void send_ending(struct daemon *daemon)
{
    static const char *const manners[] = {"",     "peacefully", "gracefully", "and leave any jobs running",
                                          "fast", "by force"};
    const struct config *config = daemon->all->service->config;
    enum ending ending = daemon->ending_sent = daemon->ending;
    enum stop_mode mode = ending == ENDING_FAST       ? STOP_FAST
                          : ending == ENDING_GRACEFUL ? STOP_GRACEFUL
                                                      : STOP_PEACEFUL;
    log_info("the %s is to stop %s", title_of(daemon), manners[ending]);
    if (ending == ENDING_KILL && daemon->pid)
        (void)kill(daemon->pid, SIGKILL);
    else if (daemon->link)
        conn_send(daemon->link, ending == ENDING_LEAVE ? MSG(daemon_leave) : MSG(daemon_stop, .mode = mode));
    enum knob_id limit =
        ending == ENDING_GRACEFUL ? KNOB_SHUTDOWN_GRACEFUL_TIMEOUT : KNOB_SHUTDOWN_FAST_TIMEOUT;
    alarm_cancel(daemon->timer);
    if (ending != ENDING_PEACEFUL && ending != ENDING_KILL)
        alarm_within(daemon->timer, 1000 * MIN(config_int(config, limit), INT32_MAX));
}

static void on_timer(void *context)
{
    struct daemon *daemon = context;
    daemon->is_resting = false;
    if (daemon_is_running(daemon)) {
        log_warning("the %s has not stopped in time", title_of(daemon));
        daemon->ending = daemon->ending == ENDING_GRACEFUL ? ENDING_FAST : ENDING_KILL;
    }
    alarm_soon(daemon->all->review);
}

static void review(void *context)
{
    struct daemons *daemons = context;
    DAEMONS_FOREACH (daemon, daemons) {
        struct error err;
        if (daemon->ending != daemon->ending_sent && !must_wait_to_end(daemon))
            send_ending(daemon);
        if (daemon->is_wanted && !daemon_is_running(daemon) && !daemon->is_resting && !launch(daemon, &err))
            note_crash(daemon, &err);
    }
    daemons->observer.on_change(daemons->observer.context);
}

void daemon_turn_on(struct daemon *daemon)
{
    daemon->is_wanted = true;
    daemon->crashes = 0;
    daemon->is_resting = false;
    if (!daemon_is_running(daemon))
        alarm_cancel(daemon->timer);
    alarm_soon(daemon->all->review);
}

static void stop_wanting(struct daemon *daemon, enum ending ending)
{
    daemon->is_wanted = false;
    if (daemon_is_running(daemon))
        daemon->ending = MAX(daemon->ending, ending);
}

void daemon_turn_off(struct daemon *daemon, enum ending ending)
{
    stop_wanting(daemon, ending);
    if (daemon->role == ROLE_ACCESS)
        stop_wanting(&daemon->all->each[ROLE_LOCAL], ending);
    alarm_soon(daemon->all->review);
}

void daemon_restart(struct daemon *daemon, enum ending ending)
{
    daemon_turn_off(daemon, ending);
    daemon_turn_on(daemon);
}

void daemon_reconfigure(struct daemon *daemon)
{
    if (daemon->link)
        conn_send(daemon->link, MSG(daemon_reconfigure));
    struct conn *local = daemon->all->each[ROLE_LOCAL].link;
    if (daemon->role == ROLE_ACCESS && local)
        conn_send(local, MSG(daemon_reconfigure));
}

struct daemons *daemons_new(struct service *service, const char *programs, int port_fd,
                            struct daemons_observer observer)
{
    struct daemons *daemons = NEW(struct daemons);
    *daemons = (struct daemons){
        .service = service,
        .programs = programs,
        .port_fd = port_fd,
        .observer = observer,
        .helper_log = helper_log_new(service->loop),
        .child_ended = evsignal_new(service->loop, SIGCHLD, on_child_ended, daemons),
        .review = alarm_new(service->loop, review, daemons),
    };
    DAEMONS_FOREACH (daemon, daemons)
        *daemon = (struct daemon){
            .all = daemons,
            .role = (enum role)(daemon - daemons->each),
            .timer = alarm_new(service->loop, on_timer, daemon),
        };
    event_add(daemons->child_ended, NULL);
    /* Helpers may have ended while the master was restarting. */
    event_active(daemons->child_ended, EV_SIGNAL, 1);
    return daemons;
}

void daemons_free(struct daemons *daemons)
{
    if (!daemons)
        return;
    DAEMONS_FOREACH (daemon, daemons) {
        conn_close(daemon->link);
        alarm_free(daemon->timer);
        free(daemon->complaint);
    }
    helper_log_free(daemons->helper_log);
    event_free(daemons->child_ended);
    alarm_free(daemons->review);
    free(daemons);
}

void daemon_control(struct daemon *daemon, enum control_action action, enum ending ending)
{
    if (action == CONTROL_ON)
        daemon_turn_on(daemon);
    else if (action == CONTROL_OFF)
        daemon_turn_off(daemon, ending);
    else if (action == CONTROL_RESTART)
        daemon_restart(daemon, ending);
    else
        daemon_reconfigure(daemon);
}

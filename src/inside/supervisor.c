#include "inside/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/job.h"
#include "base/pack.h"
#include "base/unix_socket.h"
#include "inside/child.h"
#include "inside/entry.h"
#include "inside/launcher.h"
#include "inside/probe.h"
#include "inside/runtime.h"
#include "keeper_protocol/orders.h"
#include "protocol/terms.h"
#include "transfer/layout.h"

enum {
    CALLER_PATIENCE_SECONDS = 10
};

struct supervisor {
    const struct container_plan *plan;
    const char *sandbox, *target;
    struct runtime runtime;
    struct strings request; /* for the launcher */
    struct strings config;  /* read before the job starts, so that it cannot choose what is dialled for it */
    int door;
    pid_t pid; /* the runtime's; 0 once it has ended */
    int wait_status;
    struct line launcher;
    bool has_launched;
    VEC(int) visitors; /* streams that wait for the launcher */
    struct verdict verdict;
};

static char *as_seen_inside(const struct supervisor *supervisor, const char *path)
{
    return path_is_within(path, supervisor->sandbox)
               ? xasprintf("%s%s", supervisor->target, path + strlen(supervisor->sandbox))
               : xstrdup(path);
}

/* A name that is no file here is left for the container to find. */
static void add_program(struct supervisor *supervisor, const char *program, const char *directory)
{
    AUTO_FREE char *path = path_join(directory, program);
    if (plan_get(supervisor->plan, PLAN_BRINGS_PROGRAM) && !path_is_within(path, directory)) {
        char *inside = xasprintf(LAUNCHER_DIRECTORY "/job/%s", basename(path));
        runtime_mount(&supervisor->runtime, path, inside, false);
        VEC_PUSH(&supervisor->request, inside);
    } else {
        VEC_PUSH(&supervisor->request,
                 access(path, F_OK) == 0 ? as_seen_inside(supervisor, path) : xstrdup(program));
    }
}

static bool start_runtime(struct supervisor *supervisor, char **command, struct error *err)
{
    const struct container_plan *plan = supervisor->plan;
    struct runtime *runtime = &supervisor->runtime;
    const char *directory = getenv("_CONDOR_JOB_IWD") ?: supervisor->sandbox;
    bool is_interactive = plan_get(plan, PLAN_IS_INTERACTIVE);
    VEC_PUSH(&supervisor->request, as_seen_inside(supervisor, directory));
    if (!runtime_open(runtime, plan, supervisor->sandbox, err) ||
        !runtime_prepare_image(runtime, **command || is_interactive, command[1], &supervisor->request, err))
        return false;
    if (!path_is_within(directory, supervisor->sandbox))
        runtime_mount(runtime, directory, directory, true);
    runtime_mount(runtime, supervisor->sandbox, supervisor->target, true);
    if (is_interactive) {
        strings_add(&supervisor->request, LAUNCHER);
        strings_add(&supervisor->request, INSIDE_WAIT);
    } else if (**command) {
        add_program(supervisor, *command, directory);
    }
    while (*++command && !is_interactive)
        strings_add(&supervisor->request, *command);

    const char *named = plan_get(plan, PLAN_IMAGE) ?: "";
    bool is_local =
        !plan_get(plan, PLAN_IS_DOCKER) && !text_after(named, "docker://") && !text_after(named, "oras://");
    AUTO_FREE char *image = is_local ? path_join(directory, named) : xstrdup(named);
    supervisor->pid = runtime_start(runtime, image, INSIDE_LAUNCH, supervisor->target, err);
    return supervisor->pid;
}

static void list_variables(const struct supervisor *supervisor, struct buffer *words)
{
    buffer_add_text(words, "HOME=");
    buffer_add_item(words, supervisor->target);
    for (char **variable = environ; *variable; variable++) {
        const char *value = strchr(*variable, '=');
        if (!value || text_after(*variable, ACCOUNT_HOME_VARIABLE "="))
            continue;
        AUTO_FREE char *inside = as_seen_inside(supervisor, value + 1);
        buffer_add(words, *variable, (size_t)(value + 1 - *variable));
        buffer_add_item(words, inside);
    }
}

static void brief_launcher(struct supervisor *supervisor)
{
    struct line *launcher = &supervisor->launcher;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        (void)line_send_with_fd(launcher, (struct parcel){.kind = PARCEL_DESCRIPTOR}, stream);
    AUTO_BUFFER struct buffer variables = {0}, request = {0};
    list_variables(supervisor, &variables);
    VEC_FOREACH (word, &supervisor->request)
        buffer_add_item(&request, *word);
    (void)line_send(launcher, (struct parcel){.kind = PARCEL_VARIABLES, .bytes = buffer_bytes(&variables)});
    (void)line_send(launcher, (struct parcel){.kind = PARCEL_REQUEST, .bytes = buffer_bytes(&request)});
    supervisor->has_launched = true;
}

static void dial_for(const struct supervisor *supervisor, struct line *caller)
{
    AUTO_FD int fd = unix_socket_connect(supervisor->config.items[CONFIG_SOCKET], true);
    if (fd >= 0)
        (void)line_send_with_fd(caller, (struct parcel){.kind = PARCEL_DESCRIPTOR}, fd);
}

static void answer_door(struct supervisor *supervisor)
{
    AUTO_LINE struct line caller = line_of(accept4(supervisor->door, NULL, NULL, SOCK_CLOEXEC));
    struct timeval patience = {.tv_sec = CALLER_PATIENCE_SECONDS};
    (void)setsockopt(caller.fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct parcel parcel;
    struct error lost;
    if (!line_receive(&caller, &parcel, &lost))
        return;
    if (parcel.kind == PARCEL_DIAL) {
        dial_for(supervisor, &caller);
    } else if (parcel.kind == PARCEL_ENTER) {
        VEC_PUSH(&supervisor->visitors, fd_take(&caller.passed_fd));
    } else if (parcel.kind == PARCEL_LAUNCHER && !supervisor->has_launched) {
        supervisor->launcher.fd = fd_take(&caller.fd);
        brief_launcher(supervisor);
    }
    while (supervisor->has_launched && supervisor->visitors.count) {
        AUTO_FD int visitor = supervisor->visitors.items[--supervisor->visitors.count];
        (void)line_send_with_fd(&supervisor->launcher, (struct parcel){.kind = PARCEL_ENTER}, visitor);
    }
}

static void hear_launcher(struct supervisor *supervisor)
{
    struct verdict *verdict = &supervisor->verdict;
    struct parcel parcel;
    if (line_expect(&supervisor->launcher, PARCEL_EXIT, &parcel, &verdict->why)) {
        struct unpacker usage = unpacker_of(parcel.bytes);
        verdict->outcome = OUTCOME_EXITED;
        verdict->wait_status = parcel.number;
        verdict->user_cpu_us = unpack_int(&usage);
        verdict->system_cpu_us = unpack_int(&usage);
        verdict->resident_kb = unpack_int(&usage);
    } else if (verdict->why.kind != ERROR_UNAVAILABLE) {
        verdict->outcome = OUTCOME_HELD;
        verdict->hold_code = HOLD_FAILED_TO_CREATE_PROCESS;
        error_fill_prefix(&verdict->why, "In the image '%s'", plan_get(supervisor->plan, PLAN_IMAGE));
    }
    line_close(&supervisor->launcher);
}

/* A job that has not started has no handlers. Its launcher finds the door closed, and the runtime clears up.
 */
static void take_signal(struct supervisor *supervisor, int number)
{
    number = number == CONTAINER_KILL_SIGNAL ? SIGKILL : number;
    if (number == SIGCHLD) {
        if (supervisor->pid && waitpid(supervisor->pid, &supervisor->wait_status, WNOHANG) > 0)
            supervisor->pid = 0;
    } else if (supervisor->has_launched) {
        (void)line_send(&supervisor->launcher, (struct parcel){.kind = PARCEL_SIGNAL, .number = number});
    } else {
        supervisor->verdict = (struct verdict){.outcome = OUTCOME_EXITED, .wait_status = number};
        fd_release(&supervisor->door);
        if (supervisor->pid && !plan_get(supervisor->plan, PLAN_IS_DOCKER))
            (void)kill(-supervisor->pid, SIGTERM); /* it may be fetching the image */
    }
}

static void attend(struct supervisor *supervisor)
{
    AUTO_FD int signals = signals_watch(true);
    take_signal(supervisor, SIGCHLD);
    while (supervisor->pid || supervisor->launcher.fd >= 0) {
        struct pollfd watched[] = {
            {supervisor->door, POLLIN, 0}, {supervisor->launcher.fd, POLLIN, 0}, {signals, POLLIN, 0}};
        (void)poll(watched, COUNT_OF(watched), -1);
        if (watched[0].revents)
            answer_door(supervisor);
        if (watched[1].revents)
            hear_launcher(supervisor);
        for (int number = 0; (number = signals_next(signals));)
            take_signal(supervisor, number);
    }
    if (!supervisor->verdict.outcome)
        runtime_explain(&supervisor->runtime, supervisor->wait_status, &supervisor->verdict.why);
}

static void assign_blame(struct supervisor *supervisor)
{
    struct verdict *verdict = &supervisor->verdict;
    const struct container_plan *plan = supervisor->plan;
    verdict->outcome = OUTCOME_MACHINE_FAULT;
    struct error fault;
    if (supervisor->has_launched) {
        error_fill_prefix(&verdict->why, "the container ended before its job");
    } else if (!probe_try(plan, supervisor->sandbox, &fault)) {
        error_fill(&verdict->why, ERROR_SYSTEM, "the container runtime does not work: %s", fault.text);
    } else {
        verdict->outcome = OUTCOME_HELD;
        verdict->hold_code =
            plan_get(plan, PLAN_IS_DOCKER) ? HOLD_INVALID_DOCKER_IMAGE : HOLD_SINGULARITY_FAILED;
        error_fill_prefix(&verdict->why, "Cannot start a container from the image '%s'",
                          plan_get(plan, PLAN_IMAGE));
    }
}

static bool open_door(struct supervisor *supervisor, struct error *err)
{
    AUTO_FREE char *config = path_join(supervisor->sandbox, SANDBOX_CHIRP_CONFIG);
    AUTO_FREE char *path = path_join(supervisor->sandbox, DOOR);
    supervisor->door = unix_socket_listen(path, 0600);
    return (supervisor->door >= 0 || error_from_errno(err, "cannot listen on '%s'", path)) &&
           entry_read_config(config, &supervisor->config, err);
}

int supervisor_main(const struct container_plan *plan, char **command)
{
    const char *sandbox = getenv(SCRATCH_VARIABLE) ?: ".";
    struct supervisor supervisor = {.plan = plan,
                                    .sandbox = sandbox,
                                    .target = plan_get(plan, PLAN_TARGET) ?: sandbox,
                                    .runtime.output = -1,
                                    .launcher = line_of(-1)};
    struct verdict *verdict = &supervisor.verdict;
    if (!open_door(&supervisor, &verdict->why))
        verdict->outcome = OUTCOME_MACHINE_FAULT;
    else if (start_runtime(&supervisor, command, &verdict->why))
        attend(&supervisor);
    if (!verdict->outcome)
        assign_blame(&supervisor);
    verdict_write(sandbox, verdict);

    runtime_release(&supervisor.runtime);
    strings_release(&supervisor.request);
    strings_release(&supervisor.config);
    VEC_RELEASE(&supervisor.visitors);
    return verdict->outcome == OUTCOME_EXITED ? exit_status_of((int)verdict->wait_status) : EXIT_FAILURE;
}

/* launch.c: the child borrows our memory until its exec, as with vfork, so nothing is copied and it reports a
 * failure by writing it down. Until then it calls nothing but the kernel. */
#include "keeper/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/job.h"
#include "base/text.h"
#include "keeper/privilege.h"
#include "keeper_protocol/inside.h"

/* The child's frames never return, so the sanitizer would take what they leave on the stack for overruns. */
#define IN_CHILD __attribute__((no_sanitize_address))

enum {
    CHILD_STACK_BYTES = 8 * 1024,
    LONGEST_SHEBANG = 256
};

/* What clone3 takes since Linux 5.7. It is spelled out so that a build with older headers can use it too. */
#define CLONE3_CALL 435
#define CLONE3_INTO_CGROUP (UINT64_C(1) << 33)
struct clone3_request {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid, set_tid_size,
        cgroup;
};

enum step {
    STEP_NONE,
    STEP_CGROUP,
    STEP_ACCOUNT,
    STEP_DIRECTORY,
    STEP_INPUT,
    STEP_OUTPUT,
    STEP_ERROR,
    STEP_EXEC
};

struct plan {
    const struct job_order *job;
    const char *directory, *program;
    VEC(const char *) argv, envp;
    pid_t keeper;
    uid_t user; /* 0 unless the child starts as root */
    int view;
    const struct cgroup_entrance *entrance; /* NULL if the child has nothing to enter */
    enum step failed_step;
    int failed_errno;
};

/* Opening must not wait for the other end of a FIFO, since we are suspended meanwhile. */
IN_CHILD static bool open_stream(int stream, const char *path, int flags)
{
    if (!*path)
        return true;
    int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    return fd >= 0 && fcntl(fd, F_SETFL, flags & O_APPEND) == 0 && dup2(fd, stream) >= 0;
}

/* Not through the C library, which would act for the keeper's threads. The memory is still the keeper's, and
 * must not become open to the user in between. */
IN_CHILD static bool leave_root(const struct plan *plan)
{
    return (plan->view < 0 || setns(plan->view, CLONE_NEWNS) == 0) &&
           syscall(SYS_setresuid, -1, plan->user, -1) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           syscall(SYS_setresuid, plan->user, plan->user, plan->user) == 0;
}

IN_CHILD static void set_soft_limit(__rlimit_resource_t resource, int64_t amount)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return;
    limit.rlim_cur = MIN((rlim_t)amount, limit.rlim_max);
    (void)setrlimit(resource, &limit);
}

/* Whatever a new sandbox holds under a stream's name was saved by an earlier attempt. */
IN_CHILD static int writing_flags(const struct job_order *job, const char *path)
{
    bool keeps = job->appends || (job->staged && *path != '/');
    return O_WRONLY | O_CREAT | O_APPEND | (keeps ? 0 : O_TRUNC);
}

IN_CHILD static enum step become_job(const struct plan *plan)
{
    const struct job_order *job = plan->job;
    (void)setsid();
    for (size_t i = 0; plan->entrance && i < plan->entrance->file_count; i++)
        if (write(plan->entrance->files[i], "0", 1) < 0)
            return STEP_CGROUP;
    if (plan->user && !leave_root(plan))
        return STEP_ACCOUNT;
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != plan->keeper)
        return STEP_EXEC;
    if (chdir(plan->directory) < 0)
        return STEP_DIRECTORY;
    if (!open_stream(STDIN_FILENO, job->input, O_RDONLY))
        return STEP_INPUT;
    if (!open_stream(STDOUT_FILENO, job->output, writing_flags(job, job->output)))
        return STEP_OUTPUT;
    if (job->error_joins_output ? dup2(STDOUT_FILENO, STDERR_FILENO) < 0
                                : !open_stream(STDERR_FILENO, job->error, writing_flags(job, job->error)))
        return STEP_ERROR;

    if (job->niceness)
        (void)setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + (int)job->niceness);
    if (job->core_limit >= 0)
        set_soft_limit(RLIMIT_CORE, job->core_limit);
    if (job->stack_limit > 0)
        set_soft_limit(RLIMIT_STACK, job->stack_limit);
    static const sigset_t none;
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)execve(plan->argv.items[0], (char *const *)plan->argv.items, (char *const *)plan->envp.items);
    return STEP_EXEC;
}

IN_CHILD static int run_child(void *argument)
{
    struct plan *plan = argument;
    plan->failed_step = become_job(plan);
    plan->failed_errno = errno;
    return EXIT_FAILURE;
}

/* Moving a process to a cgroup of version 2 takes milliseconds, and starting it there nothing. The C library
 * cannot lend such a child our memory, so it gets a copy, and shares only the plan. */
static pid_t start_in_cgroup(struct plan *plan)
{
    struct plan *shared = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -1;
    *shared = *plan;
    shared->entrance = NULL;
    struct clone3_request request = {.flags = CLONE_VFORK | CLONE3_INTO_CGROUP,
                                     .exit_signal = SIGCHLD,
                                     .cgroup = (unsigned)plan->entrance->directory};
    pid_t pid = (pid_t)syscall(CLONE3_CALL, &request, sizeof request);
    if (pid == 0)
        (void)syscall(SYS_exit, run_child(shared));
    plan->failed_step = shared->failed_step;
    plan->failed_errno = shared->failed_errno;
    (void)munmap(shared, sizeof *plan);
    return pid;
}

/* Kernels before 5.7, and some containers, refuse the first way. */
static pid_t start_child(struct plan *plan)
{
    plan->user = privilege_is_held() ? geteuid() : 0;
    AS_ROOT;
    pid_t pid = plan->entrance && plan->entrance->directory >= 0 ? start_in_cgroup(plan) : -1;
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    return pid >= 0 ? pid : clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
}

/* "made" holds the variables that only we can complete. */
static void list_words(struct plan *plan, const char *sandbox, struct buffer *made)
{
    const struct job_order *job = plan->job;
    if (*job->wrapper)
        VEC_PUSH(&plan->argv, job->wrapper);
    VEC_PUSH(&plan->argv, plan->program);
    LIST_FOREACH_TEXT (argument, job->arguments)
        VEC_PUSH(&plan->argv, argument);
    VEC_PUSH(&plan->argv, NULL);

    LIST_FOREACH_TEXT (variable, job->sandbox_variables) {
        const char *text = strchrnul(variable, '=');
        text += *text == '=';
        buffer_add(made, variable, (size_t)(text - variable));
        buffer_add_text(made, sandbox);
        buffer_add_item(made, text);
    }
    const char *home = job->is_contained ? getenv("HOME") ?: "" : job->wants_home ? getenv("HOME") : NULL;
    if (home) {
        buffer_add_text(made, job->is_contained ? ACCOUNT_HOME_VARIABLE "=" : "HOME=");
        buffer_add_item(made, home);
    }
    LIST_FOREACH_TEXT (variable, job->variables)
        VEC_PUSH(&plan->envp, variable);
    LIST_FOREACH_TEXT (variable, buffer_bytes(made))
        VEC_PUSH(&plan->envp, variable);
    VEC_PUSH(&plan->envp, NULL);
}

/* Not faccessat, which before Linux 5.8 answers for our real user, the pool's account. */
static bool is_executable(const char *path)
{
    return euidaccess(path, X_OK) == 0;
}

/* Returns whether the file can be both read and executed. "interpreter" is NULL unless it is a script. */
static bool read_shebang(const char *program, char head[LONGEST_SHEBANG], char **interpreter)
{
    AUTO_FD int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool runnable = fd >= 0 && read(fd, head, LONGEST_SHEBANG - 1) >= 0 && is_executable(program);
    *interpreter = text_after(head, "#!") ? head + 2 + strspn(head + 2, " \t") : NULL;
    if (*interpreter)
        (*interpreter)[strcspn(*interpreter, " \t\n")] = '\0';
    return runnable;
}

/* The kernel gives the same errors for a script as for its interpreter. */
static void explain_exec(const char *program, int cause, struct error *err)
{
    char head[LONGEST_SHEBANG] = "", *interpreter = NULL;
    bool runnable = read_shebang(program, head, &interpreter);
    errno = cause;
    if (runnable && interpreter && cause == ENOENT && strchr(interpreter, '\r'))
        error_fill_from_errno(err,
                              "Failed to execute '%s': its first line ends with a carriage return (convert "
                              "the file with dos2unix), so its interpreter is not found",
                              program);
    else if (runnable && interpreter && (cause == ENOENT || cause == EACCES) && !is_executable(interpreter))
        error_fill_from_errno(err, "Failed to execute '%s': invalid interpreter (%s) on its first line",
                              program, interpreter);
    else if (runnable && cause == ENOEXEC)
        error_fill_from_errno(err, "Failed to execute '%s' (a script must begin with a #! line)", program);
    else
        error_fill_from_errno(err, "Failed to execute '%s'", program);
    err->os_errno = cause;
}

static int64_t explain_stream(const struct plan *plan, const char *stream, const char *name,
                              struct error *err)
{
    AUTO_FREE char *path = path_join(plan->directory, name);
    errno = plan->failed_errno;
    error_fill_from_errno(err, "Failed to open '%s' as standard %s", path, stream);
    if (plan->failed_step == STEP_INPUT)
        return HOLD_UNABLE_TO_OPEN_INPUT;
    bool sandbox_is_full = !*plan->job->directory && *name != '/' && err->os_errno == ENOSPC;
    return sandbox_is_full ? 0 : HOLD_UNABLE_TO_OPEN_OUTPUT;
}

/* Returns the hold code. */
static int64_t explain(const struct plan *plan, struct error *err)
{
    errno = plan->failed_errno;
    switch (plan->failed_step) {
    case STEP_CGROUP:
        error_fill_from_errno(err, "cannot put the job in its cgroup");
        return 0;
    case STEP_ACCOUNT:
        error_fill_from_errno(err, "cannot give the job its mounts and its account");
        return 0;
    case STEP_DIRECTORY:
        error_fill_from_errno(err, "Cannot access initial working directory %s", plan->directory);
        return *plan->job->directory ? HOLD_IWD_ERROR : 0;
    case STEP_INPUT:
        return explain_stream(plan, "input", plan->job->input, err);
    case STEP_OUTPUT:
        return explain_stream(plan, "output", plan->job->output, err);
    case STEP_ERROR:
        return explain_stream(plan, "error", plan->job->error, err);
    default:
        explain_exec(plan->argv.items[0], plan->failed_errno, err);
        if (*plan->job->wrapper && err->os_errno != E2BIG) {
            error_fill_prefix(err, "USER_JOB_WRAPPER");
            return 0;
        }
        bool is_short = err->os_errno == ENOMEM || err->os_errno == EAGAIN || err->os_errno == ENFILE;
        return is_short ? 0 : HOLD_FAILED_TO_CREATE_PROCESS;
    }
}

pid_t launch_job(const struct job_order *job, const char *sandbox, const struct cgroup_entrance *entrance,
                 int view, int64_t *hold_code, struct error *err)
{
    struct plan plan = {.job = job,
                        .directory = *job->directory ? job->directory : sandbox,
                        .keeper = getpid(),
                        .view = view,
                        .entrance = entrance};
    AUTO_FREE char *program = path_join(plan.directory, job->executable);
    AUTO_BUFFER struct buffer made = {0};
    plan.program = program;
    list_words(&plan, sandbox, &made);

    pid_t pid = start_child(&plan);
    *hold_code = 0;
    if (pid < 0) {
        error_fill_from_errno(err, "cannot create a process for the job");
    } else if (plan.failed_step != STEP_NONE) {
        (void)waitpid(pid, NULL, 0);
        *hold_code = explain(&plan, err);
    }
    VEC_RELEASE(&plan.argv);
    VEC_RELEASE(&plan.envp);
    return pid < 0 || plan.failed_step != STEP_NONE ? 0 : pid;
}

bool launch_check_program(const struct job_order *job, const char *sandbox, struct error *err)
{
    AUTO_FREE char *program = path_join(*job->directory ? job->directory : sandbox, job->executable);
    char head[LONGEST_SHEBANG] = "", *interpreter = NULL;
    (void)read_shebang(program, head, &interpreter);
    struct stat file;
    errno = EACCES; /* what executing anything but a regular file gives */
    if (stat(program, &file) == 0 && S_ISREG(file.st_mode) && is_executable(program) &&
        (!interpreter || *interpreter != '/' || is_executable(interpreter)))
        return true;
    explain_exec(program, errno, err);
    return false;
}

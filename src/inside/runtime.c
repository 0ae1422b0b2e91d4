#include "inside/runtime.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/words.h"
#include "inside/child.h"
#include "inside/launcher.h"
#include "keeper_protocol/orders.h"
#include "line/line.h"
#include "transfer/layout.h"

/* Each word with a NUL, after a letter that says whose it is. */
static const char command_format[] = "--format={{range .Config.Entrypoint}}{{printf \"e%s\\x00\" .}}{{end}}"
                                     "{{range .Config.Cmd}}{{printf \"c%s\\x00\" .}}{{end}}";

enum {
    OUTPUT_MAX_BYTES = 1 << 20,
    COMPLAINT_BYTES = 600,
    SHARES_A_CORE = 100
};

#define ADD(words, ...) VEC_PUSH(words, xasprintf(__VA_ARGS__))

static void add_all(struct strings *words, const char *const *more)
{
    for (; *more; more++)
        strings_add(words, *more);
}
#define ADD_ALL(words, ...) add_all(words, (const char *const[]){__VA_ARGS__, NULL})

/* The keeper's comes after any that the job has set. */
static const char *account_home(void)
{
    const char *home = getenv("HOME");
    for (char **variable = environ; *variable; variable++)
        home = text_after(*variable, ACCOUNT_HOME_VARIABLE "=") ?: home;
    return home && *home ? home : "/";
}

static void list_environment(struct runtime *runtime)
{
    const struct container_plan *plan = runtime->plan;
    struct strings *list = &runtime->environment;
    AUTO_FREE char *program = xstrdup(plan_get(plan, PLAN_RUNTIME));
    ADD(list, "PATH=%s:" USUAL_PATH, dirname(program));
    ADD(list, "HOME=%s", account_home());
    ADD(list, SCRATCH_VARIABLE "=%s", runtime->sandbox);
    static const char *const scratch[] = {"TMPDIR", "APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"};
    for (size_t i = 0; i < COUNT_OF(scratch) && !plan_get(plan, PLAN_IS_DOCKER); i++)
        ADD(list, "%s=%s/" SANDBOX_TMP, scratch[i], runtime->sandbox);
    VEC_FOREACH (variable, &plan->items[PLAN_VARIABLE])
        strings_add(list, *variable);
    VEC_FOREACH (name, &plan->items[PLAN_PASSED])
        if (getenv(*name))
            ADD(list, "%s=%s", *name, getenv(*name));
    environment_merge_repeats(list);
    VEC_PUSH(list, NULL);
}

bool runtime_open(struct runtime *runtime, const struct container_plan *plan, const char *sandbox,
                  struct error *err)
{
    *runtime = (struct runtime){.plan = plan, .sandbox = sandbox, .output = -1};
    list_environment(runtime);
    AUTO_FREE char *launcher = path_beside_program("kuntur-launcher");
    runtime_mount(runtime, launcher, LAUNCHER, false);
    runtime_mount(runtime, launcher, LAUNCHER_DIRECTORY "/condor_chirp", false);
    return !plan_get(plan, PLAN_IS_DOCKER) || runtime_ask_version(runtime, err);
}

void runtime_release(struct runtime *runtime)
{
    strings_release(&runtime->environment);
    strings_release(&runtime->mounts);
    fd_release(&runtime->output);
    free(runtime->version);
}

static pid_t start(struct runtime *runtime, const struct strings *arguments, struct error *err)
{
    AUTO_STRINGS struct strings argv = {0};
    strings_add(&argv, plan_get(runtime->plan, PLAN_RUNTIME));
    if (runtime->is_podman)
        strings_add(&argv, "--log-level=fatal");
    VEC_FOREACH (argument, arguments)
        strings_add(&argv, *argument);
    VEC_PUSH(&argv, NULL);
    fd_release(&runtime->output);
    runtime->output = memfd_create("runtime", MFD_CLOEXEC);
    AUTO_FD int null = open(NULL_FILE, O_RDONLY | O_CLOEXEC);
    (void)fcntl(runtime->output, F_SETFL, O_APPEND);
    return child_start(&(struct child){.program = argv.items[0],
                                       .argv = argv.items,
                                       .environment = runtime->environment.items,
                                       .streams = {null, runtime->output, runtime->output}},
                       err);
}

static void read_output(const struct runtime *runtime, size_t last_bytes, struct buffer *out)
{
    off_t size = MAX(lseek(runtime->output, 0, SEEK_END), 0), wanted = MIN(size, (off_t)last_bytes);
    ssize_t got = pread(runtime->output, buffer_reserve(out, (size_t)wanted), (size_t)wanted, size - wanted);
    buffer_commit(out, (size_t)MAX(got, 0));
}

void runtime_explain(const struct runtime *runtime, int wait_status, struct error *err)
{
    AUTO_BUFFER struct buffer output = {0}, said = {0};
    read_output(runtime, COMPLAINT_BYTES, &output);
    text_add_harmless(&said, buffer_bytes(&output));
    error_fill(err, ERROR_SYSTEM, "%s exited with status %d: %s", plan_get(runtime->plan, PLAN_RUNTIME),
               exit_status_of(wait_status), said.size ? text_trim(said.data) : "it gave no reason");
}

bool runtime_await(const struct runtime *runtime, pid_t pid, struct error *err)
{
    int status = 0;
    if (pid && waitpid(pid, &status, 0) == pid && status)
        runtime_explain(runtime, status, err);
    return pid && !status;
}

bool runtime_run(struct runtime *runtime, const char *const *arguments, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};

    add_all(&words, arguments);
    return runtime_await(runtime, start(runtime, &words, err), err);
}

/* Podman may be installed under Docker's name, and then says so on a line before this one. */
bool runtime_ask_version(struct runtime *runtime, struct error *err)
{
    if (!runtime->version) {
        if (!runtime_run(runtime, (const char *[]){"--version", NULL}, err))
            return false;
        AUTO_BUFFER struct buffer said = {0};
        read_output(runtime, COMPLAINT_BYTES, &said);
        AUTO_STRINGS struct strings lines = {0};
        strings_split(&lines, buffer_text(&said), "\n");
        runtime->is_podman = strstr(buffer_text(&said), "podman");
        runtime->version = xstrdup(lines.count ? lines.items[lines.count - 1] : "unknown");
    }
    return true;
}

/* The option's value is a row of CSV. */
static void add_field(struct buffer *option, const char *name, const char *value)
{
    buffer_printf(option, ",\"%s=", name);
    for (; *value; value++)
        buffer_add(option, *value == '"' ? "\"\"" : value, *value == '"' ? 2 : 1);
    buffer_add_char(option, '"');
}

void runtime_mount(struct runtime *runtime, const char *source, const char *destination, bool is_writable)
{
    AUTO_BUFFER struct buffer option = {0};
    buffer_add_text(&option, is_writable ? "--mount=type=bind" : "--mount=type=bind,readonly");
    add_field(&option, "source", source);
    add_field(&option, "destination", destination);
    VEC_PUSH(&runtime->mounts, buffer_take(&option));
}

static bool inspect(struct runtime *runtime, struct error *err)
{
    const char *image = plan_get(runtime->plan, PLAN_IMAGE),
               *policy = plan_get(runtime->plan, PLAN_PULL) ?: "";
    const char *const inspection[] = {"image", "inspect", command_format, "--", image, NULL};
    if (!text_equal(policy, "always") && runtime_run(runtime, inspection, err))
        return true;
    return !text_equal(policy, "never") &&
           runtime_run(runtime, (const char *[]){"pull", "--quiet", "--", image, NULL}, err) &&
           runtime_run(runtime, inspection, err);
}

bool runtime_prepare_image(struct runtime *runtime, bool has_program, bool has_arguments,
                           struct strings *command, struct error *err)
{
    if (!plan_get(runtime->plan, PLAN_IS_DOCKER)) {
        if (!has_program)
            strings_add(command, "/.singularity.d/runscript");
        return true;
    }
    if (!inspect(runtime, err))
        return false;
    AUTO_BUFFER struct buffer said = {0};
    AUTO_STRINGS struct strings words = {0};
    read_output(runtime, OUTPUT_MAX_BYTES, &said);
    parcel_read_words(buffer_bytes(&said), &words);
    bool skips_entrypoint = has_program && plan_get(runtime->plan, PLAN_SKIPS_ENTRYPOINT);
    VEC_FOREACH (word, &words) {
        /* Any warning comes first, on lines of its own. */
        const char *text =
            word == words.items && **word != 'e' && **word != 'c' ? strrchr(*word, '\n') : NULL;
        text = text ? text + 1 : *word;
        if (*text == 'e' ? !skips_entrypoint : *text == 'c' && !has_program && !has_arguments)
            strings_add(command, text + 1);
    }
    return true;
}

static void list_apptainer(const struct runtime *runtime, struct strings *words)
{
    const struct container_plan *plan = runtime->plan;
    ADD_ALL(words, "--silent", "exec", "--contain", "--ipc", "--cleanenv", "--no-home", "--pwd=/");
    ADD(words, "--workdir=%s/" SANDBOX_TMP, runtime->sandbox);
    if (plan_get(plan, PLAN_OWN_PIDS))
        ADD_ALL(words, "--pid", "--no-init");
    if (plan_get(plan, PLAN_UNPACKS))
        strings_add(words, "--unsquash");
    if (plan_get(plan, PLAN_GPUS))
        strings_add(words, "--nv");
    VEC_FOREACH (bind, &plan->items[PLAN_BIND])
        ADD(words, "--bind=%s", *bind);
}

/* Podman's processes stay in the job's cgroup, and its root is the job's own account. Docker's belong to its
 * daemon, which must be told the limits. */
static void list_docker(const struct runtime *runtime, struct strings *words)
{
    const struct container_plan *plan = runtime->plan;
    ADD_ALL(words, "run", "--rm", "--pull=never", "--log-driver=none", "--label=" CONTAINER_LABEL,
            "--security-opt=no-new-privileges", "--security-opt=label=disable", "--entrypoint=" LAUNCHER);
    if (runtime->is_podman) {
        ADD_ALL(words, "--user=0:0", plan_get(plan, PLAN_NO_CGROUP) ? "--cgroups=disabled" : NULL);
    } else {
        ADD(words, "--user=%u:%u", getuid(), getgid());
        if (plan_get(plan, PLAN_MEMORY_KB))
            ADD(words, "--memory=%sk", plan_get(plan, PLAN_MEMORY_KB));
        ADD(words, "--cpu-shares=%lld", SHARES_A_CORE * strtoll(plan_get(plan, PLAN_CORES) ?: "1", NULL, 10));
    }
    if (plan_get(plan, PLAN_GPUS))
        strings_add(words, runtime->is_podman ? "--device=nvidia.com/gpu=all" : "--gpus=all");
    if (plan_get(plan, PLAN_NETWORK))
        ADD(words, "--network=%s", plan_get(plan, PLAN_NETWORK));
}

pid_t runtime_start(struct runtime *runtime, const char *image, const char *mode, const char *argument,
                    struct error *err)
{
    bool is_docker = plan_get(runtime->plan, PLAN_IS_DOCKER);
    AUTO_STRINGS struct strings words = {0};

    (is_docker ? list_docker : list_apptainer)(runtime, &words);
    VEC_FOREACH (mount, &runtime->mounts)
        strings_add(&words, *mount);
    VEC_FOREACH (option, &runtime->plan->items[PLAN_OPTION])
        strings_add(&words, *option);
    ADD_ALL(&words, "--", image);
    if (!is_docker)
        strings_add(&words, LAUNCHER);
    ADD_ALL(&words, mode, argument);
    return start(runtime, &words, err);
}

/* kuntur down: stops this host's pool, and returns when none of its processes is left. It works by signals,
 * so that it also ends a master that no longer answers, and what a killed one has left behind. */
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "net/channel.h"
#include "net/local.h"

enum {
    PATIENCE_MS = 10000,
    POLL_US = 2000,
    MAX_PROC_FILE_BYTES = 4 << 20,
    OPTION_FAST = OPTION_FIRST_OWN,
};

struct pids {
    pid_t *items;
    size_t count, capacity;
};

static bool read_proc(pid_t pid, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    struct error ignored;
    return file_read(path, MAX_PROC_FILE_BYTES, text, &ignored);
}

/* False for a zombie too: reaping it is up to its parent. */
static bool read_parent(pid_t pid, pid_t *parent)
{
    AUTO_BUFFER struct buffer stat = {0};
    const char *name_end = read_proc(pid, "stat", &stat) ? strrchr(buffer_text(&stat), ')') : NULL;
    if (!name_end || text_after(name_end, ") Z"))
        return false;
    *parent = (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
    return true;
}

static bool is_alive(pid_t pid)
{
    return read_parent(pid, &(pid_t){0});
}

/* Adds the processes that we may signal, and of which the test is true. */
static void find_processes(bool (*test)(pid_t pid, const void *context), const void *context,
                           struct pids *pids)
{
    AUTO_STRINGS struct strings names = {0};
    (void)directory_list("/proc", &names);
    int64_t pid;
    VEC_FOREACH (name, &names)
        if (text_to_int(*name, &pid) && kill((pid_t)pid, 0) == 0 && test((pid_t)pid, context))
            VEC_PUSH(pids, (pid_t)pid);
}

static bool was_started_by_master(pid_t pid, const void *run)
{
    AUTO_BUFFER struct buffer title = {0};
    if (!read_proc(pid, "cmdline", &title) || !text_after(buffer_text(&title), "kuntur-"))
        return false;
    AUTO_FREE char *program = xstrndup(title.data, strcspn(title.data, " "));
    AUTO_FREE char *expected = xasprintf(PROCESS_TITLE_FORMAT, program, (const char *)run);
    return text_equal(title.data, expected);
}

static bool is_child_of_any(pid_t pid, const void *context)
{
    const struct pids *parents = context;
    pid_t parent;
    if (read_parent(pid, &parent))
        VEC_FOREACH (each, parents)
            if (*each == parent)
                return true;
    return false;
}

/* A keeper inherits all that its job orphans, so this reaches every process of the job. Being stopped, the
 * keeper does not take the killing for the job's own end, and the job runs again after the next start. */
static void kill_jobs_of(const struct pids *strays)
{
    VEC_FOREACH (pid, strays)
        (void)kill(*pid, SIGSTOP);
    struct pids children = {0};
    for (int64_t deadline = clock_steady_ms() + PATIENCE_MS; strays->count && clock_steady_ms() < deadline;) {
        children.count = 0;
        find_processes(is_child_of_any, strays, &children);
        if (!children.count)
            break;
        VEC_FOREACH (pid, &children)
            (void)kill(*pid, SIGKILL);
        (void)usleep(POLL_US);
    }
    VEC_RELEASE(&children);
}

/* Returns whether all have gone in time. Those that have not stay in the list. */
static bool signal_and_wait(struct pids *pids, int number)
{
    VEC_FOREACH (pid, pids) {
        (void)kill(*pid, number);
        (void)kill(*pid, SIGCONT);
    }
    for (int64_t deadline = clock_steady_ms() + PATIENCE_MS; pids->count && clock_steady_ms() < deadline;) {
        if (is_alive(pids->items[pids->count - 1]))
            (void)usleep(POLL_US);
        else
            pids->count--;
    }
    return !pids->count;
}

/* The part of a master that stays root is the parent of the rest, and ends soon after it. 0 if there is none.
 */
static pid_t find_warden(pid_t master)
{
    pid_t parent = 0;
    AUTO_BUFFER struct buffer name = {0};
    bool is_found = read_parent(master, &parent) && read_proc(parent, "comm", &name) &&
                    text_after(buffer_text(&name), role_names(ROLE_MASTER)->program);
    return is_found ? parent : 0;
}

static bool stop_pool(const struct config *config, bool fast, struct error *err)
{
    struct pids pids = {0};
    pid_t master = local_lock_holder(config, ROLE_MASTER);
    AUTO_CHANNEL struct channel *unseen = master ? NULL : channel_open(config, NULL, ROLE_MASTER, err);
    if (unseen)
        return error_set(err, ERROR_DENIED, "only root and the pool's own account may stop this pool");
    pid_t warden = find_warden(master);
    if (master)
        VEC_PUSH(&pids, master);
    if (!fast && !signal_and_wait(&pids, SIGTERM))
        (void)fprintf(stderr, "Jobs are still running after %d seconds: killing them.\n", PATIENCE_MS / 1000);
    (void)(signal_and_wait(&pids, SIGQUIT) || signal_and_wait(&pids, SIGKILL));
    find_processes(was_started_by_master, config_string(config, KNOB_RUN), &pids);
    kill_jobs_of(&pids);
    bool was_running = master || pids.count;
    if (warden && is_alive(warden))
        VEC_PUSH(&pids, warden);
    bool is_down =
        signal_and_wait(&pids, SIGTERM) || signal_and_wait(&pids, SIGKILL) ||
        error_set(err, ERROR_SYSTEM, "process %d does not end, even when killed", pids.items[pids.count - 1]);
    VEC_RELEASE(&pids);
    if (is_down)
        (void)puts(was_running ? "The pool is down. Its queue is kept for the next 'kuntur up'."
                               : "No pool is running.");
    return is_down;
}

static bool apply(void *fast, const struct option_use *use, struct error *err)
{
    *(bool *)fast = true;
    return use->id == OPTION_FAST ||
           error_set(err, ERROR_INVALID,
                     "unexpected '%s': to stop another host, use 'condor_off -master HOST'", use->typed);
}

static int run(int argc, char **argv)
{
    static const struct option_row options[] = {
        {"fast", 1, OPTION_FAST, "", "kill running jobs at once, rather than asking them to stop"},
        {0},
    };
    static const struct option_parser parser = {"[OPTION]", {options}, apply};
    struct error err;
    bool fast = false;
    if (!options_parse(&parser, argc, argv, &fast, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    return config && stop_pool(config, fast, &err) ? 0 : command_fail(&err);
}

const struct command command_down = {
    .name = "down",
    .summary = "Stop the pool on this host",
    .run = run,
};

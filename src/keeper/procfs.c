/* procfs.c: reads /proc through small buffers, since a keeper's every page is multiplied by the slots. */
#include "keeper/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cgroup/files.h"
#include "keeper_protocol/orders.h"

/* Numbered as in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_CHILD_USER_TICKS = 16,
    STAT_CHILD_SYSTEM_TICKS = 17,
    STAT_IMAGE_BYTES = 23,
};

enum {
    READ_SIZE = 512
};

static void read_file(pid_t pid, const char *name, struct buffer *out)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t got = 0; fd >= 0 && (got = read(fd, buffer_reserve(out, READ_SIZE), READ_SIZE)) > 0;)
        buffer_commit(out, (size_t)got);
}

bool procfs_read(pid_t pid, struct process *process)
{
    AUTO_BUFFER struct buffer text = {0};
    read_file(pid, "stat", &text);
    /* The name before it may hold anything, parentheses included. */
    char *next = strrchr(buffer_text(&text), ')');
    if (!next || strlen(next) < strlen(") S"))
        return false;
    bool is_zombie = next[2] == 'Z';
    next += strlen(") S");
    int64_t fields[STAT_IMAGE_BYTES + 1] = {0};
    for (size_t i = STAT_PARENT; i < COUNT_OF(fields); i++)
        fields[i] = strtoll(next, &next, 10);

    int64_t tick_us = 1000000 / sysconf(_SC_CLK_TCK);
    *process = (struct process){
        .pid = pid,
        .session = (pid_t)fields[STAT_SESSION],
        .is_zombie = is_zombie,
        .user_cpu_us = (fields[STAT_USER_TICKS] + fields[STAT_CHILD_USER_TICKS]) * tick_us,
        .system_cpu_us = (fields[STAT_SYSTEM_TICKS] + fields[STAT_CHILD_SYSTEM_TICKS]) * tick_us,
        .image_kb = fields[STAT_IMAGE_BYTES] / 1024,
    };
    return true;
}

struct footprint procfs_footprint(pid_t pid)
{
    AUTO_BUFFER struct buffer status = {0};
    read_file(pid, "status", &status);
    const char *text = buffer_text(&status);
    return (struct footprint){MAX(figure_in(text, "RssAnon:"), 0), MAX(figure_in(text, "RssShmem:"), 0),
                              MAX(figure_in(text, "RssFile:"), 0)};
}

void procfs_apportion(pid_t pid, struct footprint *footprint)
{
    AUTO_BUFFER struct buffer rollup = {0};
    read_file(pid, "smaps_rollup", &rollup);
    const char *text = buffer_text(&rollup);
    int64_t all_kb = figure_in(text, "Pss:"), private_kb = figure_in(text, "Pss_Anon:");
    if (private_kb >= 0) {
        footprint->private_kb = private_kb;
        footprint->shared_kb = MAX(figure_in(text, "Pss_Shmem:"), 0);
    } else if (all_kb >= 0) { /* before Linux 5.3 */
        footprint->private_kb = MIN(footprint->private_kb, all_kb);
        footprint->shared_kb = MIN(footprint->shared_kb, all_kb - footprint->private_kb);
    } else { /* it hides from us, or has gone since */
        *footprint = procfs_footprint(pid);
    }
}

void procfs_mark_expendable(pid_t pid)
{
    AUTO_FREE char *directory = xasprintf("/proc/%d", pid);
    (void)kernel_file_write(directory, "oom_score_adj", "1000");
}

static void list_numbers(const char *path, struct pids *numbers)
{
    DIR *listing = opendir(path);
    if (!listing)
        return;
    int64_t number = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_to_int(entry->d_name, &number))
            VEC_PUSH(numbers, (pid_t)number);
    (void)closedir(listing);
}

/* Each thread has children of its own. */
void procfs_list_children(pid_t pid, struct pids *children)
{
    char path[40];
    struct pids threads = {0};
    (void)snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbers(path, &threads);

    AUTO_BUFFER struct buffer text = {0};
    VEC_FOREACH (thread, &threads) {
        (void)snprintf(path, sizeof path, "task/%d/children", *thread);
        read_file(pid, path, &text);
    }
    VEC_RELEASE(&threads);
    char *next = text.data;
    for (long child = 0; text.size && (child = strtol(next, &next, 10)) > 0;)
        VEC_PUSH(children, (pid_t)child);
}

void procfs_list_all(struct pids *all)
{
    list_numbers("/proc", all);
}

bool procfs_has_variable(pid_t pid, const char *variable)
{
    AUTO_BUFFER struct buffer text = {0};
    read_file(pid, "environ", &text);
    LIST_FOREACH_TEXT (each, buffer_bytes(&text))
        if (text_equal(each, variable))
            return true;
    return false;
}

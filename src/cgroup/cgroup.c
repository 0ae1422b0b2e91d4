/* cgroup.c: the files that every job needs are kept open, since opening one costs more than reading it. */
#include "cgroup/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "cgroup/files.h"

enum {
    LONGEST_FILE = 4096,
    /* The kernel charges in batches, so even an empty cgroup shows a little. */
    NEGLIGIBLE_BYTES = 4 << 20,
    REMOVAL_TRIES = 600,
    REMOVAL_PAUSE_US = 5000
};

enum reading {
    READ_CHARGED,
    READ_MEMORY,
    READ_OOM,
    READ_CPU,
    READING_COUNT
};

/* What the two versions call the same things. */
static const struct dialect {
    const char *readings[READING_COUNT];
    const char *private_figure, *shared_figure, *cpu_figure;
    int64_t cpu_units_per_us;
    const char *entrance, *memory_limit;
    const char *weight;
    int64_t weight_of_core, most_weight;
    const char *freezer, *frozen, *thawed;
} dialects[] = {
    [1] = {.readings = {"memory.usage_in_bytes", "memory.stat", "memory.oom_control", "cpuacct.usage"},
           .private_figure = "total_rss",
           .shared_figure = "total_shmem",
           .cpu_units_per_us = 1000,
           /* Unlike cgroup.procs, it spares a thread that moves itself a lock that takes milliseconds. */
           .entrance = "tasks",
           .memory_limit = "memory.limit_in_bytes",
           .weight = "cpu.shares",
           .weight_of_core = 1024,
           .most_weight = 262144,
           .freezer = "freezer.state",
           .frozen = "FROZEN",
           .thawed = "THAWED"},
    [2] = {.readings = {"memory.current", "memory.stat", "memory.events", "cpu.stat"},
           .private_figure = "anon",
           .shared_figure = "shmem",
           .cpu_figure = "usage_usec",
           .cpu_units_per_us = 1,
           .entrance = "cgroup.procs",
           .memory_limit = "memory.max",
           .weight = "cpu.weight",
           .weight_of_core = 40,
           .most_weight = 10000,
           .freezer = "cgroup.freeze",
           .frozen = "1",
           .thawed = "0"},
};

struct cgroup {
    const struct cgroup_place *place;
    const struct dialect *dialect;
    struct cgroup_limits limits;
    struct cgroup_entrance entrance;
    int readings[READING_COUNT];
    int oom_notice; /* version 1: readable once this cgroup, or one above, has hit its limit for good */
    bool was_disturbed;
};

static int open_in(const char *directory, const char *name, int flags)
{
    AUTO_FREE char *path = path_join(directory, name);
    return open(path, flags | O_CLOEXEC);
}

static int64_t read_figure(int fd, const char *name)
{
    char text[LONGEST_FILE];
    ssize_t got = pread(fd, text, sizeof text - 1, 0);
    text[MAX(got, 0)] = '\0';
    return figure_in(text, name);
}

static bool write_number(const char *directory, const char *name, int64_t number)
{
    AUTO_FREE char *text = xasprintf("%" PRId64, number);
    return kernel_file_write(directory, name, text);
}

static bool set_frozen(const struct cgroup_place *place, bool frozen)
{
    const struct dialect *dialect = &dialects[place->version];
    return kernel_file_write(place->paths[CGROUP_FREEZER], dialect->freezer,
                             frozen ? dialect->frozen : dialect->thawed);
}

/* Frozen processes can neither fork nor give up their numbers. In version 1 they die only when thawed. */
static void kill_all(const struct cgroup_place *place)
{
    if (place->version == 2 && kernel_file_write(place->paths[CGROUP_FREEZER], "cgroup.kill", "1"))
        return;
    (void)set_frozen(place, true);
    AUTO_STRINGS struct strings pids = {0};
    (void)cgroup_directory_list(place->paths[CGROUP_FREEZER], &pids);
    int64_t pid = 0;
    VEC_FOREACH (listed, &pids)
        if (text_to_int(*listed, &pid) && pid > 0) /* one in another namespace is listed as 0 */
            (void)kill((pid_t)pid, SIGKILL);
    (void)set_frozen(place, false);
}

bool cgroup_destroy(const struct cgroup_place *place)
{
    for (int i = 0; i < REMOVAL_TRIES; i++) {
        if (cgroup_place_remove(place))
            return true;
        kill_all(place);
        (void)usleep(REMOVAL_PAUSE_US);
    }
    return false;
}

/* A kernel may have no swap accounting, and a subtree no cpu controller. */
static bool apply_limits(const struct cgroup *cgroup)
{
    const struct dialect *dialect = cgroup->dialect;
    const char *memory = cgroup->place->paths[CGROUP_MEMORY];
    int64_t bytes = cgroup->limits.memory_kb * 1024;
    (void)write_number(cgroup->place->paths[CGROUP_CPU], dialect->weight,
                       MIN(MAX(cgroup->limits.cores, 1) * dialect->weight_of_core, dialect->most_weight));
    if (cgroup->place->version == 2)
        (void)write_number(memory, "memory.oom.group", 1);
    if (bytes && !write_number(memory, dialect->memory_limit, bytes))
        return false;
    if (bytes && !cgroup->limits.may_swap && cgroup->place->version == 1)
        (void)write_number(memory, "memory.memsw.limit_in_bytes", bytes);
    else if (bytes && !cgroup->limits.may_swap)
        (void)write_number(memory, "memory.swap.max", 0);
    return true;
}

static bool open_files(struct cgroup *cgroup)
{
    const struct cgroup_place *place = cgroup->place;
    struct cgroup_entrance *entrance = &cgroup->entrance;
    CGROUP_PLACE_FOREACH (i, place) {
        int fd = open_in(place->paths[i], cgroup->dialect->entrance, O_WRONLY);
        if (fd < 0)
            return false;
        entrance->files[entrance->file_count++] = fd;
    }
    for (size_t i = 0; i < READING_COUNT; i++) {
        cgroup->readings[i] = open_in(place->paths[i == READ_CPU ? CGROUP_CPUACCT : CGROUP_MEMORY],
                                      cgroup->dialect->readings[i], O_RDONLY);
        if (cgroup->readings[i] < 0)
            return false;
    }
    if (place->version == 2) {
        entrance->directory = open_in(place->paths[CGROUP_MEMORY], ".", O_RDONLY | O_DIRECTORY);
        return entrance->directory >= 0;
    }
    cgroup->oom_notice = eventfd(0, EFD_CLOEXEC);
    AUTO_FREE char *request = xasprintf("%d %d", cgroup->oom_notice, cgroup->readings[READ_OOM]);
    return cgroup->oom_notice >= 0 &&
           kernel_file_write(place->paths[CGROUP_MEMORY], "cgroup.event_control", request);
}

struct cgroup *cgroup_new(const struct cgroup_place *place, struct cgroup_limits limits, struct error *err)
{
    if (!cgroup_destroy(place)) {
        error_set(err, ERROR_SYSTEM, "cannot remove the old '%s'", place->paths[CGROUP_MEMORY]);
        return NULL;
    }
    struct cgroup *cgroup = NEW(struct cgroup);
    *cgroup = (struct cgroup){.place = place,
                              .dialect = &dialects[place->version],
                              .limits = limits,
                              .entrance.directory = -1,
                              .readings = {-1, -1, -1, -1},
                              .oom_notice = -1};
    if (cgroup_place_make(place, err) &&
        ((apply_limits(cgroup) && open_files(cgroup)) ||
         error_from_errno(err, "cannot set up '%s'", place->paths[CGROUP_MEMORY])))
        return cgroup;
    cgroup_free(cgroup);
    return NULL;
}

void cgroup_free(struct cgroup *cgroup)
{
    if (!cgroup)
        return;
    for (size_t i = 0; i < cgroup->entrance.file_count; i++)
        fd_release(&cgroup->entrance.files[i]);
    for (size_t i = 0; i < READING_COUNT; i++)
        fd_release(&cgroup->readings[i]);
    fd_release(&cgroup->entrance.directory);
    fd_release(&cgroup->oom_notice);
    (void)cgroup_destroy(cgroup->place);
    free(cgroup);
}

/* What a job left in /dev/shm stays charged to its cgroup. One that has been removed cannot be read. */
bool cgroup_is_like_new(const struct cgroup *cgroup, struct cgroup_limits limits)
{
    if (cgroup->was_disturbed || limits.memory_kb != cgroup->limits.memory_kb ||
        limits.cores != cgroup->limits.cores || limits.may_swap != cgroup->limits.may_swap)
        return false;
    int64_t charged = read_figure(cgroup->readings[READ_CHARGED], NULL);
    return charged >= 0 && charged < NEGLIGIBLE_BYTES;
}

const struct cgroup_entrance *cgroup_entrance(const struct cgroup *cgroup)
{
    return &cgroup->entrance;
}

int64_t cgroup_cpu_us(const struct cgroup *cgroup)
{
    return read_figure(cgroup->readings[READ_CPU], cgroup->dialect->cpu_figure) /
           cgroup->dialect->cpu_units_per_us;
}

void cgroup_read_memory(const struct cgroup *cgroup, int64_t *private_kb, int64_t *shared_kb)
{
    *private_kb = read_figure(cgroup->readings[READ_MEMORY], cgroup->dialect->private_figure) / 1024;
    *shared_kb = read_figure(cgroup->readings[READ_MEMORY], cgroup->dialect->shared_figure) / 1024;
}

/* In version 1 neither sign is enough: cache alone fills a cgroup, and the notice may be from above. */
static bool has_hit_limit(const struct cgroup *cgroup)
{
    if (cgroup->place->version == 2)
        return read_figure(cgroup->readings[READ_OOM], "oom") > 0;
    AUTO_FD int peak = open_in(cgroup->place->paths[CGROUP_MEMORY], "memory.max_usage_in_bytes", O_RDONLY);
    return poll(&(struct pollfd){cgroup->oom_notice, POLLIN, 0}, 1, 0) > 0 &&
           read_figure(peak, NULL) > cgroup->limits.memory_kb * 1024 - NEGLIGIBLE_BYTES;
}

enum cgroup_oom cgroup_oom(const struct cgroup *cgroup)
{
    if (read_figure(cgroup->readings[READ_OOM], "oom_kill") <= 0)
        return CGROUP_NO_OOM;
    return cgroup->limits.memory_kb && has_hit_limit(cgroup) ? CGROUP_OOM_AT_LIMIT : CGROUP_OOM_OUTSIDE;
}

bool cgroup_set_frozen(struct cgroup *cgroup, bool frozen)
{
    cgroup->was_disturbed = true;
    return set_frozen(cgroup->place, frozen);
}

void cgroup_kill(struct cgroup *cgroup)
{
    cgroup->was_disturbed = true;
    kill_all(cgroup->place);
}

/* tracker.c: wait4 and the lists of children in /proc, with a cgroup where there is one. */
#include "keeper/tracker.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper/privilege.h"
#include "keeper/procfs.h"

enum {
    MOST_STOPPING_PASSES = 16,
    SECOND_LOOK_US = 10000
};

bool tracker_set_up(struct tracker *tracker, const struct setup_order *setup, struct error *err)
{
    const char *given = setup->uses_cgroups ? getenv(CGROUP_PLACE_VARIABLE) : NULL;
    AUTO_PLACE struct cgroup_place subtree = cgroup_place_parse(given ?: "");
    AUTO_FREE char *name = xasprintf("job_%" PRId64, setup->keeper_id);
    tracker->place = cgroup_place_child(&subtree, name);
    if (setup->succeeds) {
        AS_ROOT;
        (void)cgroup_destroy(&tracker->place);
    }
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_from_errno(err, "cannot become a subreaper");
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    if (access(path, R_OK) < 0)
        return error_from_errno(err, "cannot follow a job's processes without /proc and a kernel built with "
                                     "CONFIG_PROC_CHILDREN");
    return true;
}

void tracker_clear(struct tracker *tracker)
{
    AS_ROOT;
    cgroup_free(TAKE(tracker->cgroup));
    free(TAKE(tracker->cgroup_fault));
    tracker->cgroup_cpu_us = 0;
}

void tracker_release(struct tracker *tracker)
{
    tracker_clear(tracker);
    cgroup_place_release(&tracker->place);
}

/* Making and removing a cgroup costs as much as starting a job, so a run of short jobs shares one. */
const struct cgroup_entrance *tracker_prepare(struct tracker *tracker, const struct job_limits *limits)
{
    struct cgroup_limits wanted = {limits->memory_kb, limits->cores, limits->may_swap};
    if (tracker->place.version &&
        !(tracker->cgroup && tracker->may_reuse_cgroup && cgroup_is_like_new(tracker->cgroup, wanted))) {
        struct error err;
        tracker_clear(tracker);
        AS_ROOT;
        tracker->cgroup = cgroup_new(&tracker->place, wanted, &err);
        tracker->cgroup_fault = tracker->cgroup ? NULL : xstrdup(err.text);
    }
    tracker->may_reuse_cgroup = false;
    tracker->limits = *limits;
    return tracker->cgroup ? cgroup_entrance(tracker->cgroup) : NULL;
}

void tracker_begin(struct tracker *tracker, pid_t leader)
{
    tracker->leader = leader;
    tracker->leader_ended = tracker->was_sampled = false;
    tracker->reaped = (struct usage){0};
    tracker->file_kb = 0;
    tracker->earlier_cpu_us = tracker->cgroup_cpu_us;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

bool tracker_reap(struct tracker *tracker)
{
    for (;;) {
        int status = 0;
        struct rusage used;
        pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &used);
        if (pid <= 0)
            return pid == 0;
        tracker->reaped.user_cpu_us += microseconds(used.ru_utime);
        tracker->reaped.system_cpu_us += microseconds(used.ru_stime);
        /* The leader shared our memory until its exec, so its peak is never below ours. That does no harm
         * only because a keeper is smaller than any program that loads the C library. */
        tracker->reaped.resident_kb = MAX(tracker->reaped.resident_kb, used.ru_maxrss);
        if (pid == tracker->leader && !tracker->leader_ended) {
            tracker->leader_ended = true;
            tracker->wait_status = status;
        }
    }
}

/* Parents come before their children. Each gets the signal, unless that is 0, before those are listed. */
static void list_descendants(struct pids *found, int signal)
{
    found->count = 0;
    procfs_list_children(getpid(), found);
    for (size_t i = 0; i < found->count; i++) {
        if (signal)
            (void)kill(found->items[i], signal);
        procfs_list_children(found->items[i], found);
    }
}

/* A parent is read before its children, so one that is reaped meanwhile is never counted twice. */
static struct usage measure_living(const struct pids *living)
{
    struct usage sum = {0};
    VEC_FOREACH (pid, living) {
        struct process process;
        if (!procfs_read(*pid, &process))
            continue;
        sum.user_cpu_us += process.user_cpu_us;
        sum.system_cpu_us += process.system_cpu_us;
        sum.image_kb += process.image_kb;
    }
    return sum;
}

/* A sandbox on tmpfs is shared memory, to a cgroup always and to a process where it maps the files, so the
 * two are never added. */
static int64_t measure_memory(struct tracker *tracker, const struct pids *living, int64_t scratch_kb)
{
    struct footprint sum = {0};
    VEC_FOREACH (pid, living) {
        struct footprint one = procfs_footprint(*pid);
        tracker->file_kb = MAX(tracker->file_kb, one.file_kb);
        if (!tracker->cgroup && living->count > 1)
            procfs_apportion(*pid, &one);
        sum.private_kb += one.private_kb;
        sum.shared_kb += one.shared_kb;
    }
    if (tracker->cgroup)
        cgroup_read_memory(tracker->cgroup, &sum.private_kb, &sum.shared_kb);
    return sum.private_kb + MAX(sum.shared_kb, tracker->limits.scratch_is_memory ? scratch_kb : 0);
}

/* Only a cgroup knows the time of children that nobody waited for. The kernel's own peak of a process catches
 * what happens between samples, but includes mapped files. */
static enum memory_end account(struct tracker *tracker, const struct usage *living, struct usage *usage)
{
    usage->user_cpu_us = MAX(usage->user_cpu_us, tracker->reaped.user_cpu_us + living->user_cpu_us);
    usage->system_cpu_us = MAX(usage->system_cpu_us, tracker->reaped.system_cpu_us + living->system_cpu_us);
    usage->resident_kb =
        MAX(usage->resident_kb, MAX(tracker->reaped.resident_kb - tracker->file_kb, usage->memory_now_kb));
    enum cgroup_oom oom = CGROUP_NO_OOM;
    if (tracker->cgroup) {
        tracker->cgroup_cpu_us = cgroup_cpu_us(tracker->cgroup);
        usage->user_cpu_us =
            MAX(usage->user_cpu_us, tracker->cgroup_cpu_us - tracker->earlier_cpu_us - usage->system_cpu_us);
        oom = cgroup_oom(tracker->cgroup);
    }
    if (oom == CGROUP_OOM_AT_LIMIT)
        usage->resident_kb = MAX(usage->resident_kb, tracker->limits.memory_kb);
    usage->image_kb = MAX(usage->image_kb, MAX(usage->resident_kb, living->image_kb));
    return oom == CGROUP_NO_OOM         ? MEMORY_SUFFICED
           : oom == CGROUP_OOM_AT_LIMIT ? MEMORY_OVER_LIMIT
                                        : MEMORY_RAN_OUT;
}

static bool exceeds(int64_t kb, int64_t limit_kb)
{
    return limit_kb && kb > limit_kb;
}

/* Pages count twice if one of their sharers ends during the count, or is between vfork and exec. So a sharp
 * rise, or a breach of the limit, must be seen twice. */
enum memory_end tracker_sample(struct tracker *tracker, struct usage *usage)
{
    struct pids found = {0};
    list_descendants(&found, 0);
    struct usage living = measure_living(&found);
    int64_t kb = measure_memory(tracker, &found, usage->disk_now_kb);
    if (!tracker->cgroup && found.count > 1 &&
        (kb > usage->resident_kb + usage->resident_kb / 4 || exceeds(kb, tracker->limits.memory_kb))) {
        (void)usleep(SECOND_LOOK_US);
        list_descendants(&found, 0);
        int64_t again_kb = measure_memory(tracker, &found, usage->disk_now_kb);
        kb = MIN(kb, again_kb);
    }
    if (exceeds(kb, tracker->limits.memory_share_kb))
        VEC_FOREACH (pid, &found)
            procfs_mark_expendable(*pid);
    VEC_RELEASE(&found);
    tracker->was_sampled = true;
    usage->memory_now_kb = kb;
    enum memory_end end = account(tracker, &living, usage);
    return exceeds(kb, tracker->limits.memory_kb) ? MEMORY_OVER_LIMIT : end;
}

enum memory_end tracker_finish(struct tracker *tracker, struct usage *usage)
{
    usage->memory_now_kb = tracker->limits.scratch_is_memory ? usage->disk_now_kb : 0;
    enum memory_end end = account(tracker, &(struct usage){0}, usage);
    tracker->may_reuse_cgroup = !tracker->was_sampled && end == MEMORY_SUFFICED;
    return end;
}

void tracker_signal_leader(const struct tracker *tracker, int signal)
{
    if (!tracker->leader_ended)
        (void)kill(tracker->leader, signal);
}

/* A process that is being stopped may still finish a fork, so stopping goes on until no more are found. */
void tracker_set_frozen(struct tracker *tracker, bool frozen)
{
    if (tracker->cgroup) {
        AS_ROOT;
        if (cgroup_set_frozen(tracker->cgroup, frozen))
            return;
    }
    struct pids found = {0};
    list_descendants(&found, frozen ? SIGSTOP : 0);
    for (size_t before = 0, passes = 1; frozen && found.count != before && passes < MOST_STOPPING_PASSES;
         passes++) {
        before = found.count;
        list_descendants(&found, SIGSTOP);
    }
    /* Children first, so that no parent sees one of them stopped. */
    for (size_t i = found.count; !frozen && i-- > 0;)
        (void)kill(found.items[i], SIGCONT);
    VEC_RELEASE(&found);
}

/* Only our own children's numbers cannot be reused behind our back. Their children become ours in turn. */
void tracker_kill_all(struct tracker *tracker)
{
    AS_ROOT; /* a setuid program may have become another user */
    if (tracker->cgroup)
        cgroup_kill(tracker->cgroup);
    struct pids children = {0};
    procfs_list_children(getpid(), &children);
    VEC_FOREACH (child, &children) {
        pid_t group = getpgid(*child);
        if (group > 1 && group != getpgrp())
            (void)kill(-group, SIGKILL);
        (void)kill(*child, SIGKILL);
    }
    VEC_RELEASE(&children);
}

/* tracker.c: tracking without privileges, through wait4 and the lists of children in /proc. */
#include "keeper/tracker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper/procfs.h"

bool tracker_set_up(struct error *err)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_from_errno(err, "cannot become a subreaper");
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    if (access(path, R_OK) < 0)
        return error_from_errno(err, "cannot follow a job's processes without /proc and a kernel built with "
                                     "CONFIG_PROC_CHILDREN");
    return true;
}

void tracker_begin(struct tracker *tracker, pid_t leader)
{
    *tracker = (struct tracker){.leader = leader};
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

/* A parent is read before its children, so one that is reaped meanwhile is never counted twice. */
static void measure_living(struct usage *sum)
{
    struct pids found = {0};
    procfs_list_children(getpid(), &found);
    for (size_t i = 0; i < found.count; i++) {
        struct process process;
        if (!procfs_read(found.items[i], &process))
            continue;
        sum->user_cpu_us += process.user_cpu_us;
        sum->system_cpu_us += process.system_cpu_us;
        sum->resident_kb += process.resident_kb;
        sum->image_kb += process.image_kb;
        procfs_list_children(process.pid, &found);
    }
    VEC_RELEASE(&found);
}

void tracker_measure(const struct tracker *tracker, bool any_left, struct usage *usage)
{
    struct usage living = {0};
    if (any_left)
        measure_living(&living);
    usage->user_cpu_us = MAX(usage->user_cpu_us, tracker->reaped.user_cpu_us + living.user_cpu_us);
    usage->system_cpu_us = MAX(usage->system_cpu_us, tracker->reaped.system_cpu_us + living.system_cpu_us);
    usage->resident_kb = MAX(usage->resident_kb, MAX(tracker->reaped.resident_kb, living.resident_kb));
    usage->image_kb = MAX(usage->image_kb, MAX(usage->resident_kb, living.image_kb));
}

void tracker_signal_leader(const struct tracker *tracker, int signal)
{
    if (!tracker->leader_ended)
        (void)kill(tracker->leader, signal);
}

/* A process that is being stopped may still finish a fork, so stopping goes on until no more are found. */
void tracker_set_frozen(bool frozen)
{
    struct pids found = {0};
    size_t before = 0;
    do {
        before = found.count;
        found.count = 0;
        procfs_list_children(getpid(), &found);
        for (size_t i = 0; i < found.count; i++) {
            (void)kill(found.items[i], frozen ? SIGSTOP : SIGCONT);
            procfs_list_children(found.items[i], &found);
        }
    } while (frozen && found.count > before);
    VEC_RELEASE(&found);
}

/* Only our own children's numbers cannot be reused behind our back. Their children become ours in turn. */
void tracker_kill_all(void)
{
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

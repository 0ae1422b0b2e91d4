#include "web/usage.h"

#include <sys/queue.h>

#include "classad/eval.h"
#include "web/job_facts.h"

enum {
    MOST_POINTS = 240
};

struct point {
    int64_t time;
    float cpus, memory_mb, disk_mb;
};

struct usage {
    TAILQ_ENTRY(usage) link;
    uint64_t key;
    int64_t spacing; /* the least time between points, which grows whenever they are thinned */
    VEC(struct point) points;
};

struct usages {
    struct intmap by_job;
    TAILQ_HEAD(, usage) by_age;
};

struct usages *usages_new(void)
{
    struct usages *usages = NEW(struct usages);
    TAILQ_INIT(&usages->by_age);
    return usages;
}

static void forget_oldest(struct usages *usages)
{
    struct usage *usage = TAILQ_FIRST(&usages->by_age);
    TAILQ_REMOVE(&usages->by_age, usage, link);
    (void)intmap_remove(&usages->by_job, usage->key);
    VEC_RELEASE(&usage->points);
    free(usage);
}

void usages_free(struct usages *usages)
{
    while (!TAILQ_EMPTY(&usages->by_age))
        forget_oldest(usages);
    intmap_release(&usages->by_job);
    free(usages);
}

static struct point point_of(const struct classad *job, int64_t time)
{
    double seconds = (double)time - classad_get_real(job, ATTR("JobCurrentStartDate"), 0);
    double cpu =
        classad_get_real(job, ATTR("RemoteUserCpu"), 0) + classad_get_real(job, ATTR("RemoteSysCpu"), 0);
    return (struct point){time, (float)classad_get_real(job, ATTR("CpusUsage"), cpu / MAX(seconds, 1)),
                          (float)classad_get_real(job, ATTR("MemoryUsage"), 0),
                          (float)(classad_get_real(job, ATTR("DiskUsage"), 0) / 1024)};
}

static void thin_out(struct usage *usage)
{
    struct point *points = usage->points.items;
    usage->spacing = 2 * (points[MOST_POINTS - 1].time - points[0].time) / MOST_POINTS;
    usage->points.count = MOST_POINTS / 2;
    for (size_t i = 0; i < usage->points.count; i++)
        points[i] = points[2 * i];
}

void usages_note(struct usages *usages, const struct classad *job, int64_t now)
{
    uint64_t key = job_id_key(job_id_of(job));
    struct usage *usage = intmap_get(&usages->by_job, key);
    if (usage) {
        TAILQ_REMOVE(&usages->by_age, usage, link);
    } else {
        if (MAP_COUNT(&usages->by_job) == USAGE_MOST_JOBS)
            forget_oldest(usages);
        intmap_put(&usages->by_job, key, usage = NEW(struct usage));
        usage->key = key;
    }
    TAILQ_INSERT_TAIL(&usages->by_age, usage, link);
    if (usage->points.count == MOST_POINTS)
        thin_out(usage);
    if (!usage->points.count || now - usage->points.items[usage->points.count - 1].time > usage->spacing)
        VEC_PUSH(&usage->points, point_of(job, now));
}

static void list_point(struct point point, json_t *object)
{
    json_array_append_new(json_object_get(object, "times"), json_integer(point.time));
    json_array_append_new(json_object_get(object, "cpus"), json_of_number(point.cpus));
    json_array_append_new(json_object_get(object, "memory_mb"), json_of_number(point.memory_mb));
    json_array_append_new(json_object_get(object, "disk_mb"), json_of_number(point.disk_mb));
}

void usages_describe(const struct usages *usages, const struct classad *job, int64_t now, json_t *object)
{
    json_object_update_new(object, json_pack("{s[] s[] s[] s[]}", "times", "cpus", "memory_mb", "disk_mb"));
    int64_t start = classad_get_int(job, ATTR("JobCurrentStartDate"), 0);
    if (!start)
        return;
    int64_t end = job_is_on_machine(job) ? now : classad_get_int(job, ATTR("EnteredCurrentStatus"), now);
    const struct usage *usage = intmap_get(&usages->by_job, job_id_key(job_id_of(job)));
    struct point last = point_of(job, end);
    if (!usage && start < end)
        list_point((struct point){.time = start, .cpus = last.cpus}, object);
    for (size_t i = 0; usage && i < usage->points.count && usage->points.items[i].time < end; i++)
        list_point(usage->points.items[i], object);
    list_point(last, object);
}

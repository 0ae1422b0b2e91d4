#include "access/placing/classes.h"

#include "access/placing/demand.h"
#include "access/placing/failed_starts.h"
#include "access/placing/local_jobs.h"
#include "access/sweep.h"
#include "base/clock.h"
#include "classad/codec.h"
#include "classad/references.h"
#include "service/alarm.h"

enum {
    LINGER_MS = 30 * 1000,
    CLASSES_TRIED = 32
};

/* What matching and claiming read even if no expression does. */
#define ALWAYS_SIGNIFICANT                                                                            \
    "Requirements Rank RequestCpus RequestMemory RequestDisk RequestGPUs Owner User AccountingGroup " \
    "JobUniverse ConcurrencyLimits FailedStartMachines"

struct class_line {
    struct heap classes; /* by their first jobs */
};

struct classes {
    struct access *access;
    struct attr_set roots;
    uint64_t version; /* of the roots */
    struct intmap by_id, by_hash;
    uint64_t last_id;
    TAILQ_HEAD(, job_class) empty; /* oldest first */
    struct alarm *expiry;
    struct sweep *regrouping;
    struct buffer key;
};

static bool job_before(const void *a, const void *b)
{
    const struct job *left = a, *right = b;
    return left->priority != right->priority ? left->priority > right->priority
                                             : job_key(left) < job_key(right);
}

bool job_class_before(const void *a, const void *b)
{
    const struct job_class *left = a, *right = b;
    return job_before(heap_first(&left->idle), heap_first(&right->idle));
}

size_t job_class_count_ahead(const struct job *job, size_t most)
{
    const struct heap *idle = &job->class->idle;
    size_t count = 0;
    for (size_t i = 0; i < MIN(idle->entries.count, most); i++)
        count += job_before(idle->entries.items[i], job);
    return count;
}

static void class_free(struct job_class *class)
{
    buffer_release(&class->key);
    classad_unref(class->ad);
    heap_release(&class->idle);
    free(class);
}

static void forget_old_classes(void *context)
{
    struct classes *classes = context;
    int64_t now = clock_steady_ms();
    struct job_class *class = NULL;
    while ((class = TAILQ_FIRST(&classes->empty)) && now - class->empty_since >= LINGER_MS) {
        TAILQ_REMOVE(&classes->empty, class, empty_link);
        intmap_remove(&classes->by_id, class->id);
        intmap_remove(&classes->by_hash, class->hash);
        demand_class_forgotten(classes->access->demand, class);
        class_free(class);
    }
    if (class)
        alarm_within(classes->expiry, class->empty_since + LINGER_MS - now);
}

struct classes *classes_new(struct access *access)
{
    struct classes *classes = NEW(struct classes);
    classes->access = access;
    classes->version = 1;
    attr_set_add_list(&classes->roots, ALWAYS_SIGNIFICANT);
    TAILQ_INIT(&classes->empty);
    classes->expiry = alarm_new(access->service->loop, forget_old_classes, classes);
    return classes;
}

void classes_free(struct classes *classes)
{
    struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(&classes->by_id, &at));)
        class_free(class);
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(queue_submitters(classes->access->queue), &at, NULL));) {
        if (submitter->line)
            heap_release(&submitter->line->classes);
        free(TAKE(submitter->line));
    }
    intmap_release(&classes->by_id);
    intmap_release(&classes->by_hash);
    attr_set_release(&classes->roots);
    alarm_free(classes->expiry);
    sweep_free(classes->regrouping);
    buffer_release(&classes->key);
    free(classes);
}

static void find_significant(const struct classes *classes, const struct classad *ad,
                             struct attr_set *significant)
{
    AUTO_REFERENCES struct references found = {0};
    for (size_t i = 0; i < classes->roots.count; i++)
        references_of_attr(&found, classes->roots.items[i], ad);
    attr_id attr = 0;
    for (size_t at = 0; found.is_open && (attr = classad_next(ad, &at));)
        attr_set_add(&found.my, attr);
    if (found.is_open)
        attr_set_add(&found.my, ATTR("ProcId")); /* so that no job is taken to be like its cluster */
    attr_set_release(significant);
    *significant = found.my;
    found.my = (struct attr_set){0};
}

static void mark_empty(struct classes *classes, struct job_class *class)
{
    class->empty_since = clock_steady_ms();
    TAILQ_INSERT_TAIL(&classes->empty, class, empty_link);
    alarm_within(classes->expiry, LINGER_MS);
}

static struct job_class *class_new(struct classes *classes, const struct job *job,
                                   const struct attr_set *significant, uint64_t hash)
{
    struct job_class *class = NEW(struct job_class);
    class->id = ++classes->last_id;
    class->hash = hash;
    buffer_add(&class->key, classes->key.data, classes->key.size);
    class->submitter = job->submitter;
    class->ad = classad_new(NULL);
    for (size_t i = 0; i < significant->count; i++)
        classad_copy_attr(class->ad, significant->items[i], job->ad, significant->items[i]);
    class->avoided = classad_get_string(class->ad, ATTR("FailedStartMachines"), NULL);
    class->is_local = universe_is_local(classad_get_int(class->ad, ATTR("JobUniverse"), 0));
    class->idle = HEAP_OF(struct job, class_place, job_before);
    intmap_put(&classes->by_id, class->id, class);
    intmap_put(&classes->by_hash, hash, class);
    mark_empty(classes, class);
    if (!job->submitter->line) {
        job->submitter->line = NEW(struct class_line);
        job->submitter->line->classes = HEAP_OF(struct job_class, line_place, job_class_before);
    }
    return class;
}

static struct job_class *class_with(struct classes *classes, const struct job *job,
                                    const struct attr_set *significant)
{
    struct buffer *key = &classes->key;
    buffer_truncate(key, 0);
    pack_text(key, job->submitter->name);
    classad_encode_visible(job->ad, significant, key);
    for (uint64_t hash = hash_bytes(key->data, key->size, false);; hash++) {
        struct job_class *class = intmap_get(&classes->by_hash, hash);
        if (!class)
            return class_new(classes, job, significant, hash);
        if (class->key.size == key->size && memcmp(class->key.data, key->data, key->size) == 0)
            return class;
    }
}

enum likeness {
    LIKE_CLUSTER,
    DIFFERS_IN_LITERALS,
    DIFFERS_IN_EXPRESSIONS
};

static enum likeness likeness_of(const struct job *job)
{
    const struct attr_set *significant = &job->cluster->significant;
    enum likeness likeness = job->submitter == job->cluster->submitter ? LIKE_CLUSTER : DIFFERS_IN_LITERALS;
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(job->ad, &at));) {
        if (!attr_set_contains(significant, attr))
            continue;
        if (!classad_is_literal(job->ad, attr) || attr_key(attr) == attr_key(ATTR("ProcId")))
            return DIFFERS_IN_EXPRESSIONS;
        likeness = DIFFERS_IN_LITERALS;
    }
    return likeness;
}

static struct job_class *class_of(struct classes *classes, const struct job *job)
{
    struct cluster *cluster = job->cluster;
    if (cluster->significant_version != classes->version) {
        find_significant(classes, cluster->ad, &cluster->significant);
        cluster->significant_version = classes->version;
        cluster->class_id = 0;
    }
    enum likeness likeness = likeness_of(job);
    if (likeness == DIFFERS_IN_EXPRESSIONS) {
        AUTO_ATTR_SET struct attr_set significant = {0};
        find_significant(classes, job->ad, &significant);
        return class_with(classes, job, &significant);
    }
    struct job_class *class = likeness == LIKE_CLUSTER ? classes_find(classes, cluster->class_id) : NULL;
    if (!class)
        class = class_with(classes, job, &cluster->significant);
    if (likeness == LIKE_CLUSTER)
        cluster->class_id = class->id;
    return class;
}

static void announce(struct classes *classes, struct job_class *class)
{
    if (class->is_local) {
        local_jobs_class_changed(classes->access->local_jobs, class);
        return;
    }
    if (class->idle.entries.count)
        heap_update(&class->submitter->line->classes, class);
    demand_class_changed(classes->access->demand, class);
}

static void leave_class(struct classes *classes, struct job *job)
{
    struct job_class *class = TAKE(job->class);
    struct heap *line = &class->submitter->line->classes;
    if (class->idle.entries.count == 1) {
        heap_remove(line, class);
        heap_remove(&class->idle, job);
        heap_release(&class->idle);
        mark_empty(classes, class);
    } else {
        heap_remove(&class->idle, job);
    }
    announce(classes, class);
}

void classes_update_job(struct classes *classes, struct job *job)
{
    bool can_start = job->status == JOB_IDLE && !job->attempt && !job->publishing && !job->resting;
    struct job_class *class = can_start ? class_of(classes, job) : NULL;
    if (job->class && job->class != class)
        leave_class(classes, job);
    if (!class)
        return;
    int32_t priority = (int32_t)MAX(MIN(classad_get_int(job->ad, ATTR("JobPrio"), 0), INT32_MAX), INT32_MIN);
    if (job->class && job->priority == priority)
        return;
    if (!class->idle.entries.count)
        TAILQ_REMOVE(&classes->empty, class, empty_link);
    job->class = class;
    job->priority = priority;
    heap_update(&class->idle, job);
    announce(classes, class);
    if (class->avoided)
        failed_starts_watch(classes->access->failed_starts, class);
}

static enum sweep_step regroup_job(struct job *job, void *context)
{
    classes_update_job(context, job);
    return SWEEP_GO_ON;
}

static bool after_regrouping(bool finished, void *context)
{
    struct classes *classes = context;
    if (finished) {
        sweep_free(TAKE(classes->regrouping));
        demand_publish_soon(classes->access->demand);
    }
    return !finished;
}

void classes_add_significant(struct classes *classes, const char *names)
{
    static const struct sweep_visitor visitor = {.visit = regroup_job, .after_slice = after_regrouping};
    size_t before = classes->roots.count;
    attr_set_add_list(&classes->roots, names);
    if (classes->roots.count == before)
        return;
    classes->version++;
    sweep_free(classes->regrouping);
    classes->regrouping = sweep_start(classes->access, (struct selection){0}, &visitor, classes);
}

bool classes_are_regrouping(const struct classes *classes)
{
    return classes->regrouping;
}

struct job_class *classes_find(const struct classes *classes, uint64_t id)
{
    return intmap_get(&classes->by_id, id);
}

const struct intmap *classes_all(const struct classes *classes)
{
    return &classes->by_id;
}

struct job_class *classes_best(const struct submitter *submitter, struct job_class *known,
                               bool (*fits)(const struct job_class *class, void *context), void *context)
{
    struct job_class *best =
        known && known->submitter == submitter && heap_first(&known->idle) ? known : NULL;
    size_t count = submitter->line ? MIN(submitter->line->classes.entries.count, CLASSES_TRIED) : 0;
    for (size_t i = 0; i < count; i++) {
        struct job_class *class = submitter->line->classes.entries.items[i];
        if ((!best || job_class_before(class, best)) && fits(class, context))
            best = class;
    }
    return best;
}

#include "access/sweep.h"

#include "base/clock.h"
#include "service/alarm.h"

enum {
    SLICE_MS = 3,
    STEPS_BETWEEN_CLOCKS = 32
};

struct sweep {
    struct queue *queue;
    struct selection selection;
    const struct sweep_visitor *visitor;
    void *context;
    struct alarm *alarm;
    uint64_t next; /* the lowest key not yet visited */
    int64_t slice_began;
    size_t steps;
};

bool slice_is_over(int64_t began_ms, size_t steps_done)
{
    return steps_done % STEPS_BETWEEN_CLOCKS == 0 && clock_steady_ms() - began_ms >= SLICE_MS;
}

static uint64_t key_after_cluster(int32_t cluster)
{
    return ((uint64_t)cluster + 1) << 32;
}

void sweep_skip_cluster(struct sweep *sweep, const struct cluster *cluster)
{
    sweep->next = key_after_cluster(cluster->id);
}

/* Visits the cluster's jobs from "next" to the key "last". */
static enum sweep_step visit_run(struct sweep *sweep, const struct cluster *cluster, uint64_t last)
{
    uint64_t base = job_id_key((struct job_id){cluster->id, 0});
    sweep->next = MAX(sweep->next, base + cluster->first);
    while (sweep->next <= last && sweep->next - base < cluster->jobs.count) {
        struct job *job = cluster->jobs.items[sweep->next++ - base];
        if (job && job->latent && !sweep->visitor->includes_latent && job->departure == DEPARTURE_NONE) {
            sweep_skip_cluster(sweep, cluster); /* all that follow are latent too */
            break;
        }
        if (!job ||
            !(job->latent ? sweep->visitor->includes_latent : job->status || sweep->visitor->includes_new))
            continue;
        enum sweep_step step = sweep->visitor->visit(job, sweep->context);
        if (step != SWEEP_GO_ON)
            return step;
        if (slice_is_over(sweep->slice_began, ++sweep->steps))
            return SWEEP_YIELD;
    }
    if (sweep->next <= last)
        sweep->next = key_after_cluster(cluster->id);
    return SWEEP_GO_ON;
}

static enum sweep_step advance(struct sweep *sweep)
{
    const struct selection *selection = &sweep->selection;
    const struct cluster *cluster = queue_cluster_from(sweep->queue, (int64_t)(sweep->next >> 32));
    if (!cluster)
        return SWEEP_END;
    if (selection_is_everything(selection) || strings_contain(&selection->owners, cluster->owner->name))
        return visit_run(sweep, cluster, UINT64_MAX);

    uint64_t end = key_after_cluster(cluster->id);
    sweep->next = MAX(sweep->next, job_id_key((struct job_id){cluster->id, 0}));
    const struct job_range *range = selection_range_from(selection, sweep->next);
    if (range && range->first < end) {
        sweep->next = MAX(sweep->next, range->first);
        return visit_run(sweep, cluster, range->last);
    }
    if (!range && !selection->owners.count)
        return SWEEP_END;
    sweep->next = selection->owners.count ? end : range->first;
    return SWEEP_GO_ON;
}

static void run_slice(void *context)
{
    struct sweep *sweep = context;
    sweep->slice_began = clock_steady_ms();
    enum sweep_step step = SWEEP_GO_ON;
    do
        step = advance(sweep);
    while (step == SWEEP_GO_ON && !slice_is_over(sweep->slice_began, ++sweep->steps));
    if (sweep->visitor->after_slice(step == SWEEP_END, sweep->context))
        sweep_resume(sweep);
}

struct sweep *sweep_start(struct access *access, struct selection selection,
                          const struct sweep_visitor *visitor, void *context)
{
    struct sweep *sweep = NEW(struct sweep);
    *sweep = (struct sweep){
        .queue = access->queue, .selection = selection, .visitor = visitor, .context = context};
    sweep->alarm = alarm_new(access->service->loop, run_slice, sweep);
    alarm_soon(sweep->alarm);
    return sweep;
}

const struct selection *sweep_selection(const struct sweep *sweep)
{
    return &sweep->selection;
}

void sweep_resume(struct sweep *sweep)
{
    alarm_within(sweep->alarm, 0);
}

void sweep_free(struct sweep *sweep)
{
    if (!sweep)
        return;
    alarm_free(sweep->alarm);
    selection_release(&sweep->selection);
    free(sweep);
}

/* A sweep visits exactly the selected jobs, in order, while others leave the queue between its slices. */
#include "unit/unit.h"

#include <event2/event.h>

#include "access/sweep.h"

enum {
    CLUSTERS = 12,
    PROCS = 5
};

struct trial {
    struct queue *queue;
    struct selection selection;
    uint64_t next; /* every selected job below this has been seen */
    unsigned seed;
    bool finished;
};

static void assert_none_skipped(const struct trial *trial, uint64_t up_to)
{
    for (int32_t i = 0; i < CLUSTERS * PROCS; i++) {
        uint64_t key = job_id_key((struct job_id){1 + i / PROCS, i % PROCS});
        const struct job *job = key >= trial->next && key < up_to ? queue_find(trial->queue, key) : NULL;
        assert_false(job && selection_has(&trial->selection, key, job->cluster->owner->name));
    }
}

static enum sweep_step visit(struct job *job, void *context)
{
    struct trial *trial = context;
    assert_true(job_key(job) >= trial->next);
    assert_true(selection_has(&trial->selection, job_key(job), job->cluster->owner->name));
    assert_none_skipped(trial, job_key(job));
    trial->next = job_key(job) + 1;
    return rand_r(&trial->seed) % 2 ? SWEEP_YIELD : SWEEP_GO_ON;
}

static struct job_id random_id(unsigned *seed)
{
    int32_t cluster = 1 + rand_r(seed) % CLUSTERS;
    return (struct job_id){cluster, rand_r(seed) % PROCS};
}

static bool after_slice(bool finished, void *context)
{
    struct trial *trial = context;
    for (int i = 0; i < 6; i++) {
        struct job *job = queue_find(trial->queue, job_id_key(random_id(&trial->seed)));
        if (job)
            queue_remove_job(trial->queue, job);
    }
    trial->finished = finished;
    return !finished;
}

static struct queue *random_queue(unsigned *seed)
{
    struct queue *queue = queue_new();
    for (int32_t i = 0; i < CLUSTERS; i++) {
        int32_t id = 1 + i * 5 % CLUSTERS; /* submissions commit in any order */
        struct cluster *cluster =
            cluster_new(id, queue_owner(queue, rand_r(seed) % 2 ? "ana" : "bruno"), classad_new(NULL));
        for (int32_t proc = rand_r(seed) % PROCS; proc < PROCS; proc += 1 + rand_r(seed) % 2)
            queue_count_job(queue, cluster_add_job(cluster, proc, NULL), JOB_IDLE,
                            queue_submitter(queue, "anyone"));
        queue_add_cluster(queue, cluster);
    }
    return queue;
}

static void sweeps_miss_nothing(void **state)
{
    (void)state;
    static const struct sweep_visitor visitor = {.visit = visit, .after_slice = after_slice};
    struct service service = {.loop = event_base_new()};
    for (unsigned round = 0; round < 500; round++) {
        struct trial trial = {.seed = round};
        struct access access = {.service = &service, .queue = trial.queue = random_queue(&trial.seed)};
        AUTO_BUFFER struct buffer targets = {0};
        buffer_add_text(&targets, round % 3 ? "" : "ana@example.org ");
        for (int count = rand_r(&trial.seed) % 6; count > 0; count--) {
            struct job_id id = random_id(&trial.seed);
            buffer_printf(&targets, count % 2 ? JOB_ID_FORMAT " " : "%d ", JOB_ID_ARGS(id));
        }
        trial.selection = selection_parse(buffer_text(&targets));
        struct sweep *sweep = sweep_start(&access, selection_parse(buffer_text(&targets)), &visitor, &trial);
        event_base_dispatch(service.loop);
        assert_true(trial.finished);
        assert_none_skipped(&trial, UINT64_MAX);
        sweep_free(sweep);
        selection_release(&trial.selection);
        queue_free(trial.queue);
    }
    event_base_free(service.loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sweeps_miss_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The pool of threads. */
#include "service/workers.h"

#include <event2/event.h>
#include <pthread.h>

#include "unit/unit.h"

enum {
    TASKS = 20
};

struct meeting {
    struct task task;
    pthread_barrier_t *barrier;
    bool has_run, is_done;
};

static void meet(struct task *task)
{
    struct meeting *meeting = (struct meeting *)task;
    (void)pthread_barrier_wait(meeting->barrier);
    meeting->has_run = true;
}

static void note_done(struct task *task)
{
    ((struct meeting *)task)->is_done = true;
}

/* None of the tasks can end before all have begun. */
static void hold_meeting(bool awaits_the_end)
{
    struct event_base *loop = event_base_new();
    struct workers *workers = workers_new(loop);
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, TASKS), 0);
    struct meeting meetings[TASKS];
    for (size_t i = 0; i < TASKS; i++) {
        meetings[i] = (struct meeting){{.run = meet, .done = note_done}, .barrier = &barrier};
        workers_start(workers, &meetings[i].task);
    }
    while (awaits_the_end && workers_are_busy(workers))
        assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0);
    workers_free(workers);
    for (size_t i = 0; i < TASKS; i++)
        assert_true(meetings[i].has_run && meetings[i].is_done == awaits_the_end);
    (void)pthread_barrier_destroy(&barrier);
    event_base_free(loop);
}

static void no_task_waits_for_another(void **state)
{
    (void)state;
    hold_meeting(true);
}

static void freeing_waits_for_the_tasks_and_reports_none(void **state)
{
    (void)state;
    hold_meeting(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_task_waits_for_another),
        cmocka_unit_test(freeing_waits_for_the_tasks_and_reports_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit/unit.h"

#include <event2/event.h>

#include "base/memory.h"
#include "net/pacer.h"

static char done[8];

/* Takes more than a turn has. */
static void work_long(void *letter)
{
    done[strlen(done)] = *(const char *)letter;
    (void)nanosleep(&(struct timespec){.tv_nsec = 10L * 1000 * 1000}, NULL);
}

static void work_beyond_a_turn_waits_in_order(void **state)
{
    (void)state;
    struct event_base *loop = event_base_new();
    struct pacer *pacer = pacer_new(loop);
    char letters[] = "abcd";
    struct paced works[4];
    for (size_t i = 0; i < COUNT_OF(works); i++) {
        works[i] = (struct paced){.work = work_long, .context = &letters[i]};
        pacer_run(pacer, &works[i]);
    }
    pacer_run(pacer, &works[1]);
    pacer_withdraw(pacer, &works[2]);
    assert_string_equal(done, "a");
    assert_int_equal(event_base_loop(loop, EVLOOP_ONCE), 0);
    assert_string_equal(done, "ab");
    assert_int_equal(event_base_dispatch(loop), 1);
    assert_string_equal(done, "abd");
    assert_false(pacer_is_busy(pacer));
    pacer_free(pacer);
    event_base_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_beyond_a_turn_waits_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

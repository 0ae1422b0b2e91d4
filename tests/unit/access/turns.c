#include "access/users/turns.h"

#include "base/buffer.h"
#include "unit/unit.h"

/* Each grant adds the user's letter and the ask to the story. */
struct user {
    char letter;
    struct buffer *story;
};

static void grant(void *context, uint64_t ask, uint64_t detail)
{
    (void)detail;
    const struct user *user = context;
    buffer_printf(user->story, "%c%d ", user->letter, (int)ask);
}

static void a_newcomer_goes_before_a_long_line(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer story = {0};
    struct user a = {'a', &story}, b = {'b', &story};
    struct turns *turns = turns_new(grant);
    turns_set_limit(turns, 1);
    for (uint64_t ask = 1; ask <= 100; ask++)
        turns_ask(turns, &a, ask, 0);
    turns_ask(turns, &b, 1, 0);
    turns_ask(turns, &b, 2, 0);
    assert_string_equal(story.data, "a1 ");
    turns_end(turns, &a, 1);
    turns_end(turns, &b, 1);
    turns_end(turns, &a, 2);
    turns_end(turns, &b, 2);
    assert_string_equal(story.data, "a1 b1 a2 b2 a3 ");
    turns_free(turns);
}

static void users_come_to_hold_equal_numbers(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer story = {0};
    struct user a = {'a', &story}, b = {'b', &story};
    struct turns *turns = turns_new(grant);
    turns_set_limit(turns, 4);
    for (uint64_t ask = 1; ask <= 18; ask++)
        turns_ask(turns, ask <= 9 ? &a : &b, (ask - 1) % 9 + 1, 0);
    for (uint64_t ask = 1; ask <= 4; ask++)
        turns_end(turns, &a, ask);
    assert_string_equal(story.data, "a1 a2 a3 a4 b1 b2 a5 a6 ");
    turns_free(turns);
}

static void no_turn_is_lost_with_its_holder(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer story = {0};
    struct user a = {'a', &story}, b = {'b', &story};
    struct turns *turns = turns_new(grant);
    turns_set_limit(turns, 1);
    turns_ask(turns, &a, 1, 0);
    turns_ask(turns, &a, 2, 0);
    for (uint64_t ask = 1; ask <= 4; ask++)
        turns_ask(turns, &b, ask, 0);
    turns_end(turns, &b, 1);
    turns_end(turns, &b, 77);
    turns_end_all(turns, &a);
    assert_string_equal(story.data, "a1 b2 ");
    turns_set_limit(turns, 0);
    assert_string_equal(story.data, "a1 b2 b3 b4 ");
    turns_free(turns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newcomer_goes_before_a_long_line),
        cmocka_unit_test(users_come_to_hold_equal_numbers),
        cmocka_unit_test(no_turn_is_lost_with_its_holder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit/unit.h"

#include "classad/codec.h"
#include "protocol/claim_traffic.h"

struct ends {
    struct classad *sender, *receiver;
};

static struct classad *slot_of(int64_t shared, int64_t number)
{
    struct classad *slot = classad_new(NULL);
    for (int i = 0; i < 20; i++) {
        AUTO_FREE char *name = xasprintf("Shared%d", i);
        classad_set_int(slot, attr_of(name), shared);
    }
    classad_set_int(slot, ATTR("DSlotId"), number);
    return slot;
}

/* Returns how many definitions had to travel. */
static size_t carry(struct ends *ends, const struct classad *slot)
{
    AUTO_AD struct classad *sent = slot_abridge(slot, &ends->sender);
    AUTO_BUFFER struct buffer wire = {0};
    classad_encode(sent, &wire);
    struct unpacker in = unpacker_of(buffer_bytes(&wire));
    struct error err;
    AUTO_AD struct classad *arrived = classad_decode(&in, NULL, &err);
    assert_true(slot_restore(arrived, classad_parent(sent), &ends->receiver, &err));
    AUTO_AD struct classad *lost = classad_difference(slot, arrived);
    assert_int_equal(classad_own_count(lost), 0);
    return classad_own_count(arrived);
}

static void like_slots_travel_as_differences_and_others_whole(void **state)
{
    (void)state;
    struct ends ends = {0};
    AUTO_AD struct classad *first = slot_of(1, 1), *like = slot_of(1, 2), *unlike = slot_of(2, 3);
    classad_delete(like, ATTR("Shared7"));
    assert_int_equal(carry(&ends, first), 21);
    assert_int_equal(carry(&ends, like), 2);
    assert_int_equal(carry(&ends, unlike), 21);
    assert_int_equal(carry(&ends, unlike), 0);
    classad_unref(ends.sender);
    classad_unref(ends.receiver);
}

static void a_difference_from_nothing_is_refused(void **state)
{
    (void)state;
    AUTO_AD struct classad *slot = slot_of(1, 1), *base = NULL;
    struct error err;
    assert_false(slot_restore(slot, true, &base, &err));
    assert_int_equal(err.kind, ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_slots_travel_as_differences_and_others_whole),
        cmocka_unit_test(a_difference_from_nothing_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

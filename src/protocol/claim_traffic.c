#include "protocol/claim_traffic.h"

static void rebase(struct classad **base, struct classad *whole)
{
    classad_unref(*base);
    *base = classad_ref(whole);
}

struct classad *slot_abridge(const struct classad *slot, struct classad **base)
{
    AUTO_AD struct classad *difference = *base ? classad_difference(slot, *base) : NULL;
    if (difference && classad_own_count(difference) < classad_own_count(*base) / 3)
        return TAKE(difference);
    struct classad *whole = classad_flat_copy(slot);
    rebase(base, whole);
    return whole;
}

bool slot_restore(struct classad *slot, bool is_difference, struct classad **base, struct error *err)
{
    if (!is_difference)
        rebase(base, slot);
    else if (*base)
        classad_set_parent(slot, *base);
    else
        return error_set(err, ERROR_INVALID, "the first slot on a connection must be sent whole");
    return true;
}

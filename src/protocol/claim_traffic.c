#include "protocol/claim_traffic.h"

enum {
    FIRST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 1000
};

int64_t redial_pause_ms(int64_t last_ms)
{
    return MIN(MAX(2 * last_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
}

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

void cluster_note_carried(const struct msg_run_job *order, struct classad **carried)
{
    if (!order->same_cluster && !order->shares_cluster)
        rebase(carried, order->cluster);
}

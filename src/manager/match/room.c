#include "manager/match/room.h"

#include "manager/match/search.h"
#include "net/peer.h"

struct classad *room_when_empty(const struct slot *slot)
{
    struct classad *ad = classad_new(slot->ad);
    VEC_FOREACH (resource, &slot->resources)
        if (slot->is_partitionable)
            classad_copy_attr(ad, resource->amount, slot->ad, resource->total);
    return ad;
}

bool room_suits_when_empty(const struct slot *slot, const struct classad *job)
{
    AUTO_AD struct classad *empty = room_when_empty(slot);
    return job_is_served(job, slot->machine->serves) &&
           eval_match(slot->machine->matchmaker->evaluator, job, empty);
}

struct classad *room_without(struct slot *slot, struct claim *const *claims, size_t count)
{
    struct classad *view = classad_new(slot->view);
    VEC_FOREACH (resource, &slot->resources) {
        int64_t amount = amount_in(slot->view, resource->amount);
        for (size_t i = 0; i < count; i++)
            amount += claim_amount(claims[i], (size_t)(resource - slot->resources.items));
        classad_set_int(view, resource->amount, amount);
    }
    slot->machine->matchmaker->budget -= (int64_t)count;
    return view;
}

double room_gathered(const struct slot *slot, const int64_t *needs, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        if (needs[i])
            sum += MIN((double)amount_in(slot->view, slot->resources.items[i].amount) / (double)needs[i], 1);
    return sum;
}

bool room_is_coming(struct job_class *class, struct slot *slot, enum recall_cause cause)
{
    AUTO_CLAIMS struct claims leaving = {0};
    CLAIMS_FOREACH (claim, slot)
        if (cause == RECALL_AFTER_JOB ? claim->is_recalled : claim_is_evicted(claim))
            VEC_PUSH(&leaving, claim);
    AUTO_AD struct classad *view = room_without(slot, leaving.items, leaving.count);
    return search_fits(class, slot, view) && leaving.count;
}

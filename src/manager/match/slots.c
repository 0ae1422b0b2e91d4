#include "manager/match/slots.h"

#include "base/text.h"
#include "manager/match/machines.h"
#include "manager/match/ranking.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/weights.h"

enum {
    REFRESH_COST = 16
};

struct slot *slot_new(struct machine *machine, const char *name)
{
    struct matchmaker *matchmaker = machine->matchmaker;
    struct slot *slot = NEW(struct slot);
    slot->id = ++matchmaker->last_id;
    slot->name = xstrdup(name);
    slot->machine = machine;
    slot->view = classad_new(NULL);
    TAILQ_INIT(&slot->reservations);
    slot->index = matchmaker->all_slots.count;
    VEC_PUSH(&matchmaker->all_slots, slot);
    intmap_put(&matchmaker->slots, slot->id, slot);
    strmap_put(&machine->slots, name, slot);
    return slot;
}

static void close_slot(struct slot *slot)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    if (!slot->changed)
        return;
    journal_remove(&matchmaker->changes, &slot->changed);
    journal_remove(&matchmaker->moves, &slot->moved);
    rankings_remove_slot(matchmaker, slot);
}

void slot_free(struct slot *slot)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    reservations_drop_slot(slot);
    weights_count_slot(slot, false);
    matchmaker->slots_that_rank -= slot->ranks_jobs;
    while (slot->claims.count)
        claim_free(slot->claims.items[slot->claims.count - 1]);
    VEC_RELEASE(&slot->claims);
    close_slot(slot);
    if (slot->is_stale)
        TAILQ_REMOVE(&matchmaker->stale_slots, slot, stale_link);
    matchmaker->all_slots.items[matchmaker->all_slots.count - 1]->index = slot->index;
    VEC_SWAP_REMOVE(&matchmaker->all_slots, slot->index);
    intmap_remove(&matchmaker->slots, slot->id);
    strmap_remove(&slot->machine->slots, slot->name);
    classad_unref(slot->ad);
    classad_unref(slot->view);
    VEC_RELEASE(&slot->resources);
    free(slot->name);
    free(slot);
}

void slot_mark_stale(struct slot *slot)
{
    if (!slot->is_stale)
        TAILQ_INSERT_TAIL(&slot->machine->matchmaker->stale_slots, slot, stale_link);
    slot->is_stale = true;
}

void slot_moved(struct slot *slot)
{
    struct journal *moves = &slot->machine->matchmaker->moves;
    if (!slot->changed)
        return;
    journal_remove(moves, &slot->moved);
    slot->moved = journal_add(moves, slot);
}

static void record_change(struct slot *slot, bool only_shrank)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    journal_remove(&matchmaker->changes, &slot->changed);
    slot->changed = journal_add(&matchmaker->changes, slot);
    slot_moved(slot);
    *(only_shrank ? &matchmaker->supply_shrank : &matchmaker->supply_grew) = true;
}

void slot_offer_again(struct slot *slot)
{
    if (slot->changed)
        record_change(slot, false);
    recall_note_event(slot->machine->matchmaker);
}

static bool could_take_a_job(const struct slot *slot)
{
    if (slot->is_partitionable)
        return amount_in(slot->view, ATTR("Cpus")) > 0;
    const char *state = classad_get_string(slot->ad, ATTR("State"), "");
    return !slot->unsettled_grants &&
           (text_equal_nocase(state, "Unclaimed") || text_equal_nocase(state, "Drained"));
}

static bool is_resource(const struct slot *slot, attr_id attr)
{
    VEC_FOREACH (resource, &slot->resources)
        if (attr_key(resource->amount) == attr_key(attr))
            return true;
    return false;
}

static void learn_resources(struct slot *slot)
{
    struct reach *reach = &slot->machine->matchmaker->reach;
    AUTO_ATTR_SET struct attr_set names = {0};
    attr_set_add(&names, ATTR("Cpus"));
    attr_set_add_list(&names, classad_get_string(slot->ad, ATTR("MachineResources"), ""));
    VEC_FOREACH (name, &names) {
        if (is_resource(slot, *name))
            continue;
        struct resource resource = {.amount = *name,
                                    .consumption = attr_printf("Consumption%s", attr_name(*name)),
                                    .total = attr_printf("TotalSlot%s", attr_name(*name))};
        if (!resource.consumption || !resource.total)
            continue;
        VEC_PUSH(&slot->resources, resource);
        reach_add_slot_attr(reach, resource.amount);
        reach_add_slot_attr(reach, resource.consumption);
        CLAIMS_FOREACH (claim, slot)
            claim_note_amounts(claim);
    }
}

static void take_off(struct classad *view, attr_id attr, int64_t amount)
{
    if (amount)
        classad_set_int(view, attr, MAX(amount_in(view, attr) - amount, 0));
}

static struct classad *make_view(const struct slot *slot)
{
    const struct reach *reach = &slot->machine->matchmaker->reach;
    struct classad *view = classad_new(NULL);
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(slot->ad, &at));)
        if (reach_has_slot_attr(reach, attr))
            classad_copy_attr(view, attr, slot->ad, attr);
    VEC_FOREACH (resource, &slot->resources)
        take_off(view, resource->amount, resource->promised);
    return view;
}

struct change {
    bool is_any;
    bool is_more_than_shrinking;
    bool may_reach_further;
};

static struct change compare_views(const struct slot *slot, const struct classad *view)
{
    AUTO_AD struct classad *difference = classad_difference(view, slot->view);
    struct change change = {0};
    attr_id attr;
    for (size_t at = 0; (attr = classad_next_own(difference, &at));) {
        change.is_any = true;
        if (!is_resource(slot, attr) || amount_in(view, attr) >= amount_in(slot->view, attr))
            change.is_more_than_shrinking = true;
        if (!classad_is_literal(view, attr) || attr_key(attr) == attr_key(ATTR("MachineResources")))
            change.may_reach_further = true;
    }
    return change;
}

/* If a reach grows here, the round marks every slot stale again, this one included. */
static void follow(struct slot *slot, bool is_needed)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    uint64_t version = matchmaker->reach.slot_version + matchmaker->rank_reach.slot_version;
    if (!is_needed && slot->followed == version)
        return;
    slot->followed = version;
    if (slot->is_partitionable)
        learn_resources(slot);
    reach_follow_slot(&matchmaker->reach, slot->ad);
    reach_follow_slot(&matchmaker->rank_reach, slot->ad);
    matchmaker->budget -= REFRESH_COST;
}

void slot_refresh(struct slot *slot)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    TAILQ_REMOVE(&matchmaker->stale_slots, slot, stale_link);
    slot->is_stale = false;
    matchmaker->budget -= REFRESH_COST;

    struct classad *view = make_view(slot);
    struct change change = compare_views(slot, view);
    classad_unref(slot->view);
    slot->view = view;
    slot->is_partitionable = classad_get_bool(view, ATTR("PartitionableSlot"), false);
    matchmaker->slots_that_rank -= slot->ranks_jobs;
    slot->ranks_jobs = classad_has(view, ATTR("Rank")) && !classad_is_literal(view, ATTR("Rank"));
    matchmaker->slots_that_rank += slot->ranks_jobs;
    follow(slot, change.may_reach_further || (slot->is_partitionable && !slot->resources.count));
    weights_count_slot(slot, true);

    if (!could_take_a_job(slot))
        close_slot(slot);
    else if (change.is_any || !slot->changed)
        record_change(slot, slot->changed && !change.is_more_than_shrinking);
    if (change.is_any && slot->claims.count)
        recall_note_event(matchmaker);
}

void slot_promise(struct slot *slot, const int64_t *amounts, size_t count)
{
    slot->unsettled_grants++;
    for (size_t i = 0; i < count; i++) {
        slot->resources.items[i].promised += amounts[i];
        take_off(slot->view, slot->resources.items[i].amount, amounts[i]);
    }
    if (could_take_a_job(slot))
        record_change(slot, true);
    else
        close_slot(slot);
}

void slot_end_promise(struct slot *slot, const int64_t *amounts, size_t count)
{
    slot->unsettled_grants--;
    for (size_t i = 0; i < count; i++)
        slot->resources.items[i].promised -= amounts[i];
    slot_mark_stale(slot);
}

#include "manager/match/weights.h"

#include "manager/match/room.h"

double weight_of_ad(struct matchmaker *matchmaker, const struct classad *ad)
{
    const struct expr *forced = matchmaker->shares.rules.slot_weight;
    struct value value = forced ? eval_expr(matchmaker->evaluator, forced, ad, NULL)
                                : eval_attr(matchmaker->evaluator, ATTR("SlotWeight"), ad, NULL);
    double weight = value_to_real(value, NAN);
    return meter_amount(weight >= 0 ? weight : (double)amount_in(ad, ATTR("Cpus")));
}

/* Of a dynamic slot with these amounts; NULL stands for none of anything. */
static double weight_if_carved(const struct slot *slot, const int64_t *amounts)
{
    AUTO_AD struct classad *ad = classad_new(slot->ad);
    for (size_t i = 0; i < slot->resources.count; i++)
        classad_set_int(ad, slot->resources.items[i].amount, amounts ? amounts[i] : 0);
    return weight_of_ad(slot->machine->matchmaker, ad);
}

double weight_of_fit(const struct slot *slot)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    return slot->is_partitionable ? weight_if_carved(slot, matchmaker->amounts.items)
                                  : weight_of_ad(matchmaker, slot->ad);
}

static double capacity_of(const struct slot *slot)
{
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    const struct expr *counted = matchmaker->shares.rules.counted_slots;
    AUTO_AD struct classad *whole = room_when_empty(slot);
    if (counted && !value_to_bool(eval_expr(matchmaker->evaluator, counted, whole, NULL), false))
        return 0;
    double weight = weight_of_ad(matchmaker, whole);
    /* Where size does not count, each core may become a slot of that weight. */
    if (slot->is_partitionable && weight == weight_if_carved(slot, NULL))
        return meter_amount(weight * (double)amount_in(whole, ATTR("Cpus")));
    return weight;
}

void weights_count_slot(struct slot *slot, bool is_present)
{
    double capacity = is_present ? capacity_of(slot) : 0;
    slot->machine->matchmaker->capacity += capacity - slot->capacity;
    slot->capacity = capacity;
}

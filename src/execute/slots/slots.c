#include "execute/slots/slots.h"

#include <math.h>

#include "execute/advert.h"
#include "execute/cron/cron.h"
#include "execute/slots/slot_items.h"
#include "execute/slots/slot_plan.h"
#include "execute/slots/slot_rollup.h"
#include "execute/slots/slot_state.h"
#include "service/alarm.h"

static void publish_resources(struct slot *slot)
{
    const struct inventory *inventory = &slot->execute->inventory;
    items_publish_available(slot);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct resource *resource = &inventory->items[i];
        const struct portion *portion = &slot->free[i];
        classad_set_int(slot->ad, resource->amount, MAX(portion->amount, 0));
        if (i != RESOURCE_SWAP)
            classad_set_int(slot->ad, resource->total_in_slot,
                            slot->capacity ? slot->capacity[i] : portion->amount);
    }
}

static void count_slots(struct execute *execute, int64_t change)
{
    classad_set_int(execute->ad, ATTR("TotalSlots"),
                    classad_get_int(execute->ad, ATTR("TotalSlots"), 0) + change);
}

static struct slot *slot_new(struct execute *execute, enum slot_kind kind, char *name,
                             struct classad *parent_ad)
{
    static const char *const kind_names[] = {"Static", "Partitionable", "Dynamic"};
    struct slot *slot = NEW(struct slot);
    *slot = (struct slot){.execute = execute, .kind = kind, .name = name, .ad = classad_new(parent_ad)};
    classad_set_string(slot->ad, ATTR("Name"), name);
    classad_set_string(slot->ad, ATTR("SlotType"), kind_names[kind]);
    count_slots(execute, 1);
    return slot;
}

static void slot_free(struct slot *slot)
{
    advert_withdraw(slot);
    count_slots(slot->execute, -1);
    portions_free(&slot->execute->inventory, slot->free);
    portions_free(&slot->execute->inventory, slot->offline);
    VEC_RELEASE(&slot->children);
    classad_unref(slot->ad);
    classad_unref(slot->settings);
    attr_set_release(&slot->probed);
    free(slot->capacity);
    free(slot->name);
    free(slot);
}

static void apply_settings(struct slot *slot)
{
    struct execute *execute = slot->execute;
    classad_unref(slot->settings);
    slot->settings = slot_settings_new(execute->service->config, slot->key, slot->kind == SLOT_PARTITIONABLE,
                                       &execute->inventory, execute->ad);
    cron_apply(slot);
    CHILDREN_FOREACH (child, slot)
        cron_apply(child);
}

static void add_planned(struct execute *execute, struct planned_slot *planned)
{
    const struct config *config = execute->service->config;
    struct slot_key key = {(int)execute->slots.count + 1, planned->type};
    AUTO_FREE char *prefix_knob = xasprintf("SLOT_TYPE_%d_NAME_PREFIX", key.type);
    const char *prefix =
        config_lookup(config, prefix_knob) ?: config_string(config, KNOB_STARTD_RESOURCE_PREFIX);
    struct slot *slot = slot_new(execute, planned->is_partitionable ? SLOT_PARTITIONABLE : SLOT_STATIC,
                                 xasprintf("%s%d@%s", prefix, key.id, execute->service->name), NULL);
    slot->key = key;
    slot->free = TAKE(planned->portions);
    slot->disk_share = planned->disk_share;
    slot->capacity = xcalloc(execute->inventory.count, sizeof *slot->capacity);
    for (size_t i = 0; i < execute->inventory.count; i++)
        slot->capacity[i] = slot->free[i].amount;
    VEC_PUSH(&execute->slots, slot);

    classad_set_int(slot->ad, ATTR("SlotID"), key.id);
    classad_set_int(slot->ad, ATTR("SlotTypeID"), key.type);
    if (planned->is_partitionable) {
        classad_set_bool(slot->ad, ATTR("PartitionableSlot"), true);
        classad_set_int(slot->ad, ATTR("NumDynamicSlots"), 0);
        slot_rollup_publish(slot);
    }
    publish_resources(slot);
    items_publish_assigned(slot);
    apply_settings(slot);
}

bool slots_make(struct execute *execute, struct error *err)
{
    struct slot_plan plan = {0};
    bool made = slot_plan_make(&plan, execute->service->config, &execute->inventory, err);
    for (size_t i = 0; made && i < plan.count; i++)
        add_planned(execute, &plan.items[i]);
    slot_plan_release(&plan, &execute->inventory);
    return made;
}

void slots_free(struct execute *execute)
{
    VEC_FOREACH (slot, &execute->slots)
        slot_free(*slot);
    VEC_RELEASE(&execute->slots);
}

static void settle_all(struct execute *execute, void (*advertise)(struct slot *slot))
{
    execute->ads_version++;
    alarm_soon(execute->review);
    VEC_FOREACH (slot, &execute->slots) {
        slot_settle(*slot);
        advertise(*slot);
    }
}

void slots_settle_all(struct execute *execute)
{
    settle_all(execute, advert_soon);
}

void slots_settle_drift(struct execute *execute)
{
    settle_all(execute, advert_at_leisure);
}

void slots_reconfigure(struct execute *execute)
{
    VEC_FOREACH (slot, &execute->slots) {
        apply_settings(*slot);
        publish_resources(*slot);
    }
    slots_settle_all(execute);
}

/* A name is "PREFIXid@HOST" or "PREFIXid_number@HOST", and a prefix may itself end in digits. */
struct slot *slots_find(const struct execute *execute, const char *name)
{
    VEC_FOREACH (each, &execute->slots) {
        struct slot *slot = *each;
        size_t stem = strcspn(slot->name, "@");
        if (strncasecmp(slot->name, name, stem) != 0)
            continue;
        size_t number = name[stem] == '_' ? strtoull(name + stem + 1, NULL, 10) : 0;
        if (number && number <= slot->children.count)
            slot = slot->children.items[number - 1];
        if (slot && text_equal_nocase(slot->name, name))
            return slot;
    }
    return NULL;
}

static void children_changed(struct slot *parent)
{
    classad_set_int(parent->ad, ATTR("NumDynamicSlots"), (int64_t)parent->child_count);
    publish_resources(parent);
    advert_now(parent);
    advert_children_changed(parent);
}

/* Takes the portions. */
static struct slot *add_child(struct slot *parent, size_t number, struct portion *portions)
{
    int stem = (int)strcspn(parent->name, "@");
    char *name = xasprintf("%.*s_%zu%s", stem, parent->name, number, parent->name + stem);
    struct slot *slot = slot_new(parent->execute, SLOT_DYNAMIC, name, parent->ad);
    slot->key = parent->key;
    slot->parent = parent;
    slot->number = number;
    slot->free = portions;
    while (parent->children.count < number)
        VEC_PUSH(&parent->children, NULL);
    parent->children.items[number - 1] = slot;
    parent->child_count++;

    classad_set_bool(slot->ad, ATTR("DynamicSlot"), true);
    classad_set_int(slot->ad, ATTR("DSlotId"), (int64_t)number);
    classad_set_int(slot->ad, ATTR("ParentSlotId"), parent->key.id);
    classad_delete(slot->ad, ATTR("PartitionableSlot"));
    classad_delete(slot->ad, ATTR("NumDynamicSlots"));
    slot_rollup_hide(slot);
    publish_resources(slot);
    items_publish_assigned(slot);
    cron_apply(slot);
    children_changed(parent);
    return slot;
}

static size_t first_free_number(const struct slot *parent)
{
    size_t index = parent->child_count == parent->children.count ? parent->child_count : 0;
    while (index < parent->children.count && parent->children.items[index])
        index++;
    return index + 1;
}

static void give_back(struct slot *parent, struct portion *portions)
{
    for (size_t i = 0; i < parent->execute->inventory.count; i++)
        portion_move(&portions[i], &parent->free[i], portions[i].amount);
    publish_resources(parent);
}

struct slot *slot_carve(struct slot *parent, const struct classad *job, struct error *err)
{
    struct execute *execute = parent->execute;
    struct portion *portions = portions_new(&execute->inventory);
    for (size_t i = 0; i < execute->inventory.count; i++) {
        const struct resource *resource = &execute->inventory.items[i];
        struct value value = eval_attr(execute->evaluator, resource->consumption, parent->ad, job);
        double amount = value.type == VALUE_UNDEFINED ? 0 : ceil(value_to_real(value, -1));
        if (!(amount >= 0 && amount <= (double)MAX(parent->free[i].amount, 0)) ||
            !items_take(parent, i, (int64_t)amount, job, &portions[i])) {
            error_set(err, ERROR_UNAVAILABLE, "%s has too little %s", parent->name, resource->name);
            give_back(parent, portions);
            portions_free(&execute->inventory, portions);
            return NULL;
        }
    }
    return add_child(parent, first_free_number(parent), portions);
}

static bool take_again(struct portion *from, struct portion *to, const struct portion *wanted)
{
    if (!wanted->ids.count && (!from->ids.count || !wanted->amount)) {
        portion_move(from, to, wanted->amount);
        return true;
    }
    VEC_FOREACH (id, &wanted->ids)
        if (!portion_move_id(from, to, *id))
            return false;
    return wanted->ids.count;
}

struct slot *slot_carve_again(struct slot *parent, size_t number, const struct portion *portions)
{
    const struct inventory *inventory = &parent->execute->inventory;
    if (!number || (number <= parent->children.count && parent->children.items[number - 1]))
        return NULL;
    struct portion *taken = portions_new(inventory);
    for (size_t i = 0; i < inventory->count; i++) {
        if (!take_again(&parent->free[i], &taken[i], &portions[i])) {
            give_back(parent, taken);
            portions_free(inventory, taken);
            return NULL;
        }
    }
    return add_child(parent, number, taken);
}

void slot_dissolve(struct slot *slot)
{
    struct slot *parent = slot->parent;
    give_back(parent, slot->free);
    parent->children.items[slot->number - 1] = NULL;
    parent->child_count--;
    while (parent->children.count && !parent->children.items[parent->children.count - 1])
        parent->children.count--;
    slot_free(slot);
    children_changed(parent);
    slot_settle(parent);
}

void slot_set_capacity(struct slot *slot, size_t resource, int64_t amount)
{
    slot->free[resource].amount += amount - slot->capacity[resource];
    slot->capacity[resource] = amount;
    publish_resources(slot);
}

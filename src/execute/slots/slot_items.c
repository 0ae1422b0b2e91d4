#include "execute/slots/slot_items.h"

#include "classad/print.h"
#include "execute/cron/cron.h"

/* Such as GPUs_Capability, or GPUs_GPU_1a2b3c4d for the ad of the item GPU-1a2b3c4d. */
static attr_id attr_for(const struct resource *resource, const char *what)
{
    AUTO_FREE char *name = xasprintf("%s_%.*s", resource->name, ATTR_LONGEST_NAME / 2 - 1, what);
    text_make_name(name);
    return attr_of(name);
}

static void publish_ids(struct classad *ad, attr_id attr, const struct strings *ids, const char *separator)
{
    AUTO_BUFFER struct buffer text = {0};
    strings_join(ids, separator, &text);
    if (ids->count)
        classad_set_string(ad, attr, buffer_text(&text));
    else
        classad_delete(ad, attr);
}

static void publish_property_ads(const struct resource *resource, struct classad *ad)
{
    const struct classad *properties = NULL;
    const char *id = NULL;
    for (size_t at = 0; (properties = strmap_next(&resource->properties, &at, &id));) {
        AUTO_BUFFER struct buffer text = {0};
        classad_print_new(properties, &text);
        struct error err;
        AUTO_EXPR struct expr *expr = expr_parse(buffer_text(&text), CLASSAD_NEW, &err);
        if (expr)
            classad_set_expr(ad, attr_for(resource, id), expr);
    }
}

void items_describe_machine(const struct inventory *inventory, struct classad *ad)
{
    VEC_FOREACH (resource, inventory) {
        if (!resource->facts)
            continue;
        AUTO_AD struct classad *facts = classad_flat_copy(resource->facts);
        (void)cron_drop_protected(inventory, facts);
        attr_id attr = 0;
        for (size_t at = 0; (attr = classad_next(facts, &at));)
            classad_copy_attr(ad, attr, facts, attr);
        if (!resource->detected.count)
            continue;
        int64_t online = 0;
        VEC_FOREACH (id, &resource->whole.ids)
            online += !strings_contain(&resource->offline, *id);
        classad_set_int(ad, resource->total, online);
        publish_ids(ad, resource_attr("Detected", resource), &resource->detected, ", ");
        publish_ids(ad, resource_attr("Offline", resource), &resource->offline, ",");
        publish_property_ads(resource, ad);
    }
}

static bool is_shared(const struct resource *resource, const struct strings *ids, attr_id property)
{
    AUTO_BUFFER struct buffer first = {0}, other = {0};
    VEC_FOREACH (id, ids) {
        struct buffer *text = first.size ? &other : &first;
        buffer_truncate(text, 0);
        if (!classad_print_attr(strmap_get(&resource->properties, *id), property, CLASSAD_NEW, text) ||
            !text_equal(first.data, text->data))
            return false;
    }
    return ids->count && attr_key(property) != attr_key(ATTR("Id"));
}

/* What a partitionable slot's items have in common, a dynamic slot without any must not inherit. */
static void publish_shared(struct slot *slot, const struct resource *resource, const struct strings *ids)
{
    AUTO_ATTR_SET struct attr_set names = {0};
    const struct classad *properties = NULL;
    attr_id attr = 0;
    for (size_t item = 0; (properties = strmap_next(&resource->properties, &item, NULL));)
        for (size_t at = 0; (attr = classad_next(properties, &at));)
            attr_set_add(&names, attr);
    VEC_FOREACH (name, &names) {
        attr = attr_for(resource, attr_name(*name));
        if (is_shared(resource, ids, *name))
            classad_copy_attr(slot->ad, attr, strmap_get(&resource->properties, ids->items[0]), *name);
        else if (classad_has(slot->ad, attr))
            classad_delete(slot->ad, attr);
    }
}

/* A list of the items' ads, if they have any. */
static void publish_list(struct classad *ad, const char *prefix, const struct resource *resource,
                         const struct strings *ids)
{
    if (!MAP_COUNT(&resource->properties))
        return;
    AUTO_BUFFER struct buffer list = {0};
    VEC_FOREACH (id, ids)
        buffer_printf(&list, "%s%s", list.size ? "," : "", attr_name(attr_for(resource, *id)));
    AUTO_FREE char *text = xasprintf("{%s}", buffer_text(&list));
    struct error err;
    (void)classad_set_parsed(ad, resource_attr(prefix, resource), text, &err);
}

void items_publish_assigned(struct slot *slot)
{
    const struct inventory *inventory = &slot->execute->inventory;
    for (size_t i = RESOURCE_GPUS; i < inventory->count; i++) {
        publish_ids(slot->ad, inventory->items[i].assigned, &slot->free[i].ids, ",");
        publish_shared(slot, &inventory->items[i], &slot->free[i].ids);
        /* What tells an item that is in use from one that does not exist: see slot_at_full_size. */
        if (slot->capacity)
            publish_list(slot->ad, "TotalSlotAvailable", &inventory->items[i], &slot->free[i].ids);
    }
}

static void set_aside_offline(struct slot *slot, size_t index)
{
    const struct resource *resource = &slot->execute->inventory.items[index];
    if (slot->offline)
        portion_move(&slot->offline[index], &slot->free[index], slot->offline[index].amount);
    VEC_FOREACH (id, &resource->offline) {
        slot->offline = slot->offline ?: portions_new(&slot->execute->inventory);
        while (portion_move_id(&slot->free[index], &slot->offline[index], *id))
            continue;
    }
}

void items_publish_available(struct slot *slot)
{
    const struct inventory *inventory = &slot->execute->inventory;
    for (size_t i = RESOURCE_GPUS; i < inventory->count; i++) {
        if (!slot->parent)
            set_aside_offline(slot, i);
        publish_list(slot->ad, "Available", &inventory->items[i], &slot->free[i].ids);
    }
}

bool items_are_offline(const struct slot *slot)
{
    const struct inventory *inventory = &slot->execute->inventory;
    for (size_t i = RESOURCE_GPUS; i < inventory->count; i++)
        VEC_FOREACH (id, &inventory->items[i].offline)
            if (strings_contain(&slot->free[i].ids, *id))
                return true;
    return false;
}

/* It asks as matching does, so that the two cannot disagree. */
static void list_suitable(const struct slot *slot, size_t index, const struct classad *job,
                          struct strings *suitable)
{
    const struct resource *resource = &slot->execute->inventory.items[index];
    struct evaluator *evaluator = slot->execute->evaluator;
    bool is_choosy = classad_has(job, resource_attr("Require", resource));
    AUTO_FREE char *text =
        xasprintf("evalInEachContext(TARGET.Require%1$s, MY.Available%1$s)", resource->name);
    struct error err;
    AUTO_EXPR struct expr *test = is_choosy ? expr_parse(text, CLASSAD_OLD, &err) : NULL;
    struct value verdicts = test ? eval_expr(evaluator, test, slot->ad, job) : (struct value){0};
    size_t judged = verdicts.type == VALUE_LIST ? value_list_size(verdicts) : 0;
    const struct strings *ids = &slot->free[index].ids;
    for (size_t i = 0; i < ids->count; i++)
        if (!is_choosy || (i < judged && value_to_bool(value_list_item(evaluator, verdicts, i), false)))
            strings_add(suitable, ids->items[i]);
}

bool items_take(struct slot *slot, size_t resource, int64_t amount, const struct classad *job,
                struct portion *to)
{
    struct portion *from = &slot->free[resource];
    if (!amount || !MAP_COUNT(&slot->execute->inventory.items[resource].properties)) {
        portion_move(from, to, amount);
        return true;
    }
    AUTO_STRINGS struct strings suitable = {0};
    list_suitable(slot, resource, job, &suitable);
    /* Where an item is listed several times to be shared, a job gets different ones first. */
    for (int may_repeat = 0; may_repeat < 2; may_repeat++)
        VEC_FOREACH (id, &suitable)
            if (to->amount < amount && (may_repeat || !strings_contain(&to->ids, *id)))
                (void)portion_move_id(from, to, *id);
    return to->amount == amount;
}

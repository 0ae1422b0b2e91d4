/* cron_slots.c: which slots a probe's figures go to, and which slots are closed for want of them. */
#include "classad/references.h"
#include "execute/cron/cron.h"
#include "execute/cron/cron_probe.h"

#define SELECTORS "SlotMergeConstraint SlotName Name SlotTypeID SlotID"

/* A slot's own layer would hide most of these anyway, but not while it lacks them. */
static const char protected_names[] =
    "MyType TargetType MyAddress StartdIpAddr Machine SlotType PartitionableSlot DynamicSlot DSlotId "
    "ParentSlotId NumDynamicSlots TotalSlots State Activity EnteredCurrentState EnteredCurrentActivity "
    "Requirements ClaimLimits WithinResourceLimits MachineResources Submitter RemoteUser RemoteOwner "
    "RemoteScheddName AccountingGroup ClaimClassId JobId GlobalJobId JobStart Draining ProbeProblems "
    "AwaitedProbes";

attr_id cron_drop_protected(const struct inventory *inventory, struct classad *reading)
{
    AUTO_ATTR_SET struct attr_set names = {0};
    attr_set_add_list(&names, protected_names);
    VEC_FOREACH (resource, inventory) {
        const attr_id own[] = {resource->amount,   resource->total,       resource->total_in_slot,
                               resource->assigned, resource->in_children, resource->consumption};
        for (size_t i = 0; i < COUNT_OF(own); i++)
            attr_set_add(&names, own[i]);
        attr_set_add(&names, resource_attr("Available", resource));
    }
    attr_id dropped = 0;
    VEC_FOREACH (name, &names)
        if (classad_has(reading, *name) && classad_delete(reading, *name))
            dropped = *name;
    return dropped;
}

static bool is_for_slot(const struct probe *probe, const struct slot *slot)
{
    VEC_FOREACH (id, &probe->spec.slots)
        if (*id == slot->key.id)
            return true;
    return !probe->spec.slots.count;
}

static const char *selected_name(const struct classad *reading)
{
    return classad_get_string(reading, ATTR("SlotName"), NULL)
               ?: classad_get_string(reading, ATTR("Name"), NULL);
}

bool probe_selects(const struct probe *probe, const struct classad *reading, const struct slot *slot)
{
    if (!is_for_slot(probe, slot))
        return false;
    if (classad_has(reading, ATTR("SlotMergeConstraint")))
        return value_to_bool(
            eval_attr(slot->execute->evaluator, ATTR("SlotMergeConstraint"), reading, slot->ad), false);
    if (selected_name(reading))
        return text_after(slot->name, selected_name(reading));
    if (classad_has(reading, ATTR("SlotTypeID")))
        return classad_get_int(reading, ATTR("SlotTypeID"), -1) == slot->key.type;
    return classad_get_int(reading, ATTR("SlotID"), slot->key.id) == slot->key.id;
}

/* A monitor's figures go to jobs instead. */
static bool is_shown(const struct probe *probe)
{
    return !probe->is_stale && !probe->spec.metrics.count;
}

static void add_names(const struct classad *reading, struct attr_set *names)
{
    AUTO_ATTR_SET struct attr_set selectors = {0};
    attr_set_add_list(&selectors, SELECTORS);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(reading, &at));)
        if (!attr_set_contains(&selectors, attr))
            attr_set_add(names, attr);
}

static bool is_for_all(const struct classad *reading)
{
    AUTO_ATTR_SET struct attr_set selectors = {0};
    attr_set_add_list(&selectors, SELECTORS);
    VEC_FOREACH (selector, &selectors)
        if (classad_has(reading, *selector))
            return false;
    return true;
}

static void merge_readings(const struct probe *probe, bool for_all, const struct slot *slot,
                           struct classad *layer)
{
    VEC_FOREACH (reading, &probe->readings) {
        if (is_for_all(reading->ad) != for_all || !probe_selects(probe, reading->ad, slot))
            continue;
        AUTO_ATTR_SET struct attr_set names = {0};
        add_names(reading->ad, &names);
        VEC_FOREACH (name, &names)
            classad_copy_attr(layer, *name, reading->ad, *name);
    }
}

/* An ad for some slots overrides the same probe's ad for all. */
static struct classad *layer_new(struct slot *slot)
{
    struct classad *layer = classad_new(slot_top(slot)->settings);
    VEC_FOREACH (probe, &slot->execute->cron->probes) {
        if (!is_shown(*probe))
            continue;
        merge_readings(*probe, true, slot, layer);
        merge_readings(*probe, false, slot, layer);
    }
    return layer;
}

/* Before a probe has answered, its names can only be guessed: those that nothing else defines. */
static bool may_be_missing(const struct probe *probe, attr_id attr, const struct slot *slot)
{
    if (!probe->has_answered)
        return (probe->awaited_until || *probe->spec.prefix) && !classad_has(slot->ad, attr) &&
               text_after_nocase(attr_name(attr), probe->spec.prefix);
    VEC_FOREACH (reading, &probe->readings)
        if (probe->is_stale && classad_has(reading->ad, attr) && probe_selects(probe, reading->ad, slot))
            return true;
    return false;
}

static bool is_awaited(const struct probe *probe, const struct slot *slot)
{
    if ((probe->has_answered && !probe->is_stale) || probe->spec.metrics.count || !is_for_slot(probe, slot))
        return false;
    AUTO_REFERENCES struct references found = {0};
    references_of_attr(&found, ATTR("Start"), slot->ad);
    VEC_FOREACH (attr, &found.my)
        if (may_be_missing(probe, *attr, slot))
            return true;
    return false;
}

static void describe_troubles(const struct slot *slot, struct classad *layer)
{
    AUTO_BUFFER struct buffer problems = {0}, awaited = {0};
    VEC_FOREACH (each, &slot->execute->cron->probes) {
        const struct probe *probe = *each;
        if (probe->problem && is_for_slot(probe, slot))
            buffer_printf(&problems, "%s%s: %s%s", problems.size ? "; " : "", probe->spec.name,
                          probe->problem,
                          probe->is_stale && probe->readings.count ? ", so its figures are withdrawn" : "");
        if (is_awaited(probe, slot))
            buffer_printf(&awaited, "%s%s", awaited.size ? "," : "", probe->spec.name);
    }
    if (problems.size) {
        text_make_printable(problems.data);
        classad_set_string(layer, ATTR("ProbeProblems"), problems.data);
    }
    if (awaited.size) {
        classad_set_string(layer, ATTR("AwaitedProbes"), awaited.data);
        classad_set_bool(layer, ATTR("Requirements"), false);
    }
}

static void note_differences(struct slot *slot, const struct classad *reading)
{
    if (!classad_has(reading, ATTR("SlotMergeConstraint")) && !selected_name(reading))
        return;
    AUTO_ATTR_SET struct attr_set names = {0};
    add_names(reading, &names);
    VEC_FOREACH (name, &names)
        if (!classad_overrides(slot->ad, *name))
            attr_set_add(&slot->probed, *name);
}

static void apply_to_dynamic(struct slot *slot)
{
    VEC_FOREACH (probe, &slot->execute->cron->probes)
        VEC_FOREACH (reading, &(*probe)->readings)
            if (is_shown(*probe))
                note_differences(slot, reading->ad);
    if (!slot->probed.count)
        return;
    AUTO_AD struct classad *layer = layer_new(slot);
    VEC_FOREACH (name, &slot->probed)
        if (!classad_copy_attr(slot->ad, *name, layer, *name))
            classad_delete(slot->ad, *name);
}

void cron_apply(struct slot *slot)
{
    if (slot->parent) {
        apply_to_dynamic(slot);
        return;
    }
    /* So that no constraint, and no guess at names, depends on what probes said before. */
    classad_set_parent(slot->ad, slot->settings);
    if (!slot->execute->cron->probes.count)
        return;
    AUTO_AD struct classad *layer = layer_new(slot);
    classad_set_parent(slot->ad, layer);
    describe_troubles(slot, layer);
}

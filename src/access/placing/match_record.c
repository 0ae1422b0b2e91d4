#include "access/placing/match_record.h"

#include <math.h>

#include "classad/print.h"

enum {
    MOST_STARTS_REMEMBERED = 100,
    MOST_RESOURCES = 64
};

static attr_id machine_attr(attr_id attr, int64_t starts_ago)
{
    return attr_printf("MachineAttr%s%lld", attr_name(attr), (long long)starts_ago);
}

static void add_resource(struct slot_offer *offer, const char *name)
{
    attr_id amount = attr_of(name);
    struct slot_resource resource = {attr_printf("Consumption%s", name), attr_printf("%sProvisioned", name),
                                     0};
    if (!amount || !resource.consumption || !resource.provisioned || text_equal_nocase(name, "Swap"))
        return;
    resource.amount = classad_get_int(offer->slot, amount, 0);
    VEC_PUSH(&offer->resources, resource);
    classad_set_int(offer->record, resource.provisioned, resource.amount);
    attr_id assigned = attr_printf("Assigned%s", name);
    const char *ids = assigned ? classad_get_string(offer->slot, assigned, NULL) : NULL;
    if (ids)
        classad_set_string(offer->record, assigned, ids);
    else if (assigned)
        classad_delete(offer->record, assigned);
}

/* The slot's value, not its expression, which would mean something else in a job. */
static void remember(struct evaluator *evaluator, const struct classad *slot, attr_id attr, int64_t starts,
                     struct classad *job)
{
    attr_id newest = machine_attr(attr, 0);
    if (!newest || starts < 1)
        return;
    for (int64_t ago = MIN(starts, MOST_STARTS_REMEMBERED) - 1; ago > 0; ago--) {
        attr_id older = machine_attr(attr, ago), newer = machine_attr(attr, ago - 1);
        if (older && newer)
            classad_copy_attr(job, older, job, newer);
    }
    AUTO_BUFFER struct buffer text = {0};
    value_print(eval_attr(evaluator, attr, slot, job), CLASSAD_NEW, &text);
    struct error err;
    AUTO_EXPR struct expr *value = expr_parse(buffer_text(&text), CLASSAD_NEW, &err);
    if (value)
        classad_set_expr(job, newest, value);
}

/* What the manager told the match of the submitter, which the machine's START will read in the job. */
static void record_submitter(struct slot_offer *offer)
{
    const attr_id facts[] = {ATTR("SubmitterUserPrio"),   ATTR("SubmitterUserResourcesInUse"),
                             ATTR("SubmitterGroup"),      ATTR("SubmitterGroupResourcesInUse"),
                             ATTR("SubmitterGroupQuota"), ATTR("SubmitterNegotiatingGroup"),
                             ATTR("SubmitterAutoregroup")};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        classad_copy_attr(offer->record, facts[i], offer->slot, facts[i]);
}

struct slot_offer slot_offer_of(struct classad *slot, const struct config *config)
{
    struct slot_offer offer = {
        .slot = classad_ref(slot),
        .record = classad_new(NULL),
        .is_dynamic = classad_get_bool(slot, ATTR("DynamicSlot"), false),
        .remembered_starts = config_int(config, KNOB_SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH),
    };
    classad_set_string(offer.record, ATTR("RemoteHost"), classad_get_string(slot, ATTR("Name"), ""));
    classad_set_int(offer.record, ATTR("RemoteSlotID"), classad_get_int(slot, ATTR("SlotID"), 1));
    record_submitter(&offer);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, classad_get_string(slot, ATTR("MachineResources"), "Cpus Memory Disk"),
                  LIST_SEPARATORS);
    for (size_t i = 0; i < MIN(names.count, MOST_RESOURCES); i++)
        add_resource(&offer, names.items[i]);

    attr_set_add_list(&offer.remembered, config_string(config, KNOB_SYSTEM_JOB_MACHINE_ATTRS));
    if (offer.remembered_starts == 1) {
        CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
        for (size_t i = 0; i < offer.remembered.count; i++)
            remember(evaluator, slot, offer.remembered.items[i], 1, offer.record);
        attr_set_release(&offer.remembered);
    }
    return offer;
}

void slot_offer_release(struct slot_offer *offer)
{
    classad_unref(offer->slot);
    classad_unref(offer->record);
    VEC_RELEASE(&offer->resources);
    attr_set_release(&offer->remembered);
}

bool slot_offer_suits(const struct slot_offer *offer, struct evaluator *evaluator, const struct classad *job)
{
    VEC_FOREACH (resource, &offer->resources) {
        if (offer->is_dynamic &&
            ceil(value_to_real(eval_attr(evaluator, resource->consumption, offer->slot, job), 0)) <
                (double)resource->amount)
            return false;
    }
    /* The manager counts the limits of the claim, whichever job runs on it. */
    struct value limits = eval_attr(evaluator, ATTR("ConcurrencyLimits"), job, offer->slot);
    return text_equal(value_to_string(limits, ""),
                      classad_get_string(offer->slot, ATTR("ClaimLimits"), "")) &&
           eval_match(evaluator, job, offer->slot);
}

static void list_match(const struct slot_offer *offer, int64_t length, struct classad *job)
{
    for (int64_t ago = MIN(length, MOST_STARTS_REMEMBERED) - 1; ago > 0; ago--)
        classad_copy_attr(job, attr_printf("LastMatchName%lld", (long long)ago), job,
                          attr_printf("LastMatchName%lld", (long long)ago - 1));
    if (length > 0)
        classad_copy_attr(job, ATTR("LastMatchName0"), offer->slot, ATTR("Name"));
}

void match_record(const struct slot_offer *offer, struct evaluator *evaluator, struct classad *job)
{
    AUTO_ATTR_SET struct attr_set wanted = {0};
    attr_set_add_list(&wanted, classad_get_string(job, ATTR("JobMachineAttrs"), ""));
    for (size_t i = 0; i < offer->remembered.count; i++)
        attr_set_add(&wanted, offer->remembered.items[i]);
    int64_t starts = wanted.count ? classad_get_int(job, ATTR("JobMachineAttrsHistoryLength"), 0) : 0;
    for (size_t i = 0; i < wanted.count; i++)
        remember(evaluator, offer->slot, wanted.items[i], MAX(starts, offer->remembered_starts), job);
    list_match(offer, MAX(classad_get_int(job, ATTR("LastMatchListLength"), 0), 0), job);
    classad_update(job, offer->record);
}

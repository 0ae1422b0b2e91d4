#include "analysis/slots.h"

#include "base/text.h"
#include "classad/eval.h"

void analysed_slots_release(struct analysed_slots *slots)
{
    VEC_FOREACH (slot, &slots->list) {
        classad_unref(slot->now);
        classad_unref(slot->drained);
    }
    VEC_RELEASE(&slots->list);
    strmap_release(&slots->machines);
    references_release(&slots->reads);
}

struct classad *slot_at_full_size(struct classad *slot)
{
    struct classad *whole = classad_new(slot);
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(slot, &at));) {
        const char *resource = text_after_nocase(attr_name(attr), "TotalSlot");
        attr_id left = resource ? attr_find(resource) : 0;
        if (left)
            classad_copy_attr(whole, left, slot, attr);
    }
    return whole;
}

bool analysed_slots_add(struct classad *slot, void *context)
{
    struct analysed_slots *slots = context;
    if (classad_get_bool(slot, ATTR("DynamicSlot"), false))
        return true;
    bool is_carved = classad_get_int(slot, ATTR("NumDynamicSlots"), 0) > 0;
    VEC_PUSH(&slots->list, (struct analysed_slot){classad_ref(slot),
                                                  is_carved ? slot_at_full_size(slot) : classad_ref(slot)});
    (void)strmap_put(&slots->machines, classad_get_string(slot, ATTR("Machine"), ""), slots);
    references_of_attr(&slots->reads, ATTR("Requirements"), slot);
    return true;
}

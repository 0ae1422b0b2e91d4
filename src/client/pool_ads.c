#include "client/pool_ads.h"

#include "base/text.h"
#include "classad/eval.h"

static void add_usage(struct classad *sum, const struct classad *part)
{
    const attr_id amounts[] = {ATTR("WeightedResourcesUsed"), ATTR("AccumulatedUsage"),
                               ATTR("WeightedAccumulatedUsage")};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        classad_set_real(sum, amounts[i],
                         classad_get_real(sum, amounts[i], 0) + classad_get_real(part, amounts[i], 0));
    attr_id slots = ATTR("ResourcesUsed"), begin = ATTR("BeginUsageTime"), last = ATTR("LastUsageTime");
    classad_set_int(sum, slots, classad_get_int(sum, slots, 0) + classad_get_int(part, slots, 0));
    classad_set_int(sum, last, MAX(classad_get_int(sum, last, 0), classad_get_int(part, last, 0)));
    int64_t own = classad_get_int(sum, begin, 0), other = classad_get_int(part, begin, 0);
    classad_set_int(sum, begin, own && other ? MIN(own, other) : MAX(own, other));
}

void account_ads_roll_up(const struct ad_list *ads)
{
    struct strmap groups = {.ignore_case = true};
    struct ad_list own = {0};
    VEC_FOREACH (ad, ads) {
        if (classad_get_bool(*ad, ATTR("IsAccountingGroup"), false)) {
            strmap_put(&groups, classad_get_string(*ad, ATTR("Name"), ""), *ad);
            VEC_PUSH(&own, classad_flat_copy(*ad));
        }
    }
    VEC_FOREACH (part, &own) {
        AUTO_FREE char *name = xstrdup(classad_get_string(*part, ATTR("Name"), ""));
        for (bool is_top = text_equal(name, NO_GROUP); !is_top;) {
            char *dot = strrchr(name, '.');
            is_top = !dot;
            if (dot)
                *dot = '\0';
            struct classad *sum = strmap_get(&groups, is_top ? NO_GROUP : name);
            if (sum)
                add_usage(sum, *part);
        }
    }
    ad_list_release(&own);
    strmap_release(&groups);
}

const char *machine_in_name(const char *name)
{
    const char *at = strchr(name, '@');
    return at ? at + 1 : name;
}

const char *slot_machine_name(const struct classad *slot)
{
    const char *name = classad_get_string(slot, ATTR("Name"), "");
    return strchr(name, '@') ? machine_in_name(name) : classad_get_string(slot, ATTR("Machine"), "");
}

bool slot_stands_for_machine(struct classad *slot)
{
    AUTO_FREE char *name = xstrdup(slot_machine_name(slot));
    classad_set_string(slot, ATTR("Name"), name);
    classad_set_string(slot, ATTR("MyType"), "StartD");
    return classad_get_int(slot, ATTR("SlotID"), 1) == 1;
}

/* inventory_ad.c: a resource from the ad that describes it, and which of its items are offline. */
#include "classad/eval.h"
#include "execute/cron/cron_output.h"
#include "execute/machine/inventory.h"

static void collect(struct classad *ad, const char *tag, void *all)
{
    (void)tag;
    classad_update(all, ad);
}

static const struct classad *nested_ad(struct evaluator *evaluator, const struct classad *ad, attr_id attr)
{
    struct value value = eval_attr(evaluator, attr, ad, NULL);
    return value.type == VALUE_AD ? value_ad(value) : NULL;
}

/* A nested ad belongs to the item that its "id" names, or else its own name. "Common" belongs to all. */
static void take_properties(struct resource *resource, struct classad *ad)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    const struct classad *common = nested_ad(evaluator, ad, ATTR("Common"));
    struct strmap own = {0};
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(ad, &at));) {
        const struct classad *nested = nested_ad(evaluator, ad, attr);
        const char *id = nested ? classad_get_string(nested, ATTR("Id"), attr_name(attr)) : NULL;
        if (id && strings_contain(&resource->whole.ids, id))
            strmap_put(&own, id, (void *)nested);
        else if (!nested || nested != common)
            classad_copy_attr(resource->facts, attr, ad, attr);
    }
    VEC_FOREACH (id, &resource->whole.ids) {
        if ((!common && !MAP_COUNT(&own)) || strmap_get(&resource->properties, *id))
            continue;
        struct classad *properties = common ? classad_flat_copy(common) : classad_new(NULL);
        if (strmap_get(&own, *id))
            classad_update(properties, strmap_get(&own, *id));
        classad_set_string(properties, ATTR("Id"), *id);
        strmap_put(&resource->properties, *id, properties);
    }
    strmap_release(&own);
}

bool resource_read_ad(struct resource *resource, struct bytes text, struct error *err)
{
    AUTO_AD struct classad *ad = classad_new(NULL);
    __attribute__((cleanup(cron_output_release))) struct cron_output output = {
        .prefix = "", .on_ad = collect, .context = ad};
    cron_output_feed(&output, text);
    cron_output_finish(&output);
    attr_id detected = resource_attr("Detected", resource);
    if (!classad_has(ad, detected))
        return error_set(err, ERROR_INVALID, "%s is missing%s%s", attr_name(detected),
                         output.complaint ? ": " : "", output.complaint ?: "");
    AUTO_FREE char *count = xasprintf("%lld", (long long)classad_get_int(ad, detected, -1));
    if (!portion_parse(classad_get_string(ad, detected, count), &resource->whole, err)) {
        strings_release(&resource->whole.ids);
        resource->whole = (struct portion){0};
        return error_prefix(err, "%s", attr_name(detected));
    }
    take_properties(resource, ad);
    return !output.complaint || error_set(err, ERROR_INVALID, "%s", output.complaint);
}

void inventory_read_offline(struct inventory *inventory, const struct config *config)
{
    VEC_FOREACH (resource, inventory) {
        if (!resource->facts)
            continue;
        AUTO_FREE char *knob = xasprintf("OFFLINE_MACHINE_RESOURCE_%s", resource->name);
        AUTO_STRINGS struct strings named = {0};
        strings_split(&named, config_lookup(config, knob) ?: "", LIST_SEPARATORS "\"");
        strings_split(&named, classad_get_string(resource->facts, resource_attr("Offline", resource), ""),
                      LIST_SEPARATORS);
        strings_release(&resource->offline);
        VEC_FOREACH (id, &resource->detected)
            if ((strings_contain(&named, *id) || !strings_contain(&resource->whole.ids, *id)) &&
                !strings_contain(&resource->offline, *id))
                strings_add(&resource->offline, *id);
    }
}

void inventory_drop_offline(struct inventory *inventory, const struct config *config)
{
    VEC_FOREACH (resource, inventory)
        VEC_FOREACH (id, &resource->whole.ids)
            strings_add(&resource->detected, *id);
    inventory_read_offline(inventory, config);
    VEC_FOREACH (resource, inventory) {
        struct portion dropped = {0};
        VEC_FOREACH (id, &resource->offline)
            while (portion_move_id(&resource->whole, &dropped, *id))
                continue;
        strings_release(&dropped.ids);
    }
}

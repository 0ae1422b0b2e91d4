#include "execute/machine/inventory.h"

#include <math.h>

#include "classad/eval.h"

#define RESOURCE_PREFIX "MACHINE_RESOURCE_"

enum {
    MOST_RESOURCES = 64,
    MOST_IDS = 4096
};

attr_id resource_attr(const char *prefix, const struct resource *resource)
{
    return attr_printf("%s%s", prefix, resource->name);
}

static struct resource *add(struct inventory *inventory, const char *name, const char *attribute,
                            int64_t amount)
{
    VEC_PUSH(inventory, (struct resource){.name = xstrdup(name),
                                          .whole.amount = MAX(amount, 0),
                                          .amount = attr_of(attribute),
                                          .total = attr_printf("Total%s", attribute),
                                          .total_in_slot = attr_printf("TotalSlot%s", attribute),
                                          .assigned = attr_printf("Assigned%s", name),
                                          .in_children = attr_printf("Child%s", name),
                                          .consumption = attr_printf("Consumption%s", name)});
    return &inventory->items[inventory->count - 1];
}

size_t inventory_find(const struct inventory *inventory, const char *name)
{
    size_t index = 0;
    while (index < inventory->count && !text_equal_nocase(inventory->items[index].name, name))
        index++;
    return index;
}

bool portion_parse(const char *text, struct portion *portion, struct error *err)
{
    AUTO_EXPR struct expr *expr = expr_parse(text, CLASSAD_OLD, err);
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    double amount = expr ? value_to_real(eval_expr(evaluator, expr, NULL, NULL), NAN) : NAN;
    if (!isnan(amount)) {
        if (amount < 0 || amount > 0x1p44)
            return error_set(err, ERROR_INVALID, "'%s' is not an amount: give a number from 0 up, or ids",
                             text);
        portion->amount = (int64_t)amount;
        return true;
    }
    strings_split(&portion->ids, text, LIST_SEPARATORS "\"");
    portion->amount = (int64_t)portion->ids.count;
    return portion->ids.count <= MOST_IDS ||
           error_set(err, ERROR_LIMIT, "a resource may have at most %d ids: give a number instead", MOST_IDS);
}

static bool may_declare(size_t index, const char *name, struct error *err)
{
    if (index < RESOURCE_GPUS)
        return error_set(err, ERROR_INVALID, "%s is built in: set NUM_CPUS, MEMORY or DISK instead", name);
    if (!text_is_name(name) || strlen(name) >= ATTR_LONGEST_NAME / 2)
        return error_set(err, ERROR_INVALID, "a resource's name must be a letter and then letters or digits");
    if (index == MOST_RESOURCES)
        return error_set(err, ERROR_LIMIT, "a machine may have at most %d kinds of resource", MOST_RESOURCES);
    return true;
}

struct resource *inventory_declare(struct inventory *inventory, const char *name, struct error *err)
{
    size_t index = inventory_find(inventory, name);
    if (!may_declare(index, name, err))
        return NULL;
    struct resource *resource =
        index < inventory->count ? &inventory->items[index] : add(inventory, name, name, 0);
    resource->facts = resource->facts ?: classad_new(NULL);
    return resource;
}

static bool add_custom(struct inventory *inventory, const char *name, const char *text, struct error *err)
{
    struct resource *resource = inventory_declare(inventory, name, err);
    if (resource && strchr(text, '=') && strcasestr(text, "Detected"))
        return resource_read_ad(resource, bytes_of_text(text), err);
    return resource && portion_parse(text, &resource->whole, err);
}

void inventory_list_names(const struct config *config, const char *prefix, struct strings *names)
{
    AUTO_STRINGS struct strings knobs = {0}, only = {0};
    config_names(config, prefix, &knobs);
    strings_sort_nocase(&knobs);
    strings_split(&only, config_string(config, KNOB_MACHINE_RESOURCE_NAMES), LIST_SEPARATORS);
    VEC_FOREACH (knob, &knobs) {
        const char *name = *knob + strlen(prefix);
        if (config_lookup(config, *knob) && !text_equal_nocase(name, "NAMES") &&
            !text_after_nocase(name, "INVENTORY_") && (!only.count || strings_contain_nocase(&only, name)))
            strings_add(names, name);
    }
}

static bool add_all_custom(struct inventory *inventory, const struct config *config, struct error *err)
{
    AUTO_STRINGS struct strings names = {0};
    inventory_list_names(config, RESOURCE_PREFIX, &names);
    VEC_FOREACH (name, &names) {
        AUTO_FREE char *knob = xasprintf(RESOURCE_PREFIX "%s", *name);
        if (!add_custom(inventory, *name, config_lookup(config, knob), err))
            return config_blame(config, knob, err);
    }
    return true;
}

bool inventory_load(struct inventory *inventory, const struct config *config, int64_t disk_kb,
                    int64_t swap_kb, struct error *err)
{
    int64_t cpus = config_int(config, KNOB_NUM_CPUS), most_cpus = config_int(config, KNOB_MAX_NUM_CPUS);
    int64_t memory = config_int(config, KNOB_MEMORY), reserved = config_int(config, KNOB_RESERVED_MEMORY);
    if (reserved >= memory)
        return error_set(err, ERROR_INVALID,
                         "RESERVED_MEMORY (%lld MiB) leaves nothing of MEMORY (%lld MiB): lower it",
                         (long long)reserved, (long long)memory);
    add(inventory, "Cpus", "Cpus", most_cpus ? MIN(cpus, most_cpus) : cpus);
    add(inventory, "Memory", "Memory", memory - reserved);
    add(inventory, "Disk", "Disk", disk_kb);
    add(inventory, "Swap", "VirtualMemory", swap_kb);
    add(inventory, "GPUs", "GPUs", 0);
    return add_all_custom(inventory, config, err);
}

void inventory_release(struct inventory *inventory)
{
    VEC_FOREACH (resource, inventory) {
        free(resource->name);
        strings_release(&resource->whole.ids);
        strings_release(&resource->detected);
        strings_release(&resource->offline);
        classad_unref(resource->facts);
        struct classad *properties = NULL;
        for (size_t at = 0; (properties = strmap_next(&resource->properties, &at, NULL));)
            classad_unref(properties);
        strmap_release(&resource->properties);
    }
    VEC_RELEASE(inventory);
}

struct portion *portions_new(const struct inventory *inventory)
{
    return xcalloc(inventory->count, sizeof(struct portion));
}

void portions_free(const struct inventory *inventory, struct portion *portions)
{
    for (size_t i = 0; portions && i < inventory->count; i++)
        strings_release(&portions[i].ids);
    free(portions);
}

static void move_id_at(struct portion *from, struct portion *to, size_t index)
{
    VEC_PUSH(&to->ids, from->ids.items[index]);
    from->ids.count--;
    memmove(from->ids.items + index, from->ids.items + index + 1, (from->ids.count - index) * sizeof(char *));
}

void portion_move(struct portion *from, struct portion *to, int64_t amount)
{
    from->amount -= amount;
    to->amount += amount;
    for (; amount > 0 && from->ids.count; amount--)
        move_id_at(from, to, 0);
}

bool portion_move_id(struct portion *from, struct portion *to, const char *id)
{
    for (size_t i = 0; i < from->ids.count; i++) {
        if (text_equal(from->ids.items[i], id)) {
            move_id_at(from, to, i);
            from->amount--;
            to->amount++;
            return true;
        }
    }
    return false;
}

/* slot_plan.c: stated amounts and shares are served first, and "auto" divides what they leave. */
#include "execute/slots/slot_plan.h"

#include <ctype.h>
#include <math.h>

#include "classad/eval.h"

enum want_kind {
    WANT_AUTO,
    WANT_SHARE,
    WANT_AMOUNT
};

struct want {
    enum want_kind kind;
    double value;
    bool is_named;
    struct expr *constraint; /* on its ids; may be NULL */
};

struct slot_type {
    int number;
    int64_t count;
    bool is_partitionable;
    struct want *wants; /* one for each resource */
    size_t want_count;
};

struct slot_types {
    struct slot_type *items;
    size_t count, capacity;
};

static void types_release(struct slot_types *types)
{
    VEC_FOREACH (type, types) {
        for (size_t i = 0; i < type->want_count; i++)
            expr_unref(type->wants[i].constraint);
        free(type->wants);
    }
    VEC_RELEASE(types);
}

/* "4 GB" for memory or disk; 0 if the unit is none of those. */
static double unit_factor(const char *unit, size_t resource)
{
    static const char letters[] = "KMGT";
    const char *letter = strchr(letters, toupper((unsigned char)*unit));
    bool is_size = resource >= RESOURCE_MEMORY && resource <= RESOURCE_SWAP;
    if (!is_size || !letter ||
        (unit[1] && !text_equal_nocase(unit + 1, "B") && !text_equal_nocase(unit + 1, "iB")))
        return 0;
    return pow(1024, (double)(letter - letters) - (resource == RESOURCE_MEMORY));
}

static bool parse_want(const char *text, size_t resource, struct want *want, struct error *err)
{
    char *end = NULL;
    double value = strtod(text, &end);
    bool has_number = end != text;
    end += strspn(end, " \t");
    if (text_after_nocase("automatic", text) && strlen(text) >= strlen("auto")) {
        *want = (struct want){.kind = WANT_AUTO};
        return true;
    }
    if (text_equal(end, "%")) {
        *want = (struct want){.kind = WANT_SHARE, .value = value / 100};
    } else if (*end == '/') {
        *want = (struct want){.kind = WANT_SHARE, .value = value / strtod(end + 1, &end)};
        has_number &= !*end;
    } else {
        double factor = *end ? unit_factor(end, resource) : 1;
        *want = (struct want){.kind = WANT_AMOUNT, .value = value * factor};
        has_number &= factor > 0;
    }
    if (!has_number || !(want->value >= 0 && want->value <= (want->kind == WANT_SHARE ? 1 : 0x1p44)))
        return error_set(err, ERROR_INVALID, "'%s' is not an amount: write 4, 1/4, 25%% or auto", text);
    return true;
}

static size_t resource_named(const struct inventory *inventory, const char *name)
{
    size_t index = inventory_find(inventory, name);
    static const struct {
        const char *word;
        size_t index;
    } words[] = {{"cpus", RESOURCE_CPUS},         {"cores", RESOURCE_CPUS}, {"memory", RESOURCE_MEMORY},
                 {"ram", RESOURCE_MEMORY},        {"disk", RESOURCE_DISK},  {"swap", RESOURCE_SWAP},
                 {"virtualmemory", RESOURCE_SWAP}};
    for (size_t i = 0; i < COUNT_OF(words) && index == inventory->count && *name; i++)
        if (text_after_nocase(words[i].word, name))
            index = words[i].index;
    return index;
}

static bool parse_item(char *item, const struct inventory *inventory, struct want *wants, struct error *err)
{
    char *equals = strchr(item, '=');
    struct want want;
    if (!equals) {
        if (!parse_want(item, inventory->count, &want, err))
            return false;
        if (want.kind == WANT_AMOUNT)
            return error_set(err, ERROR_INVALID, "'%s' does not say of what: write cpus=%s, or a share", item,
                             item);
        for (size_t i = 0; i < inventory->count; i++)
            wants[i] = wants[i].is_named ? wants[i] : want;
        return true;
    }
    *equals = '\0';
    const char *name = text_trim(item);
    size_t index = resource_named(inventory, name);
    if (index == inventory->count)
        return error_set(err, ERROR_INVALID, "there is no resource '%s': declare it with MACHINE_RESOURCE_%s",
                         name, name);
    char *constraint = equals + 1, *amount = strsep(&constraint, ":");
    if (!parse_want(text_trim(amount), index, &want, err))
        return false;
    if (constraint && index < RESOURCE_GPUS)
        return error_set(err, ERROR_INVALID, "%s has no ids, so it takes no constraint after ':'", name);
    if (constraint && !(want.constraint = expr_parse(constraint, CLASSAD_OLD, err)))
        return error_prefix(err, "the constraint on %s", name);
    expr_unref(wants[index].constraint);
    wants[index] = want;
    wants[index].is_named = true;
    return true;
}

/* At line ends, and at commas that are not within a constraint's quotes or brackets. */
static void split_items(const char *text, struct strings *items)
{
    AUTO_FREE char *copy = xstrdup(text);
    int depth = 0;
    bool in_string = false;
    for (char *at = copy; *at; at++) {
        in_string ^= *at == '"';
        depth += in_string ? 0 : (strchr("({[", *at) != NULL) - (strchr(")}]", *at) != NULL);
        if (*at == ',' && !in_string && !depth)
            *at = '\n';
    }
    strings_split(items, copy, "\n");
}

static bool add_type(struct slot_types *types, const struct config *config, const struct inventory *inventory,
                     int number, int64_t count, struct error *err)
{
    AUTO_FREE char *knob = xasprintf("SLOT_TYPE_%d", number), *flag = xasprintf("%s_PARTITIONABLE", knob);
    struct want *wants = xcalloc(inventory->count, sizeof *wants);
    bool is_partitionable = config_lookup_number(config, flag, KNOB_TYPE_BOOL, 0) > 0;
    VEC_PUSH(types, (struct slot_type){number, count, is_partitionable, wants, inventory->count});
    AUTO_STRINGS struct strings items = {0};
    split_items(config_lookup(config, knob) ?: "", &items);
    VEC_FOREACH (item, &items) {
        if (!parse_item(*item, inventory, wants, err))
            return config_blame(config, knob, err);
    }
    return true;
}

static int compare_types(const void *a, const void *b)
{
    return ((const struct slot_type *)a)->number - ((const struct slot_type *)b)->number;
}

static bool read_types(struct slot_types *types, const struct config *config,
                       const struct inventory *inventory, struct error *err)
{
    static const char prefix[] = "NUM_SLOTS_TYPE_";
    AUTO_STRINGS struct strings knobs = {0};
    config_names(config, prefix, &knobs);
    int64_t total = 0;
    VEC_FOREACH (knob, &knobs) {
        double wanted = config_lookup_number(config, *knob, KNOB_TYPE_REAL, 0);
        int64_t number = 0, count = wanted >= 1 ? (int64_t)MIN(wanted, MOST_SLOTS + 1) : 0;
        if (!text_to_int(*knob + strlen(prefix), &number) || number < 1 || number > MOST_SLOTS || count < 1)
            continue;
        total += count;
        if (!add_type(types, config, inventory, (int)number, count, err))
            return false;
    }
    if (!types->count) {
        total = config_int(config, KNOB_NUM_SLOTS);
        VEC_PUSH(types, (struct slot_type){0, MAX(total, 1), !total,
                                           xcalloc(inventory->count, sizeof(struct want)), inventory->count});
    }
    qsort(types->items, types->count, sizeof *types->items, compare_types);
    return total <= MOST_SLOTS ||
           error_set(err, ERROR_LIMIT, "a machine may have at most %d slots: use a partitionable slot",
                     MOST_SLOTS);
}

/* Rounding must not take a core from a slot that is due exactly one third of three. */
static int64_t whole_part(double amount)
{
    return (int64_t)floor(amount + 1e-6);
}

static double stated_amount(const struct want *want, size_t index, int64_t whole)
{
    if (want->kind != WANT_SHARE)
        return want->value;
    double amount = want->value * (double)whole;
    if (index == RESOURCE_DISK)
        return amount;
    return (double)MAX(whole_part(amount), index == RESOURCE_CPUS && want->value > 0);
}

/* A constraint that is a string is an id. */
static bool meets(const struct resource *resource, const char *id, const struct expr *constraint)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    AUTO_AD struct classad *item = classad_new(strmap_get(&resource->properties, id));
    classad_set_string(item, ATTR("Id"), id);
    struct value value = eval_expr(evaluator, constraint, item, NULL);
    return value.type == VALUE_STRING ? text_equal_nocase(value.string, id) : value_to_bool(value, false);
}

/* Moves up to that much. */
static void give(const struct resource *resource, const struct expr *constraint, int64_t amount,
                 struct portion *left, struct portion *to)
{
    if (!constraint) {
        portion_move(left, to, MIN(amount, left->amount));
        return;
    }
    VEC_FOREACH (id, &resource->whole.ids)
        if (to->amount < amount && meets(resource, *id, constraint))
            (void)portion_move_id(left, to, *id);
}

/* The slots that constrain their ids choose first. Each slot's portion holds the amount that it is due. */
static bool hand_out(struct slot_plan *plan, const struct slot_types *types, const struct resource *resource,
                     size_t index, int64_t whole, struct error *err)
{
    struct portion left = {.amount = whole};
    VEC_FOREACH (id, &resource->whole.ids)
        strings_add(&left.ids, *id);
    int short_type = 0;
    for (int is_free_choice = 0; is_free_choice < 2; is_free_choice++) {
        struct planned_slot *slot = plan->items;
        VEC_FOREACH (type, types) {
            const struct want *want = &type->wants[index];
            for (int64_t i = 0; i < type->count; i++, slot++) {
                if (is_free_choice != !want->constraint)
                    continue;
                struct portion *portion = &slot->portions[index];
                int64_t due = portion->amount;
                portion->amount = 0;
                give(resource, want->constraint, due, &left, portion);
                if (want->constraint && want->kind == WANT_AMOUNT && portion->amount < due)
                    short_type = type->number;
            }
        }
    }
    strings_release(&left.ids);
    return !short_type ||
           error_set(err, ERROR_INVALID,
                     "too few %s meet the constraint in SLOT_TYPE_%d: ask for fewer, or relax it",
                     resource->name, short_type);
}

/* Free space comes and goes, so the disk is divided as shares, and asking for too much of it only thins them.
 */
static bool divide(struct slot_plan *plan, const struct slot_types *types, const struct resource *resource,
                   size_t index, struct error *err)
{
    int64_t whole = index == RESOURCE_DISK ? MAX(resource->whole.amount, 1) : resource->whole.amount,
            autos = 0;
    double stated = 0;
    VEC_FOREACH (type, types) {
        stated += (double)type->count * stated_amount(&type->wants[index], index, whole);
        autos += type->wants[index].kind == WANT_AUTO ? type->count : 0;
    }
    int64_t needed = whole_part(stated) + (index <= RESOURCE_MEMORY ? autos : 0);
    if (needed > whole && index != RESOURCE_DISK && index != RESOURCE_SWAP)
        return error_set(
            err, ERROR_INVALID,
            "the slots need %lld %s and the machine has %lld: lower NUM_SLOTS, NUM_SLOTS_TYPE_<n> or "
            "SLOT_TYPE_<n>",
            (long long)needed, resource->name, (long long)whole);

    double unstated = MAX((double)whole - stated, 0);
    int64_t odd_ones = index >= RESOURCE_GPUS && autos ? whole_part(unstated) % autos : 0;
    struct planned_slot *slot = plan->items;
    VEC_FOREACH (type, types) {
        for (int64_t i = 0; i < type->count; i++, slot++) {
            const struct want *want = &type->wants[index];
            double amount = want->kind == WANT_AUTO ? unstated / (double)autos + (odd_ones-- > 0)
                                                    : stated_amount(want, index, whole);
            if (index == RESOURCE_DISK)
                slot->disk_share = amount / MAX(stated, (double)whole);
            slot->portions[index].amount = whole_part(amount);
        }
    }
    return hand_out(plan, types, resource, index, whole, err);
}

bool slot_plan_make(struct slot_plan *plan, const struct config *config, const struct inventory *inventory,
                    struct error *err)
{
    __attribute__((cleanup(types_release))) struct slot_types types = {0};
    if (!read_types(&types, config, inventory, err))
        return false;
    VEC_FOREACH (type, &types)
        for (int64_t i = 0; i < type->count; i++)
            VEC_PUSH(plan,
                     (struct planned_slot){type->number, type->is_partitionable, portions_new(inventory), 0});
    for (size_t i = 0; i < inventory->count; i++)
        if (!divide(plan, &types, &inventory->items[i], i, err))
            return false;
    return true;
}

void slot_plan_release(struct slot_plan *plan, const struct inventory *inventory)
{
    VEC_FOREACH (slot, plan)
        portions_free(inventory, slot->portions);
    VEC_RELEASE(plan);
}

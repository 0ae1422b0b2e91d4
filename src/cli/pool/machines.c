#include "cli/pool/machines.h"

#include "base/text.h"
#include "cli/view/renderer.h"
#include "cli/view/sorter.h"

enum question {
    ASK_PLATFORM,
    ASK_CHILD_STATES,
    ASK_CHILD_ACTIVITIES,
    ASK_LARGEST_CHILD,
    QUESTION_COUNT,
};

static const char *const questions[QUESTION_COUNT] = {
    [ASK_PLATFORM] = "isString(OpSysAndVer) ? " PLATFORM_EXPR " : undefined",
    [ASK_CHILD_STATES] = "join(\",\", ChildState ?: {})",
    [ASK_CHILD_ACTIVITIES] = "join(\",\", ChildActivity ?: {})",
    [ASK_LARGEST_CHILD] = "max(ChildMemory)",
};

struct machines {
    struct totals *totals;
    bool totals_by_state;
    struct evaluator *evaluator;
    struct expr *questions[QUESTION_COUNT];
    struct sort_keys order;
    struct sorter *sorter;

    struct classad *row; /* being gathered */
    classad_visitor *visit;
    void *context;
};

struct machines *machines_new(struct totals *totals, bool totals_by_state, struct error *err)
{
    CLEANUP(machines_free) struct machines *machines = NEW(struct machines);
    *machines =
        (struct machines){totals, totals_by_state, evaluator_new(), .sorter = sorter_new(&machines->order)};
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        if (!(machines->questions[i] = expr_parse(questions[i], CLASSAD_OLD, err)))
            return NULL;
    static const char *const keys[] = {"Machine", "SlotTypeID", "Name"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!sort_keys_add(&machines->order, keys[i], false, err))
            return NULL;
    return TAKE(machines);
}

void machines_free(struct machines *machines)
{
    if (!machines)
        return;
    evaluator_free(machines->evaluator);
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        expr_unref(machines->questions[i]);
    sorter_free(machines->sorter);
    sort_keys_release(&machines->order);
    classad_unref(machines->row);
    free(machines);
}

static struct value ask(struct machines *machines, enum question question, const struct classad *slot)
{
    return eval_expr(machines->evaluator, machines->questions[question], slot, NULL);
}

static void ask_list(struct machines *machines, enum question question, const struct classad *slot,
                     struct strings *list)
{
    strings_split(list, value_to_string(ask(machines, question, slot), ""), ",");
}

static bool is_partitionable(const struct classad *slot)
{
    return classad_get_bool(slot, ATTR("PartitionableSlot"), false);
}

static bool is_used_up(const struct classad *slot)
{
    return is_partitionable(slot) && classad_get_real(slot, ATTR("Cpus"), 1) <= 0;
}

static void count_slot(struct machines *machines, struct classad *slot)
{
    struct value platform = ask(machines, ASK_PLATFORM, slot);
    AUTO_FREE char *key = platform.type == VALUE_STRING ? xstrdup(platform.string) : NULL;
    if (!machines->totals_by_state || !is_used_up(slot))
        totals_add(machines->totals, slot, key);
    if (!machines->totals_by_state || !is_partitionable(slot))
        return;
    AUTO_STRINGS struct strings states = {0};
    ask_list(machines, ASK_CHILD_STATES, slot, &states);
    AUTO_AD struct classad *child = classad_new(slot);
    VEC_FOREACH (state, &states) {
        classad_set_string(child, ATTR("State"), *state);
        totals_add(machines->totals, child, key);
    }
}

bool machines_add(struct classad *slot, void *context)
{
    struct machines *machines = context;
    if (machines->totals)
        count_slot(machines, slot);
    return sorter_add(slot, machines->sorter);
}

/* One letter for a partitionable slot and its children: "urgent" if any has it, and a star if they differ. */
static char family_letter(char own, bool own_counts, const struct strings *children,
                          char (*letter)(const char *), char urgent)
{
    char shared = own;
    if (!own_counts && children->count)
        shared = letter(children->items[0]);
    VEC_FOREACH (child, children) {
        if (letter(*child) == urgent)
            return urgent;
        if (letter(*child) != shared)
            shared = '*';
    }
    return shared;
}

static void find_state_code(struct machines *machines, const struct classad *slot, char code[3])
{
    AUTO_STRINGS struct strings states = {0};
    AUTO_STRINGS struct strings activities = {0};
    if (is_partitionable(slot)) {
        ask_list(machines, ASK_CHILD_STATES, slot, &states);
        ask_list(machines, ASK_CHILD_ACTIVITIES, slot, &activities);
    }
    char state = slot_state_letter(classad_get_string(slot, ATTR("State"), ""));
    char activity = slot_activity_letter(classad_get_string(slot, ATTR("Activity"), ""));
    bool own_counts = !(state == 'U' && is_used_up(slot));
    code[0] = family_letter(state, own_counts && state != 'D', &states, slot_state_letter, 'P');
    code[1] = family_letter(activity, own_counts, &activities, slot_activity_letter, 'v');
    code[2] = '\0';
}

/* The sum stays undefined as long as every amount is. */
static void add_amount(struct classad *row, attr_id sum, const struct classad *slot, attr_id amount,
                       bool counts)
{
    if (classad_has(slot, amount))
        classad_set_real(row, sum,
                         classad_get_real(row, sum, 0) + (counts ? classad_get_real(slot, amount, 0) : 0));
}

static void add_to_row(struct machines *machines, const struct classad *slot)
{
    struct classad *row = machines->row;
    char code[3];
    find_state_code(machines, slot, code);
    bool is_free = is_partitionable(slot) || !strchr("CMP", code[0]);
    const char *so_far = classad_get_string(row, ATTR("MachineStateCode"), code);
    for (size_t i = 0; i < 2 && so_far[i]; i++)
        if (so_far[i] != code[i])
            code[i] = '*';
    classad_set_string(row, ATTR("MachineStateCode"), code);

    add_amount(row, ATTR("MachineFreeCpus"), slot, ATTR("Cpus"), is_free);
    add_amount(row, ATTR("MachineFreeMemory"), slot, ATTR("Memory"), is_free);
    add_amount(row, ATTR("MachineJobStarts"), slot, ATTR("RecentJobStarts"), true);
    if (is_partitionable(slot))
        add_amount(row, ATTR("MachineSlots"), slot, ATTR("NumDynamicSlots"), true);
    else
        classad_set_real(row, ATTR("MachineSlots"), classad_get_real(row, ATTR("MachineSlots"), 0) + 1);

    double size = is_partitionable(slot) ? value_to_real(ask(machines, ASK_LARGEST_CHILD, slot), -1)
                                         : classad_get_real(slot, ATTR("Memory"), -1);
    if (size > classad_get_real(row, ATTR("MachineLargestSlot"), -1))
        classad_set_real(row, ATTR("MachineLargestSlot"), size);
}

static void finish_row(struct machines *machines)
{
    AUTO_AD struct classad *row = TAKE(machines->row);
    if (row)
        (void)machines->visit(row, machines->context);
}

static bool fold_slot(struct classad *slot, void *context)
{
    struct machines *machines = context;
    const struct classad *row = machines->row;
    const char *machine = classad_get_string(slot, ATTR("Machine"), "");
    bool same_machine = row && text_equal(machine, classad_get_string(row, ATTR("Machine"), ""));
    if (!same_machine ||
        classad_get_int(slot, ATTR("SlotTypeID"), 0) != classad_get_int(row, ATTR("SlotTypeID"), 0)) {
        finish_row(machines);
        const char *name = classad_get_string(slot, ATTR("Name"), "");
        AUTO_FREE char *indented = xasprintf("   %.*s", (int)strcspn(name, "@"), name);
        machines->row = classad_new(slot);
        classad_set_string(machines->row, ATTR("MachineLabel"), same_machine ? indented : machine);
    }
    add_to_row(machines, slot);
    return true;
}

void machines_visit(struct machines *machines, classad_visitor *visit, void *context)
{
    machines->visit = visit;
    machines->context = context;
    sorter_drain(machines->sorter, fold_slot, machines);
    finish_row(machines);
}

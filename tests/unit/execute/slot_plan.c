#include "unit/unit.h"

#include "execute/slots/slot_plan.h"

#define MACHINE "NUM_CPUS = 8\nMEMORY = 16000\n"

/* "cpus/memory/disk%" and any ids for each slot, or else the error. */
static void describe(const char *text, struct buffer *out)
{
    struct error err;
    CLEANUP(config_free) struct config *config = config_parse("STARTD", text, &err);
    assert_non_null(config);
    struct inventory inventory = {0};
    struct slot_plan plan = {0};
    bool made = inventory_load(&inventory, config, 1000000, 0, &err) &&
                slot_plan_make(&plan, config, &inventory, &err);
    if (!made)
        buffer_add_text(out, err.text);
    for (size_t i = 0; made && i < plan.count; i++) {
        const struct planned_slot *slot = &plan.items[i];
        buffer_printf(out, "%s%s%lld/%lld/%.0f%%", i ? " " : "", slot->is_partitionable ? "p" : "",
                      (long long)slot->portions[RESOURCE_CPUS].amount,
                      (long long)slot->portions[RESOURCE_MEMORY].amount, 100 * slot->disk_share);
        VEC_FOREACH (id, &slot->portions[RESOURCE_GPUS].ids)
            buffer_printf(out, "+%s", *id);
    }
    slot_plan_release(&plan, &inventory);
    inventory_release(&inventory);
}

static void machines_are_divided_as_configured(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {MACHINE, "p8/16000/100%"},
        {MACHINE "RESERVED_MEMORY = 1000\nMAX_NUM_CPUS = 6", "p6/15000/100%"},
        {MACHINE "NUM_SLOTS = 2", "4/8000/50% 4/8000/50%"},
        {MACHINE "use FEATURE : StaticSlots(1, 2, cpus=1)", "1/8000/50% 1/8000/50%"},
        {"NUM_CPUS = 3\nMEMORY = 300\nSLOT_TYPE_1 = 1/3\nNUM_SLOTS_TYPE_1 = 3",
         "1/100/33% 1/100/33% 1/100/33%"},
        {MACHINE "SLOT_TYPE_2 = 25%\nNUM_SLOTS_TYPE_2 = 1\nSLOT_TYPE_10 = auto\nNUM_SLOTS_TYPE_10 = 1\n"
                 "SLOT_TYPE_10_PARTITIONABLE = true",
         "2/4000/25% p6/12000/75%"},
        {MACHINE "slot_type_1 = C=1, RAM = 2 GB, 10%\nnum_slots_type_1 = $(NUM_CPUS) / 8", "1/2048/10%"},
        {MACHINE "MACHINE_RESOURCE_GPUs = a b c\nNUM_SLOTS = 2", "4/8000/50%+a+b 4/8000/50%+c"},
        {MACHINE
         "MACHINE_RESOURCE_GPUs = a, b\nSLOT_TYPE_1 = gpus=0\nNUM_SLOTS_TYPE_1 = 1\nNUM_SLOTS_TYPE_2 = 1",
         "4/8000/50% 4/8000/50%+a+b"},
        {MACHINE "SLOT_TYPE_1 = disk=2000000\nNUM_SLOTS_TYPE_1 = 2", "4/8000/50% 4/8000/50%"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer got = {0};
        describe(rows[i][0], &got);
        assert_string_equal(buffer_text(&got), rows[i][1]);
    }
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {MACHINE "NUM_SLOTS = 9", "need 9 Cpus and the machine has 8"},
        {MACHINE "SLOT_TYPE_1 = memory=9000\nNUM_SLOTS_TYPE_1 = 2", "need 18000 Memory"},
        {MACHINE "SLOT_TYPE_1 = cpus=many\nNUM_SLOTS_TYPE_1 = 1",
         "line 3: SLOT_TYPE_1: 'many' is not an amount"},
        {MACHINE "SLOT_TYPE_1 = 1/0\nNUM_SLOTS_TYPE_1 = 1", "'1/0' is not an amount"},
        {MACHINE "SLOT_TYPE_1 = 4\nNUM_SLOTS_TYPE_1 = 1", "write cpus=4"},
        {MACHINE "SLOT_TYPE_1 = tokens=1\nNUM_SLOTS_TYPE_1 = 1", "MACHINE_RESOURCE_tokens"},
        {MACHINE "MACHINE_RESOURCE_Tokens = -1", "line 3: MACHINE_RESOURCE_Tokens"},
        {MACHINE "MACHINE_RESOURCE_Memory = 5", "built in"},
        {MACHINE "RESERVED_MEMORY = 16000", "leaves nothing"},
        {MACHINE "NUM_SLOTS_TYPE_1 = 100000000000", "at most 10000 slots"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer got = {0};
        describe(rows[i][0], &got);
        assert_contains(buffer_text(&got), rows[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machines_are_divided_as_configured),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "client/machine_use.h"

#include <sys/param.h>

#include "classad/eval.h"
#include "client/pool_ads.h"

static const struct {
    const char *name, *left, *whole;
    double per_unit;
} resources[MACHINE_RESOURCE_COUNT] = {
    [MACHINE_CPUS] = {"cpus", "Cpus", "TotalSlotCpus", 1},
    [MACHINE_MEMORY_MB] = {"memory_mb", "Memory", "TotalSlotMemory", 1},
    [MACHINE_GPUS] = {"gpus", "GPUs", "TotalSlotGPUs", 1},
    [MACHINE_DISK_MB] = {"disk_mb", "Disk", "TotalSlotDisk", 1024},
};

const char *machine_resource_name(enum machine_resource resource)
{
    return resources[resource].name;
}

void machine_uses_release(struct machine_uses *machines)
{
    VEC_FOREACH (machine, &machines->list) {
        free((*machine)->name);
        free((*machine)->reason);
        classad_unref((*machine)->slot);
        free(*machine);
    }
    VEC_RELEASE(&machines->list);
    strmap_release(&machines->by_name);
}

static struct machine_use *machine_of(struct machine_uses *machines, struct classad *slot)
{
    const char *name = slot_machine_name(slot);
    struct machine_use *machine = strmap_get(&machines->by_name, name);
    if (!machine) {
        machine = NEW(struct machine_use);
        *machine = (struct machine_use){.name = xstrdup(name), .slot = classad_ref(slot)};
        VEC_PUSH(&machines->list, machine);
        (void)strmap_put(&machines->by_name, name, machine);
    }
    return machine;
}

static void note_state(struct machine_use *machine, const struct classad *slot, bool is_busy)
{
    enum machine_state state = is_busy ? MACHINE_BUSY : MACHINE_IDLE;
    const char *reason = "";
    if (!classad_get_bool(slot, ATTR("Healthy"), true)) {
        state = MACHINE_UNHEALTHY;
        reason = classad_get_string(slot, ATTR("HealthReason"), "");
    } else if (classad_get_bool(slot, ATTR("Draining"), false)) {
        state = is_busy ? MACHINE_DRAINING : MACHINE_DRAINED;
        reason = classad_get_string(slot, ATTR("DrainReason"), "");
    } else if (!is_busy && text_equal(classad_get_string(slot, ATTR("State"), ""), "Owner")) {
        state = MACHINE_OWNER;
    }
    if (state < machine->state)
        return;
    machine->state = state;
    free(machine->reason);
    machine->reason = xstrdup(reason);
}

/* A partitionable slot tells of its dynamic ones, so those are not fetched. */
static bool count_slot(struct classad *slot, void *machines)
{
    struct machine_use *machine = machine_of(machines, slot);
    const char *state = classad_get_string(slot, ATTR("State"), "");
    bool is_divided = classad_get_bool(slot, ATTR("PartitionableSlot"), false);
    bool is_claimed = text_equal(state, "Claimed") || text_equal(state, "Preempting");
    int64_t jobs = is_divided ? classad_get_int(slot, ATTR("NumDynamicSlots"), 0) : is_claimed;
    for (size_t i = 0; i < MACHINE_RESOURCE_COUNT; i++) {
        double left = classad_get_real(slot, attr_of(resources[i].left), 0);
        double whole = is_divided ? classad_get_real(slot, attr_of(resources[i].whole), left) : left;
        double used = !jobs ? 0 : is_divided ? MAX(whole - left, 0) : whole;
        machine->total[i] += whole / resources[i].per_unit;
        machine->used[i] += used / resources[i].per_unit;
    }
    machine->jobs += MIN(MAX(jobs, 0), INT32_MAX);
    note_state(machine, slot, jobs > 0);
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct machine_use *const *)a)->name, (*(struct machine_use *const *)b)->name);
}

bool machine_uses_fetch(struct channel *manager, struct machine_uses *machines, struct error *err)
{
    const struct msg_query query = {
        .source = QUERY_POOL,
        .ad_type = "Machine",
        .constraint = "DynamicSlot =!= true",
        .projection = "Name Machine State PartitionableSlot NumDynamicSlots Healthy HealthReason Draining "
                      "DrainReason OpSysAndVer Arch TotalLoadAvg DaemonStartTime Cpus Memory GPUs Disk "
                      "TotalSlotCpus TotalSlotMemory TotalSlotGPUs TotalSlotDisk"};
    if (!client_query(manager, &query, count_slot, machines, NULL, err))
        return false;
    if (machines->list.count)
        qsort((void *)machines->list.items, machines->list.count, sizeof(struct machine_use *), by_name);
    return true;
}

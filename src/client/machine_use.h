/* machine_use.h: each machine's slots taken together: what it has, how much of that jobs hold, and its state.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "client/client.h"

/* A machine is in the last of these that any of its slots is in. */
enum machine_state {
    MACHINE_IDLE,
    MACHINE_OWNER,
    MACHINE_BUSY,
    MACHINE_DRAINED,
    MACHINE_DRAINING,
    MACHINE_UNHEALTHY,
    MACHINE_STATE_COUNT,
};

enum machine_resource {
    MACHINE_CPUS,
    MACHINE_MEMORY_MB,
    MACHINE_GPUS,
    MACHINE_DISK_MB,
    MACHINE_RESOURCE_COUNT,
};

struct machine_use {
    char *name;
    struct classad *slot; /* one of them, with TotalLoadAvg, DaemonStartTime, OpSysAndVer and Arch */
    enum machine_state state;
    char *reason; /* for a drain or ill health; otherwise "" */
    int64_t jobs;
    double total[MACHINE_RESOURCE_COUNT], used[MACHINE_RESOURCE_COUNT];
};

/* A zeroed one is empty. */
struct machine_uses {
    VEC(struct machine_use *) list; /* in order of name */
    struct strmap by_name;
};

void machine_uses_release(struct machine_uses *machines);
#define AUTO_MACHINE_USES __attribute__((cleanup(machine_uses_release)))

bool machine_uses_fetch(struct channel *manager, struct machine_uses *machines, struct error *err);
/* As JSON has it: "cpus", "memory_mb" and so on. */
const char *machine_resource_name(enum machine_resource resource);

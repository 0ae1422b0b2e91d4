/* devices.h: a machine's GPUs. Any call may hang in the driver, so only commands use these, never a daemon.
 */
#pragma once

#include "base/text.h"
#include "gpu/nvml_api.h"

/* A whole device or, where one is divided by MIG, each of its parts. */
struct gpu {
    char uuid[NVML_TEXT_BYTES]; /* "GPU-..." or "MIG-..." */
    unsigned index;             /* of the whole device */
    nvml_handle handle, whole;
    struct strings properties; /* "Name=value" */
};

/* Zero it first. */
struct gpus {
    struct gpu *items;
    size_t count, capacity;
    struct nvml *nvml;
    struct strings warnings; /* about devices that were left out */
    char *absence;           /* why there is no library or driver to ask */
};

enum gpu_detail {
    GPU_BASIC = 1,
    GPU_EXTRA = 2,
    GPU_DYNAMIC = 4,
};

/* A machine with no library or no driver has none, and that is not an error. */
bool gpus_find(struct gpus *gpus, unsigned details, struct error *err);
/* "D,N,D,N...": N of each model D from a short list. */
bool gpus_simulate(struct gpus *gpus, const char *list, unsigned details, struct error *err);
void gpus_release(struct gpus *gpus);
#define AUTO_GPUS __attribute__((cleanup(gpus_release)))

enum gpu_naming {
    GPU_BY_SHORT_UUID,
    GPU_BY_UUID,
    GPU_BY_INDEX
};

/* A MIG part always goes by its whole UUID. The caller owns the result. */
char *gpu_id(const struct gpu *gpu, enum gpu_naming naming, const char *prefix) NEVER_NULL;

/* Each is negative if the device cannot tell. */
struct gpu_load {
    double busy; /* from 0 to 1 */
    double memory_mb;
};

struct gpu_load gpu_load_now(const struct gpus *gpus, const struct gpu *gpu);

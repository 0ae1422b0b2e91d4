/* nvml_api.h: the part of NVIDIA's management library that we use, declared here so that building needs
 * nothing of NVIDIA's. Its enumerations are ints, and a call returns 0 on success. */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"

enum {
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_GPU_IS_LOST = 15,

    NVML_CLOCK_SM = 1,
    NVML_TEMPERATURE_GPU = 0,
    NVML_MEMORY_ERROR_TYPE_CORRECTED = 0,
    NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    NVML_VOLATILE_ECC = 0,
    NVML_TEXT_BYTES = 96, /* holds any name, UUID or version */
};

typedef struct nvml_device *nvml_handle;

struct nvml_memory {
    unsigned long long total, free, used; /* bytes */
};

struct nvml_utilization {
    unsigned gpu, memory; /* percent of the time */
};

struct nvml_pci {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

#define NVML_CALLS(X)                                                                                      \
    X(nvmlInit_v2, (void))                                                                                 \
    X(nvmlSystemGetDriverVersion, (char *text, unsigned size))                                             \
    X(nvmlSystemGetCudaDriverVersion, (int *version))                                                      \
    X(nvmlDeviceGetCount_v2, (unsigned *count))                                                            \
    X(nvmlDeviceGetHandleByIndex_v2, (unsigned index, nvml_handle *device))                                \
    X(nvmlDeviceGetUUID, (nvml_handle device, char *text, unsigned size))                                  \
    X(nvmlDeviceGetName, (nvml_handle device, char *text, unsigned size))                                  \
    X(nvmlDeviceGetPciInfo_v3, (nvml_handle device, struct nvml_pci * pci))                                \
    X(nvmlDeviceGetMemoryInfo, (nvml_handle device, struct nvml_memory * memory))                          \
    X(nvmlDeviceGetCudaComputeCapability, (nvml_handle device, int *major, int *minor))                    \
    X(nvmlDeviceGetEccMode, (nvml_handle device, int *current, int *pending))                              \
    X(nvmlDeviceGetMaxClockInfo, (nvml_handle device, int clock, unsigned *mhz))                           \
    X(nvmlDeviceGetNumGpuCores, (nvml_handle device, unsigned *cores))                                     \
    X(nvmlDeviceGetUtilizationRates, (nvml_handle device, struct nvml_utilization * rates))                \
    X(nvmlDeviceGetFanSpeed, (nvml_handle device, unsigned *percent))                                      \
    X(nvmlDeviceGetPowerUsage, (nvml_handle device, unsigned *milliwatts))                                 \
    X(nvmlDeviceGetTemperature, (nvml_handle device, int sensor, unsigned *celsius))                       \
    X(nvmlDeviceGetTotalEccErrors, (nvml_handle device, int type, int counter, unsigned long long *count)) \
    X(nvmlDeviceGetMigMode, (nvml_handle device, unsigned *current, unsigned *pending))                    \
    X(nvmlDeviceGetMaxMigDeviceCount, (nvml_handle device, unsigned *count))                               \
    X(nvmlDeviceGetMigDeviceHandleByIndex, (nvml_handle device, unsigned index, nvml_handle *part))

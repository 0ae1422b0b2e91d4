/* A stand-in for NVIDIA's library. Each call reads the file that FAKE_NVML names, which has a line for each
 * device, "UUID MAJOR MINOR MIB BUSY_PERCENT USED_MIB". A UUID that begins "MIG-" is a part of the device
 * above it, and "lost" is a device that has fallen off the bus. A first word "hang" or "nodriver" is for all.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/nvml_api.h"

#define X(name, parameters) int name parameters;
NVML_CALLS(X)
#undef X
const char *nvmlErrorString(int result);

enum {
    MAJOR,
    MINOR,
    MEMORY,
    BUSY,
    USED,
    FIGURES
};

struct nvml_device {
    char uuid[NVML_TEXT_BYTES];
    unsigned figures[FIGURES];
};

static struct nvml_device devices[16];
static unsigned device_count;

static void read_devices(void)
{
    const char *path = getenv("FAKE_NVML");
    FILE *file = path ? fopen(path, "r") : NULL;
    char line[256];
    for (device_count = 0; file && device_count < 15 && fgets(line, sizeof line, file); device_count++) {
        char *at = line + strcspn(line, " \n");
        (void)snprintf(devices[device_count].uuid, NVML_TEXT_BYTES, "%.*s", (int)(at - line), line);
        for (int i = 0; i < FIGURES; i++)
            devices[device_count].figures[i] = (unsigned)strtoul(at, &at, 10);
    }
    if (file)
        (void)fclose(file);
}

static bool is_part(const struct nvml_device *device)
{
    return strncmp(device->uuid, "MIG-", 4) == 0;
}

static int give(unsigned *place, unsigned value)
{
    *place = value;
    return 0;
}

static int give_text(char *place, unsigned size, const char *text)
{
    (void)snprintf(place, size, "%s", text);
    return 0;
}

const char *nvmlErrorString(int result)
{
    return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Driver Not Loaded";
}

int nvmlInit_v2(void)
{
    read_devices();
    while (strcmp(devices[0].uuid, "hang") == 0)
        (void)pause();
    return strcmp(devices[0].uuid, "nodriver") == 0 ? NVML_ERROR_DRIVER_NOT_LOADED : 0;
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    return give_text(text, size, "550.54.15");
}

int nvmlSystemGetCudaDriverVersion(int *version)
{
    *version = 12040;
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 0;
    for (unsigned i = 0; i < device_count; i++)
        *count += !is_part(&devices[i]);
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_handle *device)
{
    *device = devices;
    while (is_part(*device) || index--)
        ++*device;
    return strcmp((*device)->uuid, "lost") == 0 ? NVML_ERROR_GPU_IS_LOST : 0;
}

int nvmlDeviceGetUUID(nvml_handle device, char *text, unsigned size)
{
    return give_text(text, size, device->uuid);
}

int nvmlDeviceGetName(nvml_handle device, char *text, unsigned size)
{
    return give_text(text, size, is_part(device) ? "Fake part" : "Fake");
}

int nvmlDeviceGetPciInfo_v3(nvml_handle device, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = 0x3b + (unsigned)(device - devices)};
    return 0;
}

int nvmlDeviceGetMemoryInfo(nvml_handle device, struct nvml_memory *memory)
{
    read_devices();
    *memory = (struct nvml_memory){.total = (unsigned long long)device->figures[MEMORY] << 20,
                                   .used = (unsigned long long)device->figures[USED] << 20};
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(nvml_handle device, int *major, int *minor)
{
    *major = (int)device->figures[MAJOR];
    *minor = (int)device->figures[MINOR];
    return 0;
}

int nvmlDeviceGetMaxClockInfo(nvml_handle device, int clock, unsigned *mhz)
{
    return device && clock == NVML_CLOCK_SM ? give(mhz, 1410) : NVML_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetNumGpuCores(nvml_handle device, unsigned *cores)
{
    return is_part(device) ? NVML_ERROR_NOT_SUPPORTED : give(cores, 2560);
}

int nvmlDeviceGetUtilizationRates(nvml_handle device, struct nvml_utilization *rates)
{
    read_devices();
    return is_part(device) ? NVML_ERROR_NOT_SUPPORTED : give(&rates->gpu, device->figures[BUSY]);
}

int nvmlDeviceGetTemperature(nvml_handle device, int sensor, unsigned *celsius)
{
    return is_part(device) || sensor != NVML_TEMPERATURE_GPU ? NVML_ERROR_NOT_SUPPORTED : give(celsius, 41);
}

int nvmlDeviceGetMigMode(nvml_handle device, unsigned *current, unsigned *pending)
{
    *pending = *current = is_part(device + 1);
    return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(nvml_handle device, unsigned *count)
{
    return give(count, is_part(device + 1) ? 7 : 0);
}

int nvmlDeviceGetMigDeviceHandleByIndex(nvml_handle device, unsigned index, nvml_handle *part)
{
    for (unsigned i = 0; i <= index; i++)
        if (!is_part(++device))
            return NVML_ERROR_NOT_FOUND;
    *part = device;
    return 0;
}

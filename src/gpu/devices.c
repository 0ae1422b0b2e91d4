#include "gpu/devices.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#include "classad/print.h"

enum {
    MIB = 1024 * 1024,
    MOST_SIMULATED = 64
};

struct nvml {
#define X(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NVML_CALLS(X)
#undef X
    const char *(*nvmlErrorString)(int result);
};

/* Older drivers lack some calls. */
#define CALL(nvml, name, ...) ((nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_ERROR_NOT_SUPPORTED)
#define ADD(gpu, ...) VEC_PUSH(&(gpu)->properties, xasprintf(__VA_ARGS__))

/* What is not known is 0 or empty, but -1 for "ecc". */
struct facts {
    char name[NVML_TEXT_BYTES];
    int major, minor;
    double memory_mb;
    int ecc;
    unsigned clock_mhz, cores;
    char bus[32];
};

static void add_string(struct gpu *gpu, const char *name, const char *text)
{
    AUTO_BUFFER struct buffer quoted = {0};
    value_print((struct value){.type = VALUE_STRING, .string = text}, CLASSAD_OLD, &quoted);
    if (*text)
        ADD(gpu, "%s=%s", name, buffer_text(&quoted));
}

static unsigned cores_per_unit(int major, int minor)
{
    if (major < 3)
        return major < 2 ? 8 : minor ? 48 : 32;
    if (major == 3)
        return 192;
    return major == 7 || ((major == 6 || major == 8) && !minor) ? 64 : 128;
}

static void describe(struct gpu *gpu, const struct facts *facts, unsigned details)
{
    add_string(gpu, "DeviceUuid", text_after(gpu->uuid, "GPU-") ?: gpu->uuid);
    add_string(gpu, "DeviceName", facts->name);
    add_string(gpu, "DevicePciBusId", facts->bus);
    if (facts->major)
        ADD(gpu, "Capability=%d.%d", facts->major, facts->minor);
    if (facts->memory_mb > 0)
        ADD(gpu, "GlobalMemoryMb=%.0f", facts->memory_mb);
    if (facts->ecc >= 0)
        ADD(gpu, "ECCEnabled=%s", facts->ecc ? "true" : "false");
    if ((details & GPU_EXTRA) && facts->clock_mhz)
        ADD(gpu, "ClockMhz=%u.00", facts->clock_mhz);
    if ((details & GPU_EXTRA) && facts->cores && facts->major) {
        ADD(gpu, "CoresPerCU=%u", cores_per_unit(facts->major, facts->minor));
        ADD(gpu, "ComputeUnits=%u", facts->cores / cores_per_unit(facts->major, facts->minor));
    }
}

static struct facts ask_facts(const struct nvml *nvml, const struct gpu *gpu)
{
    struct facts facts = {.ecc = -1};
    struct nvml_memory memory;
    struct nvml_pci pci;
    int pending = 0;
    (void)CALL(nvml, nvmlDeviceGetName, gpu->handle, facts.name, sizeof facts.name);
    (void)CALL(nvml, nvmlDeviceGetCudaComputeCapability, gpu->whole, &facts.major, &facts.minor);
    (void)CALL(nvml, nvmlDeviceGetMaxClockInfo, gpu->whole, NVML_CLOCK_SM, &facts.clock_mhz);
    (void)CALL(nvml, nvmlDeviceGetNumGpuCores, gpu->handle, &facts.cores);
    if (CALL(nvml, nvmlDeviceGetEccMode, gpu->whole, &facts.ecc, &pending) == NVML_ERROR_NOT_SUPPORTED)
        facts.ecc = 0;
    if (!CALL(nvml, nvmlDeviceGetMemoryInfo, gpu->handle, &memory))
        facts.memory_mb = (double)memory.total / MIB;
    if (!CALL(nvml, nvmlDeviceGetPciInfo_v3, gpu->whole, &pci))
        (void)snprintf(facts.bus, sizeof facts.bus, "%04X:%02X:%02X.0", pci.domain, pci.bus, pci.device);
    return facts;
}

static void describe_driver(const struct nvml *nvml, struct gpu *gpu)
{
    char version[NVML_TEXT_BYTES] = "";
    int cuda = 0;
    (void)CALL(nvml, nvmlSystemGetDriverVersion, version, sizeof version);
    add_string(gpu, "NvidiaDriver", version);
    if (CALL(nvml, nvmlSystemGetCudaDriverVersion, &cuda))
        return;
    ADD(gpu, "DriverVersion=%d.%d", cuda / 1000, cuda % 1000);
    ADD(gpu, "MaxSupportedVersion=%d", cuda);
}

static void describe_state(const struct nvml *nvml, struct gpu *gpu)
{
    unsigned number = 0;
    unsigned long long errors = 0;
    if (!CALL(nvml, nvmlDeviceGetFanSpeed, gpu->handle, &number))
        ADD(gpu, "FanSpeedPct=%u", number);
    if (!CALL(nvml, nvmlDeviceGetPowerUsage, gpu->handle, &number))
        ADD(gpu, "PowerUsage_mw=%u", number);
    if (!CALL(nvml, nvmlDeviceGetTemperature, gpu->handle, NVML_TEMPERATURE_GPU, &number))
        ADD(gpu, "DieTempC=%u", number);
    if (!CALL(nvml, nvmlDeviceGetTotalEccErrors, gpu->handle, NVML_MEMORY_ERROR_TYPE_CORRECTED,
              NVML_VOLATILE_ECC, &errors))
        ADD(gpu, "EccErrorsSingleBit=%llu", errors);
    if (!CALL(nvml, nvmlDeviceGetTotalEccErrors, gpu->handle, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
              NVML_VOLATILE_ECC, &errors))
        ADD(gpu, "EccErrorsDoubleBit=%llu", errors);
}

static const char *result_text(const struct nvml *nvml, int result)
{
    return nvml->nvmlErrorString ? nvml->nvmlErrorString(result) : "unknown error";
}

static int add_gpu(struct gpus *gpus, struct gpu gpu, unsigned details)
{
    int result = CALL(gpus->nvml, nvmlDeviceGetUUID, gpu.handle, gpu.uuid, sizeof gpu.uuid);
    if (result)
        return result;
    if (details) {
        struct facts facts = ask_facts(gpus->nvml, &gpu);
        describe(&gpu, &facts, details);
        describe_driver(gpus->nvml, &gpu);
    }
    if (details & GPU_DYNAMIC)
        describe_state(gpus->nvml, &gpu);
    VEC_PUSH(gpus, gpu);
    return 0;
}

static int add_device(struct gpus *gpus, unsigned index, unsigned details)
{
    const struct nvml *nvml = gpus->nvml;
    struct gpu gpu = {.index = index};
    unsigned is_divided = 0, pending = 0, parts = 0;
    int result = CALL(nvml, nvmlDeviceGetHandleByIndex_v2, index, &gpu.whole);
    if (result)
        return result;
    gpu.handle = gpu.whole;
    if (CALL(nvml, nvmlDeviceGetMigMode, gpu.whole, &is_divided, &pending) || !is_divided)
        return add_gpu(gpus, gpu, details);
    result = CALL(nvml, nvmlDeviceGetMaxMigDeviceCount, gpu.whole, &parts);
    for (unsigned part = 0; part < parts && !result; part++) {
        result = CALL(nvml, nvmlDeviceGetMigDeviceHandleByIndex, gpu.whole, part, &gpu.handle);
        result = result == NVML_ERROR_NOT_FOUND ? 0 : result ?: add_gpu(gpus, gpu, details);
    }
    return result;
}

bool gpus_find(struct gpus *gpus, unsigned details, struct error *err)
{
    void *library = dlopen(NVML_LIBRARY, RTLD_NOW);
    if (!library) {
        gpus->absence = xstrdup(dlerror());
        return true;
    }
    struct nvml *nvml = gpus->nvml = NEW(struct nvml);
#define X(name, parameters) nvml->name = dlsym(library, #name);
    NVML_CALLS(X)
    X(nvmlErrorString, )
#undef X
    unsigned count = 0;
    int result = CALL(nvml, nvmlInit_v2) ?: CALL(nvml, nvmlDeviceGetCount_v2, &count);
    if (result == NVML_ERROR_DRIVER_NOT_LOADED)
        gpus->absence = xstrdup(result_text(nvml, result));
    else if (result)
        return error_set(err, ERROR_SYSTEM, "NVML does not start: %s; see what nvidia-smi says",
                         result_text(nvml, result));
    for (unsigned index = 0; index < count; index++) {
        result = add_device(gpus, index, details);
        if (result)
            VEC_PUSH(&gpus->warnings, xasprintf("GPU %u is left out: %s", index, result_text(nvml, result)));
    }
    return true;
}

bool gpus_simulate(struct gpus *gpus, const char *list, unsigned details, struct error *err)
{
    static const struct facts models[] = {
        {"GeForce GT 330", 1, 2, 1024, 0, 1340, 96, ""},
        {"GeForce GTX 480", 2, 0, 1536, 0, 1400, 480, ""},
        {"Tesla V100-PCIE-16GB", 7, 0, 24220, 1, 1380, 5120, ""},
        {"TITAN RTX", 7, 5, 24220, 0, 1770, 4608, ""},
        {"A100-SXM4-40GB", 8, 0, 47661, 1, 1410, 2688, ""},
    };
    AUTO_STRINGS struct strings numbers = {0};
    strings_split(&numbers, *list ? list : "0", ",");
    for (size_t i = 0; i < numbers.count; i += 2) {
        int64_t model = 0, count = 1;
        if (!text_to_int(numbers.items[i], &model) || model < 0 || model >= (int64_t)COUNT_OF(models) ||
            (i + 1 < numbers.count && !text_to_int(numbers.items[i + 1], &count)) || count < 0 ||
            count > MOST_SIMULATED - (int64_t)gpus->count)
            return error_set(
                err, ERROR_INVALID,
                "-simulate takes pairs of a model from 0 to %zu and a count, for at most %d GPUs",
                COUNT_OF(models) - 1, MOST_SIMULATED);
        for (; count > 0; count--) {
            struct gpu gpu = {.index = (unsigned)gpus->count};
            struct facts facts = models[model];
            (void)snprintf(gpu.uuid, sizeof gpu.uuid, "GPU-%02x223334-4445-5667-899a-abbccddeeff0",
                           (0xa0 + 0x11 * gpu.index) % 256);
            (void)snprintf(facts.bus, sizeof facts.bus, "0000:%02X:00.0", 0x40 + gpu.index);
            if (details)
                describe(&gpu, &facts, details);
            VEC_PUSH(gpus, gpu);
        }
    }
    return true;
}

void gpus_release(struct gpus *gpus)
{
    VEC_FOREACH (gpu, gpus)
        strings_release(&gpu->properties);
    VEC_RELEASE(gpus);
    strings_release(&gpus->warnings);
    free(gpus->absence);
    free(gpus->nvml);
}

char *gpu_id(const struct gpu *gpu, enum gpu_naming naming, const char *prefix)
{
    if (naming == GPU_BY_UUID || gpu->handle != gpu->whole)
        return xstrdup(gpu->uuid);
    return naming == GPU_BY_INDEX ? xasprintf("%s%u", prefix, gpu->index)
                                  : xstrndup(gpu->uuid, strlen("GPU-01234567"));
}

struct gpu_load gpu_load_now(const struct gpus *gpus, const struct gpu *gpu)
{
    struct nvml_utilization rates;
    struct nvml_memory memory;
    return (struct gpu_load){
        CALL(gpus->nvml, nvmlDeviceGetUtilizationRates, gpu->handle, &rates) ? -1 : rates.gpu / 100.0,
        CALL(gpus->nvml, nvmlDeviceGetMemoryInfo, gpu->handle, &memory) ? -1
                                                                        : ceil((double)memory.used / MIB)};
}

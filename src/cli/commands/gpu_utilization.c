/* condor_gpu_utilization: the probe that measures GPUs' use, in the form that STARTD_CRON_<name>_METRICS
 * reads. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/options/option_table.h"
#include "gpu/devices.h"

static void report(const struct gpus *gpus, const struct gpu *gpu, double seconds)
{
    (void)fputs("SlotMergeConstraint = false", stdout);
    for (enum gpu_naming naming = GPU_BY_SHORT_UUID; naming <= GPU_BY_INDEX; naming++) {
        AUTO_FREE char *id = gpu_id(gpu, naming, "CUDA");
        (void)printf(" || stringListMember(\"%s\", AssignedGPUs)", id);
    }
    struct gpu_load load = gpu_load_now(gpus, gpu);
    if (load.busy >= 0)
        (void)printf("\nUptimeGPUsSeconds = %.3f", load.busy * seconds);
    if (load.memory_mb >= 0)
        (void)printf("\nUptimeGPUsMemoryPeakUsage = %.0f", load.memory_mb);
    (void)printf("\n- %s\n", gpu->uuid);
}

static bool refuse(void *context, const struct option_use *use, struct error *err)
{
    (void)context;
    return error_set(err, ERROR_INVALID, "it takes no arguments, such as '%s'", use->typed);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"", {NULL}, refuse};
    AUTO_GPUS struct gpus gpus = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, NULL, &err) || !gpus_find(&gpus, 0, &err))
        return command_fail(&err);
    /* NVML itself averages over at most the last second. */
    for (int64_t last = clock_steady_ms(); gpus.count && fflush(stdout) == 0;) {
        (void)sleep(1);
        int64_t now = clock_steady_ms();
        VEC_FOREACH (gpu, &gpus)
            report(&gpus, gpu, (double)(now - last) / 1000);
        last = now;
    }
    return 0;
}

const struct command command_gpu_utilization = {
    .name = "gpu_utilization",
    .htcondor_name = "condor_gpu_utilization",
    .summary = "Print how busy each GPU is, every second",
    .run = run,
};

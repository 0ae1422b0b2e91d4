/* condor_gpu_discovery: lists this machine's GPUs, as the attributes that its slots publish. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "gpu/listing.h"

enum {
    PROPERTIES = OPTION_FIRST_OWN,
    EXTRA,
    DYNAMIC,
    NESTED,
    NOT_NESTED,
    MIXED,
    DEVICE,
    TAG,
    PREFIX,
    SHORT_UUID,
    UUID,
    BY_INDEX,
    REPEAT,
    DIVIDE,
    PACKED,
    CRON,
    CONFIG,
    SIMULATE,
    VERBOSE,
    NVIDIA_ONLY,
};

enum {
    MOST_REPEATS = 1024
};

static const struct option_row options[] = {
    {"properties", 4, PROPERTIES, "", "Each GPU's name, memory, capability and driver"},
    {"extra", 3, EXTRA, "", "Its clock and cores too"},
    {"dynamic", 3, DYNAMIC, "", "Its temperature, power, fan and memory errors too"},
    {"nested", 4, NESTED, "", "One ad for each GPU, which matching needs; the default"},
    {"not-nested", 5, NOT_NESTED, "", "Plain attributes, named after each GPU"},
    {"mixed", 3, MIXED, "", "Give even what all have in common for each GPU"},
    {"device", 3, DEVICE, "N", "Only the GPU with this index; may be repeated"},
    {"tag", 3, TAG, "NAME", "The resource's name, in place of GPUs"},
    {"prefix", 3, PREFIX, "TEXT", "In place of CUDA, for -by-index and -not-nested"},
    {"short-uuid", 5, SHORT_UUID, "", "Ids such as GPU-1a2b3c4d; the default"},
    {"uuid", 2, UUID, "", "Whole UUIDs as ids"},
    {"by-index", 4, BY_INDEX, "", "Ids such as CUDA0"},
    {"repeat", 3, REPEAT, "", "Followed by N, or else 2: list each GPU that often, for jobs to share"},
    {"divide", 3, DIVIDE, "", "The same, and divide its memory"},
    {"packed", 3, PACKED, "", "Put each GPU's repeats together"},
    {"cron", 4, CRON, "", "Leave DetectedGPUs out, for use as a probe"},
    {"config", 4, CONFIG, "", "In the syntax of the configuration"},
    {"simulate", 3, SIMULATE, "[:MODEL,COUNT,...]", "Make GPUs up, of models 0 to 4"},
    {"verbose", 4, VERBOSE, "", "Say why none is found"},
    {"diagnostic", 4, VERBOSE, "", NULL},
    {"cuda", 4, NVIDIA_ONLY, "", NULL},
    {.name = "nvcuda", .shortest = 6, .id = OPTION_IGNORED},
    {.name = "cudart", .shortest = 6, .id = OPTION_IGNORED},
    OPTION_LACKED("dirty-environment", 4),
    OPTION_LACKED("opencl", 6),
    OPTION_LACKED("hip", 3),
    {0},
};

struct request {
    struct gpu_listing listing;
    unsigned details;
    VEC(int64_t) devices;
    const char *simulated;
    bool is_verbose, takes_count;
};

static bool apply_valued(struct request *request, const struct option_use *use, bool takes_count,
                         struct error *err)
{
    struct gpu_listing *listing = &request->listing;
    int64_t number = 0;
    if (use->id == OPTION_OPERAND)
        return (takes_count && text_to_int(use->typed, &listing->repeats) && listing->repeats > 0 &&
                listing->repeats <= MOST_REPEATS) ||
               error_set(err, ERROR_INVALID,
                         "'%s' is neither an option nor a count from 1 to %d after -repeat or -divide",
                         use->typed, MOST_REPEATS);
    if (use->id == DEVICE) {
        if (!option_number(use, 0, &number, err))
            return false;
        VEC_PUSH(&request->devices, number);
        return true;
    }
    *(use->id == TAG ? &listing->tag : &listing->prefix) = use->arguments[0];
    return text_is_name(use->arguments[0]) ||
           error_set(err, ERROR_INVALID, "%s takes letters, digits and '_', not '%s'", use->typed,
                     use->arguments[0]);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    struct gpu_listing *listing = &request->listing;
    int id = use->id;
    bool takes_count = request->takes_count;
    request->takes_count = id == REPEAT || id == DIVIDE;
    if (id == OPTION_OPERAND || id == DEVICE || id == TAG || id == PREFIX)
        return apply_valued(request, use, takes_count, err);
    if (id == PROPERTIES || id == EXTRA || id == DYNAMIC)
        request->details |= id == EXTRA ? GPU_EXTRA : id == DYNAMIC ? GPU_DYNAMIC : GPU_BASIC;
    if (id == NESTED || id == NOT_NESTED)
        listing->is_flat = id == NOT_NESTED;
    if (id == SHORT_UUID || id == UUID || id == BY_INDEX)
        listing->naming = id == UUID ? GPU_BY_UUID : id == BY_INDEX ? GPU_BY_INDEX : GPU_BY_SHORT_UUID;
    if (request->takes_count) {
        listing->repeats = MAX(listing->repeats, 2);
        listing->divides_memory = id == DIVIDE;
    }
    if (id == SIMULATE)
        request->simulated = use->modifiers;
    listing->is_mixed |= id == MIXED;
    listing->is_packed |= id == PACKED;
    listing->is_for_cron |= id == CRON;
    listing->is_for_config |= id == CONFIG;
    request->is_verbose |= id == VERBOSE;
    return true;
}

static void keep_chosen(const struct request *request, struct gpus *gpus)
{
    size_t kept = 0;
    VEC_FOREACH (gpu, gpus) {
        bool is_chosen = !request->devices.count;
        VEC_FOREACH (index, &request->devices)
            is_chosen |= *index == gpu->index;
        if (is_chosen)
            gpus->items[kept++] = *gpu;
        else
            strings_release(&gpu->properties);
    }
    gpus->count = kept;
}

static bool discover(const struct request *request, struct error *err)
{
    AUTO_GPUS struct gpus gpus = {0};
    if (request->simulated ? !gpus_simulate(&gpus, request->simulated, request->details, err)
                           : !gpus_find(&gpus, request->details, err))
        return false;
    if (gpus.absence && request->is_verbose)
        (void)fprintf(stderr, "NVML is not to be had: %s\n", gpus.absence);
    keep_chosen(request, &gpus);
    AUTO_BUFFER struct buffer out = {0};
    gpu_listing_print(&request->listing, &gpus, &out);
    (void)fputs(buffer_text(&out), stdout);
    AUTO_BUFFER struct buffer warnings = {0};
    strings_join(&gpus.warnings, "; ", &warnings);
    return !warnings.size || error_set(err, ERROR_SYSTEM, "%s", warnings.data);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {"[OPTION]...", {options, NULL}, apply};
    struct request request = {.listing = {.tag = "GPUs", .prefix = "CUDA", .repeats = 1}};
    struct error err;
    bool is_done = options_parse(&parser, argc, argv, &request, &err) && discover(&request, &err);
    VEC_RELEASE(&request.devices);
    return is_done ? 0 : command_fail(&err);
}

const struct command command_gpu_discovery = {
    .name = "gpu_discovery",
    .htcondor_name = "condor_gpu_discovery",
    .summary = "List this machine's GPUs",
    .run = run,
};

/* kuntur report: what a cluster's jobs requested against what they used, and what to request next time. */
#include <math.h>
#include <stdio.h>

#include "classad/eval.h"
#include "cli/command.h"
#include "cli/outcome/jobs.h"
#include "cli/outcome/verdict.h"

#define HEADROOM 1.2
#define CPU_TOLERANCE 0.1 /* of a core: measuring is not exact, and a little more only slows a job */

enum {
    OPTION_JSON = OPTION_FIRST_OWN,
    KIB_PER_MIB = 1024,
    MIB_PER_GIB = 1024,
    LEAST_STEP_MIB = 32,
    STEPS_PER_SIZE = 16,
};

enum resource {
    CPUS,
    MEMORY,
    DISK,
    RESOURCES
};

static const char usage[] =
    "[-json] CLUSTER[.PROC]\n\n"
    "Compares the CPU, memory and disk that the jobs requested with what they used, and suggests\n"
    "requests. Exits with 0, or with 3 if no job has been measured yet.\n\n"
    "Examples:\n"
    "  kuntur report 12\n"
    "  kuntur report --json 12 | jq .memory.suggested";

static const struct option_row options[] = {
    {"json", 1, OPTION_JSON, "", "Print a JSON object, with sizes in MiB"},
    {0},
};

static const char projection[] =
    OUTCOME_ATTRIBUTES " RequestCpus RequestMemory RequestDisk CpusProvisioned MemoryProvisioned "
                       "DiskProvisioned CpusUsage ResidentSetSize_RAW DiskUsage_RAW ScratchDirFileCount "
                       "HoldReasonCode HoldReasonSubCode LastHoldReasonCode LastHoldReasonSubCode";

static const char *const names[RESOURCES] = {"cpus", "memory", "disk"};

/* In cores or MiB. */
struct use {
    VEC(double) samples;
    double requested; /* the most that a job did */
    double outgrown;  /* the largest request that a job was held for exceeding */
    size_t stopped;   /* such jobs */
    double median, high, peak, suggested;
};

struct report {
    struct job_id id;
    bool as_json;
    size_t jobs, failed, unfinished;
    struct use uses[RESOURCES];
};

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct report *report = context;
    report->as_json |= use->id == OPTION_JSON;
    return use->id != OPTION_OPERAND || jobs_take_operand(use->typed, &report->id, err);
}

/* A request that is an expression may follow the usage, so then what the machine gave says more. */
static double request_of(const struct classad *job, attr_id request, attr_id provisioned)
{
    double asked = classad_get_real(job, request, 0);
    return classad_is_literal(job, request) ? asked : classad_get_real(job, provisioned, asked);
}

static bool has_outgrown(const struct classad *job, int64_t subcode)
{
    return (classad_get_int(job, ATTR("HoldReasonCode"), 0) == HOLD_OUT_OF_RESOURCES &&
            classad_get_int(job, ATTR("HoldReasonSubCode"), 0) == subcode) ||
           (job_has_failed(job) &&
            classad_get_int(job, ATTR("LastHoldReasonCode"), 0) == HOLD_OUT_OF_RESOURCES &&
            classad_get_int(job, ATTR("LastHoldReasonSubCode"), 0) == subcode);
}

/* "used" is negative if it was not measured. */
static void add_sample(struct use *use, double requested, double used, bool was_stopped)
{
    requested = isfinite(requested) ? requested : 0;
    use->requested = MAX(use->requested, requested);
    if (was_stopped) {
        use->stopped++;
        use->outgrown = MAX(use->outgrown, requested);
        used = MAX(used, requested);
    }
    if (used >= 0 && isfinite(used))
        VEC_PUSH(&use->samples, used);
}

static bool add_job(struct classad *job, void *context)
{
    struct report *report = context;
    report->jobs++;
    report->failed += job_has_failed(job);
    report->unfinished += !job_has_ended(job);
    /* Until a sandbox has been measured, DiskUsage is only the size of the input. */
    double disk =
        classad_has(job, ATTR("ScratchDirFileCount")) ? classad_get_real(job, ATTR("DiskUsage_RAW"), -1) : -1;
    add_sample(&report->uses[CPUS], request_of(job, ATTR("RequestCpus"), ATTR("CpusProvisioned")),
               classad_get_real(job, ATTR("CpusUsage"), -1), false);
    add_sample(&report->uses[MEMORY], request_of(job, ATTR("RequestMemory"), ATTR("MemoryProvisioned")),
               classad_get_real(job, ATTR("ResidentSetSize_RAW"), -1) / KIB_PER_MIB,
               has_outgrown(job, HOLD_SUBCODE_MEMORY));
    add_sample(&report->uses[DISK],
               request_of(job, ATTR("RequestDisk"), ATTR("DiskProvisioned")) / KIB_PER_MIB,
               disk / KIB_PER_MIB, has_outgrown(job, HOLD_SUBCODE_DISK));
    return true;
}

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double round_size_up(double mib)
{
    double step = LEAST_STEP_MIB;
    while (step * STEPS_PER_SIZE < mib)
        step *= 2;
    return MAX(ceil(mib / step), 1) * step;
}

/* Too little memory or disk stops a job, so those go by the peak. */
static void summarize(struct use *use, enum resource resource)
{
    size_t count = use->samples.count;
    if (!count)
        return;
    qsort(use->samples.items, count, sizeof(double), ascending);
    use->median = use->samples.items[(count - 1) / 2];
    use->high = use->samples.items[(count * 95 - 1) / 100];
    use->peak = use->samples.items[count - 1];
    use->suggested = resource == CPUS ? MAX(ceil(use->high - CPU_TOLERANCE), 1)
                                      : round_size_up(MAX(use->peak * HEADROOM, 2 * use->outgrown));
}

static void print_amount(double amount, enum resource resource)
{
    if (resource == CPUS)
        (void)printf(" %11.2f", amount);
    else if (amount < MIB_PER_GIB)
        (void)printf(" %8.1f MB", amount);
    else
        (void)printf(" %8.1f GB", amount / MIB_PER_GIB);
}

static void print_suggestion(const struct use *use, enum resource resource)
{
    bool in_gib = resource != CPUS && fmod(use->suggested, MIB_PER_GIB) == 0;
    (void)printf("  request_%s = %.0f%s\n", names[resource], use->suggested / (in_gib ? MIB_PER_GIB : 1),
                 resource == CPUS ? ""
                 : in_gib         ? " GB"
                                  : " MB");
    if (use->stopped)
        (void)printf(
            "  # %zu job(s) were stopped for using more %s than they requested, so that is a guess\n",
            use->stopped, names[resource]);
}

static void print_text(const struct report *report, bool is_measured)
{
    (void)printf("Cluster %d: %zu job(s), %zu failed, %zu not ended\n\n%-7s %11s %11s %11s %11s %9s\n",
                 report->id.cluster, report->jobs, report->failed, report->unfinished, "", "REQUESTED",
                 "MEDIAN", "95%", "PEAK", "MEASURED");
    for (enum resource resource = 0; resource < RESOURCES; resource++) {
        const struct use *use = &report->uses[resource];
        const double amounts[] = {use->requested, use->median, use->high, use->peak};
        (void)printf("%-7s", names[resource]);
        for (size_t i = 0; i < COUNT_OF(amounts); i++)
            if (!i || use->samples.count)
                print_amount(amounts[i], resource);
            else
                (void)printf(" %11s", "-");
        (void)printf(" %9zu\n", use->samples.count);
    }
    (void)puts(!is_measured         ? "\nNo job has been measured yet."
               : report->unfinished ? "\nSuggested so far; jobs that have not ended may need more:"
                                    : "\nSuggested:");
    for (enum resource resource = 0; resource < RESOURCES; resource++)
        if (report->uses[resource].samples.count)
            print_suggestion(&report->uses[resource], resource);
}

static void print_json(const struct report *report)
{
    (void)printf("{\"cluster\": %d, \"jobs\": %zu, \"failed\": %zu, \"unfinished\": %zu", report->id.cluster,
                 report->jobs, report->failed, report->unfinished);
    for (enum resource resource = 0; resource < RESOURCES; resource++) {
        const struct use *use = &report->uses[resource];
        (void)printf(",\n \"%s\": {\"requested\": %.10g, \"measured\": %zu, \"stopped\": %zu",
                     names[resource], use->requested, use->samples.count, use->stopped);
        if (use->samples.count)
            (void)printf(", \"median\": %.3f, \"p95\": %.3f, \"peak\": %.3f, \"suggested\": %.0f",
                         use->median, use->high, use->peak, use->suggested);
        (void)putchar('}');
    }
    (void)puts("}");
}

static int tell(struct report *report)
{
    bool is_measured = false;
    for (enum resource resource = 0; resource < RESOURCES; resource++) {
        summarize(&report->uses[resource], resource);
        is_measured |= report->uses[resource].samples.count > 0;
    }
    if (report->as_json)
        print_json(report);
    else
        print_text(report, is_measured);
    return is_measured ? 0 : EXIT_UNFINISHED;
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct report report = {0};
    struct error err;
    if (!options_parse(&parser, argc, argv, &report, &err))
        return command_fail(&err);
    CLEANUP(config_free) struct config *config = config_load("TOOL", &err);
    AUTO_CHANNEL struct channel *channel = config ? client_open_access(config, NULL, NULL, &err) : NULL;
    bool ok = channel && jobs_visit(channel, report.id, projection, add_job, &report, &err);
    int status = ok ? tell(&report) : command_fail(&err);
    for (size_t i = 0; i < RESOURCES; i++)
        VEC_RELEASE(&report.uses[i].samples);
    return status;
}

const struct command command_report = {
    .name = "report",
    .summary = "Compare what a cluster requested with what it used",
    .run = run,
};

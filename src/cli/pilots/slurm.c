/* All that pilots know of Slurm. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/pilots/engine.h"

static bool submit(const char *name, const struct allocation *size, const struct strings *options,
                   const char *script, struct error *err)
{
    AUTO_BUFFER struct buffer command = {0};
    buffer_printf(&command, "sbatch --nodes=1 --ntasks=1 --no-requeue --output=%%x.out");
    buffer_printf(&command, " --cpus-per-task=%" PRId64 " --mem=%" PRId64 "M --time=0:%" PRId64, size->cpus,
                  size->memory_mb, size->seconds);
    if (size->gpus)
        buffer_printf(&command, " --gres=gpu:%" PRId64, size->gpus);
    /* The name comes last and wins, since a pilot is known by it. */
    AUTO_STRINGS struct strings words = {0};
    VEC_FOREACH (option, options)
        strings_add(&words, *option);
    VEC_PUSH(&words, xasprintf("--job-name=%s", name));
    return engine_call(buffer_text(&command), &words, script, NULL, err);
}

/* A user's own filters would hide pilots, and so lift the cap. */
static bool ask_queue(const char *arguments, struct strings *lines, struct error *err)
{
    static const char *const filters[] = {"SQUEUE_ACCOUNT",   "SQUEUE_LICENSES", "SQUEUE_NAMES",
                                          "SQUEUE_PARTITION", "SQUEUE_QOS",      "SQUEUE_STATES"};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        (void)unsetenv(filters[i]);
    (void)setenv("SLURM_TIME_FORMAT", "%s", 1);
    AUTO_FREE char *command = xasprintf("squeue --noheader --all --user=%u %s", getuid(), arguments);
    return engine_call(command, NULL, NULL, lines, err);
}

static int64_t number_in(const char *text)
{
    int64_t value;
    return text && text_to_int(text, &value) && value > 0 ? value : 0;
}

/* A job can be COMPLETING for hours, when its node has died. */
static bool list(engine_job_visitor *visit, void *context, struct error *err)
{
    AUTO_STRINGS struct strings lines = {0};
    if (!ask_queue("--format=%i|%T|%V|%r|%j", &lines, err))
        return false;
    VEC_FOREACH (line, &lines) {
        char *name = *line;
        const char *id = strsep(&name, "|"), *state = strsep(&name, "|"), *submitted = strsep(&name, "|");
        const char *reason = strsep(&name, "|");
        if (name && !text_equal(state, "COMPLETING"))
            visit(&(struct engine_job){id, name, text_equal(state, "PENDING") ? reason : NULL,
                                       number_in(submitted)},
                  context);
    }
    return true;
}

static bool withdraw(const char *id, struct error *err)
{
    AUTO_FREE char *command = xasprintf("scancel --state=PENDING %s", id);
    return engine_call(command, NULL, NULL, NULL, err);
}

/* Only since 23.02 does the environment tell. */
static int64_t end_time(void)
{
    int64_t told = number_in(getenv("SLURM_JOB_END_TIME"));
    AUTO_STRINGS struct strings lines = {0};
    AUTO_FREE char *arguments = xasprintf("--format=%%e --jobs=%" PRId64, number_in(getenv("SLURM_JOB_ID")));
    return !told && ask_queue(arguments, &lines, &(struct error){0}) && lines.count
               ? number_in(lines.items[0])
               : told;
}

static void measure(struct allocation *size, struct strings *gpus)
{
    int64_t asked_at = clock_wall_seconds(); /* a controller that is down takes long not to answer */
    int64_t end = end_time() ?: asked_at + size->seconds;
    size->cpus = number_in(getenv("SLURM_CPUS_ON_NODE")) ?: size->cpus;
    size->memory_mb = number_in(getenv("SLURM_MEM_PER_NODE")) ?: size->memory_mb;
    size->seconds = end - clock_wall_seconds();
    if (getenv("SLURM_JOB_GPUS"))
        strings_split(gpus, getenv("CUDA_VISIBLE_DEVICES") ?: "", ",");
}

const struct engine engine_slurm = {"slurm", submit, list, withdraw, measure};

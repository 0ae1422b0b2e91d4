/* All that pilots know of Slurm. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/pilots/engine.h"

static bool submit(const char *name, const struct allocation *size, const struct strings *options,
                   const char *script, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    AUTO_BUFFER struct buffer said = {0};
    AUTO_FREE char *command = xasprintf("sbatch --nodes=1 --ntasks=1 --no-requeue --output=%%x.out "
                                        "--cpus-per-task=%" PRId64 " --mem=%" PRId64 "M --time=0:%" PRId64,
                                        size->cpus, size->memory_mb, size->seconds);
    AUTO_FREE char *naming = xasprintf("--job-name=%s", name);
    strings_split(&words, command, " ");
    VEC_FOREACH (option, options)
        strings_add(&words, *option);
    strings_add(&words, naming);
    return engine_call(&words, script, &said, err);
}

static bool list(engine_job_visitor *visit, void *context, struct error *err)
{
    AUTO_STRINGS struct strings words = {0}, lines = {0};
    AUTO_BUFFER struct buffer said = {0};
    AUTO_FREE char *command = xasprintf("squeue --noheader --all --user=%u --format=%%i|%%T|%%j", getuid());
    strings_split(&words, command, " ");
    if (!engine_call(&words, "", &said, err))
        return false;
    strings_split(&lines, buffer_text(&said), "\n");
    VEC_FOREACH (line, &lines) {
        char *name = *line;
        const char *id = strsep(&name, "|"), *state = strsep(&name, "|");
        if (name)
            visit(&(struct engine_job){id, name, text_equal(state, "PENDING")}, context);
    }
    return true;
}

static bool withdraw(const char *id, struct error *err)
{
    AUTO_STRINGS struct strings words = {0};
    AUTO_BUFFER struct buffer said = {0};
    strings_split(&words, "scancel --state=PENDING", " ");
    strings_add(&words, id);
    return engine_call(&words, "", &said, err);
}

static int64_t variable(const char *name)
{
    int64_t value;
    return text_to_int(getenv(name) ?: "", &value) && value > 0 ? value : 0;
}

static void measure(struct allocation *size)
{
    int64_t end = variable("SLURM_JOB_END_TIME");
    size->cpus = variable("SLURM_CPUS_ON_NODE") ?: size->cpus;
    size->memory_mb = variable("SLURM_MEM_PER_NODE") ?: size->memory_mb;
    size->seconds = end ? end - clock_wall_seconds() : size->seconds;
}

const struct engine engine_slurm = {"slurm", submit, list, withdraw, measure};

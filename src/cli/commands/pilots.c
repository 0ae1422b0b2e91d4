/* kuntur pilots: grows the pool onto another batch system. */
#include "cli/pilots/pilots.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/options/option_table.h"
#include "net/address.h"
#include "submit/size.h"

enum {
    OPTION_MAX = OPTION_FIRST_OWN,
    OPTION_CPUS,
    OPTION_MEMORY,
    OPTION_GPUS,
    OPTION_TIME,
    OPTION_WAIT,
    OPTION_IDLE,
    OPTION_DRAIN,
    OPTION_INTERVAL,
    OPTION_NAME,
    OPTION_MANAGER,
    OPTION_CONFIG,
    OPTION_WITH,
    OPTION_EVERYONE,
    OPTION_PROGRAMS,
    OPTION_STATUS,
    OPTION_JSON,
    OPTION_INSIDE,
};

enum {
    USUAL_MB_PER_CPU = 2048,
    MAX_NAME_LENGTH = 32
};

static const struct engine *const engines[] = {&engine_slurm};

static const char usage[] =
    "slurm [OPTION]...\n\n"
    "Keeps Slurm jobs in flight that each join this pool as a machine, while jobs wait here.\n"
    "It runs until it is interrupted. A TIME is in seconds, or ends in s, m, h or d.\n\n"
    "Examples:\n"
    "  kuntur pilots slurm -max 20 -cpus 8 -memory 16G -time 12h\n"
    "  kuntur pilots slurm -with --partition=short -with --account=physics\n"
    "  kuntur pilots slurm -status";

static const struct option_row options[] = {
    {"max", 3, OPTION_MAX, "N", "The most pilots, waiting and running (10)"},
    {"cpus", 2, OPTION_CPUS, "N", "Cores for each (1)"},
    {"memory", 2, OPTION_MEMORY, "SIZE", "Memory for each, in MiB or with a unit (2G a core)"},
    {"gpus", 1, OPTION_GPUS, "N", "GPUs for each; it then takes only jobs that ask for one (0)"},
    {"time", 1, OPTION_TIME, "TIME", "Wall time for each (4h)"},
    {"idle", 2, OPTION_IDLE, "TIME", "How long one stays without a job (2m)"},
    {"drain", 1, OPTION_DRAIN, "TIME", "How long before its end one stops taking jobs (a tenth of -time)"},
    {"wait", 2, OPTION_WAIT, "TIME", "How long one may wait in Slurm before it is replaced (1d)"},
    {"interval", 3, OPTION_INTERVAL, "TIME", "Between looks at the two queues (15s)"},
    {"name", 1, OPTION_NAME, "WORD", "Tells these pilots from your others (pilot)"},
    {"manager", 3, OPTION_MANAGER, "HOST:PORT", "The manager, as the nodes reach it (its own address)"},
    {"config", 2, OPTION_CONFIG, "FILE", "Further configuration for each pilot"},
    {"programs", 1, OPTION_PROGRAMS, "PATH",
     "Kuntur's folder of programs, or its tarball, on the nodes (as here)"},
    {"with", 2, OPTION_WITH, "OPTION", "An option for sbatch; may be repeated"},
    {"everyone", 2, OPTION_EVERYONE, "", "Run other users' jobs too, under your account"},
    {"status", 1, OPTION_STATUS, "", "Show the pilots and the demand for them, and send none"},
    {"json", 1, OPTION_JSON, "", "Print the status as JSON; while running, a line at each change"},
    {"inside", 6, OPTION_INSIDE, "", NULL},
    {0},
};

struct request {
    struct pilot_plan plan;
    bool is_inside, only_shows;
};

static bool read_time(const struct option_use *use, int64_t *seconds, struct error *err)
{
    static const char units[] = "smhd";
    static const int64_t factors[] = {1, 60, 3600, 86400};
    char *end;
    int64_t count = strtoll(use->arguments[0], &end, 10);
    const char *unit = *end ? strchr(units, *end++) : units;
    if (!unit || *end || count < 1 || count > INT32_MAX / factors[unit - units])
        return error_set(err, ERROR_INVALID, "%s needs a time such as 90s, 30m or 4h, not '%s'", use->typed,
                         use->arguments[0]);
    *seconds = count * factors[unit - units];
    return true;
}

static bool read_memory(const char *text, int64_t *megabytes, struct error *err)
{
    struct size size = {0};
    const char *rest = size_read(text, SIZE_MIB, &size);
    *megabytes = size.amount;
    return (rest && !*rest && size.amount > 0) ||
           error_set(err, ERROR_INVALID, "-memory needs a size such as 4096 or 4G, not '%s'", text);
}

static bool choose_engine(struct pilot_plan *plan, const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(engines) && !plan->engine; i++)
        if (text_equal(engines[i]->name, name)) {
            plan->engine = engines[i];
            return true;
        }
    return error_set(err, ERROR_INVALID, "unexpected '%s': say 'kuntur pilots slurm'", name);
}

static bool apply(void *context, const struct option_use *use, struct error *err)
{
    struct request *request = context;
    struct pilot_plan *plan = &request->plan;
    switch (use->id) {
    case OPTION_EVERYONE:
        plan->serves_everyone = true;
        return true;
    case OPTION_STATUS:
        request->only_shows = true;
        return true;
    case OPTION_JSON:
        plan->speaks_json = true;
        return true;
    case OPTION_PROGRAMS:
        plan->programs = use->arguments[0];
        return *plan->programs || error_set(err, ERROR_INVALID, "-programs needs a folder or a tarball");
    case OPTION_GPUS:
        return option_number(use, 0, &plan->size.gpus, err);
    case OPTION_WAIT:
        return read_time(use, &plan->wait_seconds, err);
    case OPTION_MAX:
        return option_number(use, 1, &plan->most, err);
    case OPTION_CPUS:
        return option_number(use, 1, &plan->size.cpus, err);
    case OPTION_MEMORY:
        return read_memory(use->arguments[0], &plan->size.memory_mb, err);
    case OPTION_TIME:
        return read_time(use, &plan->size.seconds, err);
    case OPTION_IDLE:
        return read_time(use, &plan->idle_seconds, err);
    case OPTION_DRAIN:
        return read_time(use, &plan->drain_seconds, err);
    case OPTION_INTERVAL:
        return read_time(use, &plan->interval_seconds, err);
    case OPTION_NAME:
        plan->name = use->arguments[0];
        return true;
    case OPTION_MANAGER:
        plan->manager = use->arguments[0];
        return address_parse(plan->manager, &(struct address){0}, err);
    case OPTION_CONFIG:
        plan->config_file = use->arguments[0];
        return true;
    case OPTION_WITH:
        strings_add(&plan->engine_options, use->arguments[0]);
        return true;
    case OPTION_INSIDE:
        request->is_inside = true;
        return true;
    default:
        return choose_engine(plan, use->typed, err);
    }
}

static bool complete(struct pilot_plan *plan, struct error *err)
{
    size_t length = strspn(plan->name, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (!plan->engine)
        return error_set(err, ERROR_INVALID, "say 'kuntur pilots slurm': -help lists the options");
    if (!length || length > MAX_NAME_LENGTH || plan->name[length])
        return error_set(err, ERROR_INVALID, "-name takes up to %d small letters and digits",
                         MAX_NAME_LENGTH);
    if (plan->size.cpus > UINT16_MAX)
        return error_set(err, ERROR_LIMIT, "-cpus can be %d at most", UINT16_MAX);
    plan->size.memory_mb = plan->size.memory_mb ?: plan->size.cpus * USUAL_MB_PER_CPU;
    plan->drain_seconds = plan->drain_seconds ?: plan->size.seconds / 10 ?: 1;
    return plan->drain_seconds + pilot_margin_seconds(plan->size.seconds) < plan->size.seconds ||
           error_set(err, ERROR_INVALID, "-drain leaves no time for jobs: shorten it, or raise -time");
}

static bool act(struct request *request, struct error *err)
{
    struct pilot_plan *plan = &request->plan;
    if (!complete(plan, err))
        return false;
    if (!request->is_inside && plan->idle_seconds < 2 * plan->interval_seconds)
        return error_set(err, ERROR_INVALID,
                         "-idle must be at least twice -interval, or pilots leave unseen");
    if (geteuid() == 0)
        return error_set(err, ERROR_DENIED,
                         "pilots are unprivileged: run this as an ordinary user, not root");
    if (request->only_shows)
        return fleet_show(plan, err);
    sigset_t stops;
    (void)sigemptyset(&stops);
    (void)sigaddset(&stops, SIGTERM);
    (void)sigaddset(&stops, SIGINT);
    (void)sigprocmask(SIG_BLOCK, &stops, NULL);
    return (request->is_inside ? node_run : fleet_run)(plan, &stops, err);
}

static int run(int argc, char **argv)
{
    static const struct option_parser parser = {usage, {options}, apply};
    struct request request = {.plan = {.size = {.cpus = 1, .seconds = INT64_C(4) * 3600},
                                       .most = 10,
                                       .idle_seconds = 120,
                                       .interval_seconds = 15,
                                       .wait_seconds = INT64_C(24) * 3600,
                                       .name = "pilot"}};
    struct error err;
    bool ok = options_parse(&parser, argc, argv, &request, &err) && act(&request, &err);
    strings_release(&request.plan.engine_options);
    return ok ? 0 : command_fail(&err);
}

const struct command command_pilots = {
    .name = "pilots",
    .summary = "Grow the pool onto a Slurm cluster while jobs wait",
    .run = run,
};

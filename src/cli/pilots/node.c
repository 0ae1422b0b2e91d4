/* One pilot: runs a master in a scratch directory, and tells it when to leave. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "cli/pilots/pilots.h"
#include "client/client.h"
#include "net/role.h"
#include "net/token.h"

enum {
    MAX_ORDERS_BYTES = 1 << 20,
};

/* On the wall clock. */
struct timetable {
    int64_t started_at, drains_at, ends_at;
    int64_t kills_at; /* jobs that were asked to stop at the end have had their time */
};

/* With less time than was asked for, the drain shrinks in proportion. */
static struct timetable timetable_for(const struct pilot_plan *plan, int64_t seconds)
{
    int64_t now = clock_wall_seconds(), margin = pilot_margin_seconds(seconds), end = now + seconds - margin;
    return (struct timetable){.started_at = now,
                              .drains_at = end - plan->drain_seconds * seconds / plan->size.seconds,
                              .ends_at = end,
                              .kills_at = end + margin / 2};
}

static void add_policy(struct buffer *text, const struct allocation *size, const struct timetable *times)
{
    buffer_printf(text, "NUM_CPUS = %" PRId64 "\nMEMORY = %" PRId64 "\n", size->cpus, size->memory_mb);
    buffer_printf(text,
                  "PilotStartedAt = %" PRId64 "\nPilotDrainsAt = %" PRId64 "\nPilotEndsAt = %" PRId64 "\n",
                  times->started_at, times->drains_at, times->ends_at);
    buffer_printf(text, "SHUTDOWN_GRACEFUL_TIMEOUT = %" PRId64 "\nMachineMaxVacateTime = %" PRId64 "\n",
                  size->seconds, times->kills_at - times->ends_at);
    buffer_add_text(
        text, "IsPilot = true\n"
              "STARTD_ATTRS = $(STARTD_ATTRS) IsPilot PilotStartedAt PilotDrainsAt PilotEndsAt\n"
              "MaxJobRetirementTime = $(PilotEndsAt) + $(MachineMaxVacateTime) - (MY.JobStart ?: time())\n");
}

/* The node's other GPUs may be visible, but are other jobs'. */
static bool add_gpus(struct buffer *text, const struct pilot_plan *plan, const struct strings *gpus,
                     struct error *err)
{
    if (!plan->size.gpus) {
        buffer_add_text(text, "STARTD_DETECT_GPUS = false\n");
        return true;
    }
    buffer_add_text(text, "STARTD_DETECT_GPUS = -properties $(GPU_DISCOVERY_EXTRA)");
    VEC_FOREACH (gpu, gpus) {
        if (!text_to_int(*gpu, &(int64_t){0}))
            return error_set(err, ERROR_UNSUPPORTED,
                             "a pilot takes only whole GPUs, by their index, not '%s'", *gpu);
        buffer_printf(text, " -device %s", *gpu);
    }
    buffer_add_char(text, '\n');
    return gpus->count ||
           error_set(err, ERROR_NOT_FOUND, "%s has not said which GPUs are this job's", plan->engine->name);
}

static bool furnish(const struct pilot_plan *plan, const char *home, struct timetable *times,
                    struct error *err)
{
    AUTO_BUFFER struct buffer orders = {0}, text = {0};
    AUTO_TOKEN struct token token = {0};
    if (!fd_read_all(STDIN_FILENO, "standard input", MAX_ORDERS_BYTES, &orders, err))
        return false;
    size_t length = strcspn(buffer_text(&orders), "\n");
    AUTO_FREE char *line = xstrndup(buffer_text(&orders), length);
    if (!token_parse(line, &token, err) || !token_check_time(&token, clock_wall_seconds(), err))
        return false;
    struct allocation size = plan->size;
    AUTO_STRINGS struct strings gpus = {0};
    plan->engine->measure(&size, &gpus);
    size.seconds =
        MAX(MIN(MIN(size.seconds, plan->size.seconds), token.expires_at - clock_wall_seconds()), 0);
    *times = timetable_for(plan, size.seconds);
    buffer_printf(&text, "LOCAL_DIR = %s%s\n", home, buffer_text(&orders) + length);
    add_policy(&text, &size, times);
    AUTO_FREE char *tokens = path_join(home, "tokens.d"), *token_file = path_join(tokens, "pool");
    AUTO_FREE char *config_file = path_join(home, "config");
    (void)setenv("CONDOR_CONFIG", config_file, 1);
    log_info("%" PRId64 " cores and %" PRId64 " MiB for %" PRId64 " s, in %s", size.cpus, size.memory_mb,
             size.seconds, home);
    return add_gpus(&text, plan, &gpus, err) && directory_make(tokens, 0700, err) &&
           file_replace(token_file, bytes_of_text(line), 0600, err) &&
           file_replace(config_file, buffer_bytes(&text), 0600, err);
}

struct activity {
    int64_t claims, starts;
};

static bool note_slot(struct classad *slot, void *context)
{
    struct activity *activity = context;
    activity->claims += pilot_slot_claims(slot);
    activity->starts = classad_get_int(slot, ATTR("JobStarts"), 0);
    return true;
}

/* Whether it has a job, or has had one since the last call. */
static bool is_in_use(const struct config *config, struct activity *last)
{
    struct error err;
    struct activity now = {0};
    const struct msg_query query = {.source = QUERY_POOL,
                                    .ad_type = "Machine",
                                    .constraint = PILOT_SLOTS,
                                    .projection = "NumDynamicSlots State JobStarts"};
    AUTO_CHANNEL struct channel *execute = channel_open(config, NULL, ROLE_EXECUTE, &err);
    if (!execute || !client_query(execute, &query, note_slot, &now, NULL, &err))
        return false;
    bool has_started_more = now.starts != last->starts;
    *last = now;
    return now.claims || has_started_more;
}

/* SIGTERM lets the master's jobs finish, and SIGQUIT does not. Returns how the master ended. */
static int supervise(pid_t master, const struct pilot_plan *plan, const struct config *config,
                     const struct timetable *times, const sigset_t *stops)
{
    struct activity activity = {0};
    int64_t busy_at = clock_steady_ms();
    int status = 0, sent = 0;
    while (waitpid(master, &status, WNOHANG) == 0) {
        bool is_stopped = sigtimedwait(stops, NULL, &(struct timespec){.tv_sec = 1}) > 0;
        if (!sent && !is_stopped && is_in_use(config, &activity))
            busy_at = clock_steady_ms();
        int64_t now = clock_wall_seconds();
        bool is_idle = (clock_steady_ms() - busy_at) / 1000 >= plan->idle_seconds;
        if (sent != SIGQUIT && (is_stopped || now > times->kills_at)) {
            log_info("leaving at once: %s", is_stopped ? "told to stop" : "time is up");
            (void)kill(master, sent = SIGQUIT);
        } else if (!sent && (is_idle || now >= times->drains_at)) {
            log_info("%s", is_idle ? "leaving: idle" : "draining: the wall time is near");
            (void)kill(master, sent = SIGTERM);
        }
    }
    return status;
}

/* The engine passes on the environment of whoever submitted, whose settings are for another host. */
static void forget_settings(void)
{
    AUTO_STRINGS struct strings settings = {0};
    for (char **entry = environ; *entry; entry++)
        if (text_after_nocase(*entry, "_CONDOR_"))
            strings_add(&settings, *entry);
    VEC_FOREACH (setting, &settings) {
        (*setting)[strcspn(*setting, "=")] = '\0';
        (void)unsetenv(*setting);
    }
}

static bool serve(const struct pilot_plan *plan, const struct timetable *times, const sigset_t *stops,
                  struct error *err)
{
    forget_settings();
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    if (!config)
        return false;
    char *name = (char *)role_names(ROLE_MASTER)->program;
    AUTO_FREE char *path = path_beside_program(name);
    pid_t master;
    posix_spawnattr_t attributes;
    spawn_plan_session(&attributes);
    int failure = posix_spawn(&master, path, NULL, &attributes,
                              (char *[]){name, MASTER_FOREGROUND_OPTION, NULL}, environ);
    (void)posix_spawnattr_destroy(&attributes);
    errno = failure;
    if (failure)
        return error_from_errno(err, "cannot run '%s'", path);
    return supervise(master, plan, config, times, stops) == 0 ||
           error_set(err, ERROR_SYSTEM, "the pilot's master failed");
}

/* The logs go with the directory, and tell why a pilot could not join. */
static void show_log(const char *home, const char *name)
{
    struct error err;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *path = xasprintf("%s/log/%s", home, name);
    if (file_read(path, MAX_ORDERS_BYTES, &text, &err))
        (void)fprintf(stderr, "--- %s\n%s", name, buffer_text(&text));
}

bool node_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err)
{
    AUTO_FREE char *home = path_join(getenv("TMPDIR") ?: "/tmp", "kuntur-pilot-XXXXXX");
    if (strchr(home, '\n') || fnmatch("*$*(*", home, 0) == 0)
        return error_set(err, ERROR_INVALID, "a configuration cannot name '%s': set another TMPDIR", home);
    if (!mkdtemp(home))
        return error_from_errno(err, "cannot make '%s'", home);
    struct timetable times = {0};
    bool ok = furnish(plan, home, &times, err) && serve(plan, &times, stops, err);
    show_log(home, "MasterLog");
    show_log(home, "StartLog");
    (void)directory_remove(home);
    return ok;
}

/* Keeps as many pilots in flight as the waiting jobs need. The engine's queue is the only lasting state. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "classad/eval.h"
#include "cli/pilots/pilots.h"
#include "client/client.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    NAME_DIGITS = 10,
    QUEUE_WAIT_SECONDS = 24 * 3600,
    MAX_PAUSE_SECONDS = 1800,
    MAX_SETTINGS_BYTES = 512 << 10
};

struct pilot {
    char *name, *id;
    bool is_listed, is_waiting, is_in_pool, is_busy; /* at the last look */
    bool has_worked;
    const char *fault; /* what is held against it if it ends now; may be NULL */
};

struct fleet {
    const struct pilot_plan *plan;
    const struct config *config;
    char *prefix;
    struct buffer settings; /* the user's, for each pilot */
    VEC(struct pilot) pilots;
    int64_t pause_seconds; /* 0 unless pilots are failing */
    int64_t resumes_at;
};

static struct pilot *find(const struct fleet *fleet, const char *name)
{
    VEC_FOREACH (pilot, &fleet->pilots)
        if (text_equal(pilot->name, name))
            return pilot;
    return NULL;
}

static void back_off(struct fleet *fleet)
{
    if (clock_steady_ms() < fleet->resumes_at)
        return;
    fleet->pause_seconds =
        MIN(2 * (fleet->pause_seconds ?: fleet->plan->interval_seconds), MAX_PAUSE_SECONDS);
    fleet->resumes_at = clock_steady_ms() + 1000 * fleet->pause_seconds;
    log_warning("waiting %" PRId64 " s before trying one pilot", fleet->pause_seconds);
}

static bool issue_token(const struct fleet *fleet, const char *name, struct token *token, struct error *err)
{
    AUTO_FREE char *identity = xasprintf(POOL_USER "@%s", name);
    AUTO_FREE char *scope = scope_of_levels(PERMISSIONS_OF_MACHINE);
    struct token_terms terms = {.identity = identity,
                                .scope = scope,
                                .machine = name,
                                .expires_at =
                                    clock_wall_seconds() + QUEUE_WAIT_SECONDS + fleet->plan->size.seconds};
    return keyring_issue(fleet->config, terms, token, err) ||
           error_prefix(err, "pilots are sent by the pool's account, on a host with the signing key");
}

static void add_command(struct buffer *script, const struct pilot_plan *plan)
{
    AUTO_FREE char *program = path_beside_program("kuntur");
    buffer_add_text(script, "#!/bin/sh\nexec '");
    for (const char *at = program; *at; at++)
        if (*at == '\'')
            buffer_add_text(script, "'\\''");
        else
            buffer_add_char(script, *at);
    buffer_printf(script,
                  "' pilots %s -inside -cpus %" PRId64 " -memory %" PRId64 " -time %" PRId64 " -idle %" PRId64
                  " -drain %" PRId64,
                  plan->engine->name, plan->size.cpus, plan->size.memory_mb, plan->size.seconds,
                  plan->idle_seconds, plan->drain_seconds);
    if (plan->serves_everyone)
        buffer_add_text(script, " -everyone");
}

static bool launch(struct fleet *fleet, struct error *err)
{
    const struct pilot_plan *plan = fleet->plan;
    char digits[NAME_DIGITS + 1];
    if (!secret_draw_digits(digits, NAME_DIGITS, err))
        return false;
    AUTO_FREE char *name = xasprintf("%s%s", fleet->prefix, digits);
    AUTO_TOKEN struct token token = {0};
    if (!issue_token(fleet, name, &token, err))
        return false;
    AUTO_FREE char *secret = token_format(&token);
    AUTO_BUFFER struct buffer script = {0};
    add_command(&script, plan);
    buffer_printf(&script, " <<'%s'\n%s\n", name, secret);
    buffer_printf(&script, "COLLECTOR_HOST = %s\nTRUST_DOMAIN = %s\nUID_DOMAIN = %s\nNETWORK_HOSTNAME = %s\n",
                  plan->manager ?: config_string(fleet->config, KNOB_COLLECTOR_HOST), token.issuer,
                  config_string(fleet->config, KNOB_UID_DOMAIN), name);
    buffer_printf(&script,
                  "DAEMON_LIST = MASTER STARTD\nSHARED_PORT_PORT = 0\nUSER_CONFIG_FILE =\n"
                  "STARTD_DETECT_GPUS = false\nSEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/passwords.d\n"
                  "SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/tokens.d\n%s\n%s\n",
                  buffer_text(&fleet->settings), name);
    if (!plan->engine->submit(name, &plan->size, &plan->engine_options, buffer_text(&script), err))
        return false;
    log_info("submitted %s", name);
    VEC_PUSH(&fleet->pilots, (struct pilot){.name = xstrdup(name), .fault = "never joined the pool"});
    return true;
}

static void note_job(const struct engine_job *job, void *context)
{
    struct fleet *fleet = context;
    const char *digits = text_after(job->name, fleet->prefix);
    if (!digits || strlen(digits) != NAME_DIGITS || strchr(digits, '-'))
        return;
    struct pilot *pilot = find(fleet, job->name);
    if (!pilot) {
        VEC_PUSH(&fleet->pilots, (struct pilot){.name = xstrdup(job->name)});
        pilot = &fleet->pilots.items[fleet->pilots.count - 1];
    }
    pilot->id = pilot->id ?: xstrdup(job->id);
    pilot->is_listed = true;
    pilot->is_waiting = job->is_waiting;
}

static bool note_slot(struct classad *slot, void *fleet)
{
    struct pilot *pilot = find(fleet, classad_get_string(slot, ATTR("Machine"), ""));
    if (pilot) {
        pilot->is_in_pool = true;
        pilot->is_busy |= text_equal(classad_get_string(slot, ATTR("State"), ""), "Claimed");
    }
    return true;
}

static bool list_pilots(struct fleet *fleet, struct error *err)
{
    VEC_FOREACH (pilot, &fleet->pilots)
        pilot->is_listed = pilot->is_waiting = pilot->is_in_pool = pilot->is_busy = false;
    return fleet->plan->engine->list(note_job, fleet, err);
}

static bool look(struct fleet *fleet, int64_t *demand, struct error *err)
{
    const struct msg_query query = {.source = QUERY_POOL,
                                    .ad_type = "Machine",
                                    .constraint = "IsPilot =?= true",
                                    .projection = "Machine State"};
    if (!list_pilots(fleet, err))
        return false;
    AUTO_CHANNEL struct channel *manager = client_open_manager(fleet->config, NULL, err);
    return manager && client_query(manager, &query, note_slot, fleet, NULL, err) &&
           demand_measure(fleet->config, fleet->plan, demand, err);
}

static void forget(struct fleet *fleet, size_t index)
{
    free(fleet->pilots.items[index].name);
    free(fleet->pilots.items[index].id);
    VEC_SWAP_REMOVE(&fleet->pilots, index);
}

static void judge(struct fleet *fleet, int64_t demand)
{
    for (size_t i = fleet->pilots.count; i--;) {
        struct pilot *pilot = &fleet->pilots.items[i];
        if (pilot->is_busy && !pilot->has_worked) {
            pilot->has_worked = true;
            fleet->pause_seconds = fleet->resumes_at = 0;
        }
        if (pilot->is_in_pool)
            pilot->fault = demand && !pilot->has_worked ? "took none of the waiting jobs" : NULL;
        if (pilot->is_listed)
            continue;
        if (pilot->fault) {
            log_warning("%s %s: see %s.out", pilot->name, pilot->fault, pilot->name);
            back_off(fleet);
        } else {
            log_info("%s has left", pilot->name);
            fleet->pause_seconds = demand ? fleet->pause_seconds : 0;
        }
        forget(fleet, i);
    }
}

static void withdraw(struct fleet *fleet, int64_t surplus)
{
    struct error err;
    for (size_t i = fleet->pilots.count; i-- && surplus > 0;) {
        struct pilot *pilot = &fleet->pilots.items[i];
        if (!pilot->is_waiting)
            continue;
        surplus--;
        pilot->fault = NULL;
        if (fleet->plan->engine->withdraw(pilot->id, &err))
            log_info("withdrew %s", pilot->name);
        else
            log_warning("%s", err.text);
    }
}

static void steer(struct fleet *fleet, int64_t demand)
{
    struct error err;
    int64_t spare = 0;
    judge(fleet, demand);
    VEC_FOREACH (pilot, &fleet->pilots)
        spare += !pilot->is_busy;
    withdraw(fleet, spare - demand);
    int64_t wanted = fleet->pause_seconds ? MIN(demand, 1) : demand;
    for (; spare < wanted && (int64_t)fleet->pilots.count < fleet->plan->most &&
           clock_steady_ms() >= fleet->resumes_at;
         spare++)
        if (!launch(fleet, &err)) {
            log_warning("%s", err.text);
            back_off(fleet);
        }
}

static bool read_settings(struct fleet *fleet, struct error *err)
{
    const char *file = fleet->plan->config_file;
    if (!file)
        return true;
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(file, MAX_SETTINGS_BYTES, &text, err))
        return false;
    buffer_add_text(&fleet->settings, text_after(buffer_text(&text), "\xEF\xBB\xBF") ?: buffer_text(&text));
    CLEANUP(config_free) struct config *trial = config_parse("TOOL", buffer_text(&fleet->settings), err);
    return trial || error_prefix(err, "in '%s'", file);
}

static void keep(struct fleet *fleet, int64_t demand, const sigset_t *stops)
{
    struct error err;
    steer(fleet, demand);
    while (sigtimedwait(stops, NULL, &(struct timespec){.tv_sec = fleet->plan->interval_seconds}) < 0)
        if (look(fleet, &demand, &err))
            steer(fleet, demand);
        else
            log_warning("%s", err.text);
}

bool fleet_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err)
{
    CLEANUP(config_free) struct config *config = config_load("TOOL", err);
    AUTO_FREE char *prefix = xasprintf("kuntur-%s-", plan->name);
    AUTO_TOKEN struct token trial = {0};
    struct fleet fleet = {.plan = plan, .config = config, .prefix = prefix};
    int64_t demand = 0;
    bool ok = config && read_settings(&fleet, err) && issue_token(&fleet, plan->name, &trial, err) &&
              look(&fleet, &demand, err);
    if (ok)
        keep(&fleet, demand, stops);
    ok = ok && list_pilots(&fleet, err);
    if (ok)
        withdraw(&fleet, INT64_MAX);
    while (fleet.pilots.count)
        forget(&fleet, 0);
    VEC_RELEASE(&fleet.pilots);
    buffer_release(&fleet.settings);
    return ok;
}

#include "cli/pilots/roster.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "client/client.h"
#include "client/json_text.h"

static const char *const state_names[] = {
    [PILOT_WAITING] = "waiting", [PILOT_STARTING] = "starting", [PILOT_IDLE] = "idle",
    [PILOT_BUSY] = "busy",       [PILOT_DRAINING] = "draining", [PILOT_LEAVING] = "leaving",
    [PILOT_GONE] = "gone",
};

static void pilot_free(struct pilot *pilot)
{
    free(pilot->name);
    free(pilot->id);
    free(pilot->node);
    free(pilot->waits_for);
    free(pilot);
}

void roster_release(struct roster *roster)
{
    VEC_FOREACH (pilot, &roster->pilots)
        pilot_free(*pilot);
    VEC_RELEASE(&roster->pilots);
    strmap_release(&roster->by_name);
    samples_release(&roster->samples);
}

struct pilot *roster_add(struct roster *roster, const char *name)
{
    struct pilot *pilot = NEW(struct pilot);
    pilot->name = xstrdup(name);
    VEC_PUSH(&roster->pilots, pilot);
    strmap_put(&roster->by_name, name, pilot);
    return pilot;
}

void roster_drop_gone(struct roster *roster)
{
    size_t kept = 0;
    VEC_FOREACH (pilot, &roster->pilots)
        if ((*pilot)->state == PILOT_GONE)
            pilot_free(strmap_remove(&roster->by_name, (*pilot)->name));
        else
            roster->pilots.items[kept++] = *pilot;
    roster->pilots.count = kept;
}

static void note_job(const struct engine_job *job, void *context)
{
    struct roster *roster = context;
    const char *digits = text_after(job->name, roster->sender->prefix);
    if (!digits || !*digits || digits[strspn(digits, "0123456789abcdef")])
        return;
    struct pilot *pilot = strmap_get(&roster->by_name, job->name);
    if (!pilot) {
        pilot = roster_add(roster, job->name);
        pilot->is_inherited = true;
    }
    pilot->id = pilot->id ?: xstrdup(job->id);
    pilot->submitted_at = job->submitted_at;
    free(pilot->waits_for);
    pilot->waits_for = job->waits_for ? xasprintf("(%s)", job->waits_for) : NULL;
    pilot->state = job->waits_for ? PILOT_WAITING : pilot->node ? PILOT_LEAVING : PILOT_STARTING;
}

bool roster_list(struct roster *roster, struct error *err)
{
    VEC_FOREACH (pilot, &roster->pilots) {
        (*pilot)->state = PILOT_GONE;
        (*pilot)->claims = 0;
    }
    return roster->sender->plan->engine->list(note_job, roster, err);
}

static bool note_slot(struct classad *slot, void *context)
{
    struct roster *roster = context;
    struct pilot *pilot = strmap_get(&roster->by_name, classad_get_string(slot, ATTR("Machine"), ""));
    if (!pilot || pilot->state == PILOT_GONE)
        return true;
    pilot->node = pilot->node ?: xstrdup(classad_get_string(slot, ATTR("UtsnameNodename"), ""));
    text_make_printable(pilot->node);
    pilot->claims += pilot_slot_claims(slot);
    pilot->has_started_job |= classad_get_int(slot, ATTR("JobStarts"), 0) > 0;
    pilot->state = clock_wall_seconds() >= classad_get_int(slot, ATTR("PilotDrainsAt"), 0) ? PILOT_DRAINING
                   : pilot->claims                                                         ? PILOT_BUSY
                                                                                           : PILOT_IDLE;
    bool has_its_gpus = classad_get_int(slot, ATTR("TotalGPUs"), 0) >= roster->sender->plan->size.gpus;
    if (has_its_gpus && (roster->only_shows || !pilot->is_inherited))
        samples_add(&roster->samples, slot);
    return true;
}

bool roster_look(struct roster *roster, struct error *err)
{
    const struct sender *sender = roster->sender;
    const struct msg_query query = {.source = QUERY_POOL, .ad_type = "Machine", .constraint = PILOT_SLOTS};
    if (!roster_list(roster, err))
        return false;
    AUTO_CHANNEL struct channel *manager = client_open_manager(sender->config, NULL, err);
    return manager && client_query(manager, &query, note_slot, roster, NULL, err) &&
           demand_measure(sender, manager, &roster->samples,
                          roster->only_shows ? INT64_MAX : sender->plan->most, &roster->demand, err);
}

void roster_print(const struct roster *roster, struct buffer *out)
{
    const struct demand *demand = &roster->demand;
    int width = roster->pilots.count ? (int)strlen(roster->pilots.items[0]->name) : 0;
    if (width)
        buffer_printf(out, "%-*s %10s %-8s %4s %s\n", width, "PILOT", "ID", "STATE", "JOBS", "NODE");
    VEC_FOREACH (each, &roster->pilots) {
        const struct pilot *pilot = *each;
        buffer_printf(out, "%s %10s %-8s %4" PRId64 " %s\n", pilot->name, pilot->id,
                      state_names[pilot->state], pilot->claims, pilot->waits_for ?: pilot->node ?: "-");
    }
    buffer_printf(
        out,
        "%sPilots in flight: %zu\nWaiting jobs that a pilot may run: %" PRId64
        "\nPilots that those would fill: %" PRId64 "\nWaiting jobs that fit no pilot: %" PRId64 "\n",
        width ? "\n" : "", roster->pilots.count, demand->fitting_jobs, demand->pilots, demand->unfit_jobs);
}

void roster_print_json(const struct roster *roster, int64_t pause_seconds, struct buffer *out)
{
    json_t *pilots = json_array();
    VEC_FOREACH (each, &roster->pilots) {
        const struct pilot *pilot = *each;
        (void)json_array_append_new(
            pilots, json_pack("{s:s, s:o, s:s, s:I, s:o}", "name", pilot->name, "id", json_of_text(pilot->id),
                              "state", state_names[pilot->state], "jobs", (json_int_t)pilot->claims, "node",
                              json_of_text(pilot->node)));
    }
    const struct demand *demand = &roster->demand;
    json_auto_t *whole = json_pack("{s:o, s:I}", "pilots", pilots, "wanted", (json_int_t)demand->pilots);
    (void)json_object_update_new(
        whole, roster->only_shows ? json_pack("{s:I, s:I}", "fitting_jobs", (json_int_t)demand->fitting_jobs,
                                              "unfit_jobs", (json_int_t)demand->unfit_jobs)
                                  : json_pack("{s:I}", "pause_seconds", (json_int_t)pause_seconds));
    AUTO_FREE char *text = json_dumps(whole, JSON_ENSURE_ASCII);
    buffer_printf(out, "%s\n", text ?: "null");
}

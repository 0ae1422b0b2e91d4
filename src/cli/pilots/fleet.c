/* Keeps as many pilots in flight as the waiting jobs need, and backs off from those that fail. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/pilots/roster.h"

enum {
    MAX_PAUSE_SECONDS = 1800
};

struct fleet {
    const struct pilot_plan *plan;
    struct roster *roster;
    int64_t pause_seconds; /* 0 unless pilots are failing */
    int64_t resumes_at;
    int64_t last_surplus;
    bool had_unfit_jobs;
    struct buffer last_report;
};

/* Pilots that fail together count once. */
static void back_off(struct fleet *fleet)
{
    if (clock_steady_ms() < fleet->resumes_at)
        return;
    fleet->pause_seconds =
        MIN(2 * (fleet->pause_seconds ?: fleet->plan->interval_seconds), MAX_PAUSE_SECONDS);
    fleet->resumes_at = clock_steady_ms() + 1000 * fleet->pause_seconds;
    log_warning("waiting %" PRId64 " s before trying one pilot", fleet->pause_seconds);
}

static void judge(struct fleet *fleet, struct pilot *pilot)
{
    bool is_wanted = fleet->roster->demand.pilots > 0;
    if (!pilot->has_proved_itself && (pilot->claims || pilot->has_started_job)) {
        pilot->has_proved_itself = true;
        pilot->fault = NULL;
        fleet->pause_seconds = fleet->resumes_at = 0;
    }
    if (!pilot->has_proved_itself && (pilot->state == PILOT_IDLE || pilot->state == PILOT_DRAINING))
        pilot->fault = is_wanted ? "took none of the waiting jobs" : NULL;
    if (pilot->state != PILOT_GONE)
        return;
    if (pilot->fault) {
        log_warning("%s %s: see %s.out", pilot->name, pilot->fault, pilot->name);
        back_off(fleet);
        return;
    }
    log_info("%s has left", pilot->name);
    if (pilot->node && !is_wanted)
        fleet->pause_seconds = fleet->resumes_at = 0;
}

static void withdraw(struct fleet *fleet, struct pilot *pilot, const char *why)
{
    struct error err;
    if (!fleet->plan->engine->withdraw(pilot->id, &err)) {
        log_warning("%s", err.text);
        return;
    }
    log_info("withdrew %s: %s", pilot->name, why);
    pilot->state = PILOT_LEAVING;
    pilot->fault = NULL;
}

/* The newest go first, since the others are nearer to their turn. */
static void withdraw_newest(struct fleet *fleet, int64_t count, const char *why)
{
    for (size_t i = fleet->roster->pilots.count; i-- && count > 0;) {
        struct pilot *pilot = fleet->roster->pilots.items[i];
        if (pilot->state == PILOT_WAITING) {
            withdraw(fleet, pilot, why);
            count--;
        }
    }
}

static bool is_told_to_stop(const sigset_t *stops)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigandset(&pending, &pending, stops) == 0 && !sigisemptyset(&pending);
}

static void launch(struct fleet *fleet)
{
    struct error err;
    AUTO_FREE char *name = sender_launch(fleet->roster->sender, &err);
    if (!name) {
        log_warning("%s", err.text);
        back_off(fleet);
        return;
    }
    log_info("submitted %s", name);
    roster_add(fleet->roster, name)->fault = "was never seen in the pool";
}

static void steer(struct fleet *fleet, const sigset_t *stops)
{
    struct roster *roster = fleet->roster;
    int64_t spare = 0, demand = roster->demand.pilots;
    VEC_FOREACH (each, &roster->pilots) {
        struct pilot *pilot = *each;
        judge(fleet, pilot);
        if (pilot->state == PILOT_WAITING && pilot->submitted_at &&
            clock_wall_seconds() - pilot->submitted_at > fleet->plan->wait_seconds)
            withdraw(fleet, pilot, "its token would not last");
        spare += pilot->state <= PILOT_IDLE;
    }
    roster_drop_gone(roster);
    /* A place in the engine's queue is not given up for what one look has shown, or for jobs that are out of
     * sight. */
    int64_t surplus = roster->demand.is_partial ? 0 : spare - demand;
    withdraw_newest(fleet, MIN(surplus, fleet->last_surplus), "no job needs it");
    fleet->last_surplus = surplus;
    for (int64_t wanted = fleet->pause_seconds ? MIN(demand, 1) : demand;
         spare < wanted && (int64_t)roster->pilots.count < fleet->plan->most &&
         clock_steady_ms() >= fleet->resumes_at && !is_told_to_stop(stops);
         spare++)
        launch(fleet);
}

static bool print(const struct buffer *text, struct error *err)
{
    return fd_write_all(STDOUT_FILENO, text->data, text->size) ||
           error_from_errno(err, "cannot write the output");
}

static bool report(struct fleet *fleet, struct error *err)
{
    int64_t unfit = fleet->roster->demand.unfit_jobs;
    if (unfit && !fleet->had_unfit_jobs)
        log_info("waiting jobs that fit no pilot: %" PRId64, unfit);
    fleet->had_unfit_jobs = unfit;
    if (!fleet->plan->speaks_json)
        return true;
    AUTO_BUFFER struct buffer last = fleet->last_report;
    fleet->last_report = (struct buffer){0};
    roster_print_json(fleet->roster, fleet->pause_seconds, &fleet->last_report);
    return text_equal(buffer_text(&last), buffer_text(&fleet->last_report)) ||
           print(&fleet->last_report, err);
}

/* Rides out a manager or an engine that is away. */
static bool keep(struct fleet *fleet, const sigset_t *stops, struct error *err)
{
    for (bool has_looked = true;; has_looked = roster_look(fleet->roster, err)) {
        if (has_looked)
            steer(fleet, stops);
        else
            log_warning("%s", err->text);
        if (has_looked && !report(fleet, err))
            return false;
        if (sigtimedwait(stops, NULL, &(struct timespec){.tv_sec = fleet->plan->interval_seconds}) > 0)
            return true;
    }
}

bool fleet_run(const struct pilot_plan *plan, const sigset_t *stops, struct error *err)
{
    AUTO_SENDER struct sender sender = {0};
    AUTO_ROSTER struct roster roster = {.sender = &sender};
    if (!sender_init(&sender, plan, err) || !sender_check(&sender, err) || !roster_look(&roster, err))
        return false;
    if (roster.pilots.count)
        log_info("pilots taken over: %zu", roster.pilots.count);
    /* A reader of -json that has gone must not leave pilots waiting. */
    (void)signal(SIGPIPE, SIG_IGN);
    struct fleet fleet = {.plan = plan, .roster = &roster};
    bool ok = keep(&fleet, stops, err);
    buffer_release(&fleet.last_report);
    if (!roster_list(&roster, err))
        return error_prefix(err, "the pilots that wait have not been withdrawn");
    withdraw_newest(&fleet, INT64_MAX, "stopping");
    return ok;
}

bool fleet_show(const struct pilot_plan *plan, struct error *err)
{
    AUTO_SENDER struct sender sender = {0};
    AUTO_ROSTER struct roster roster = {.sender = &sender, .only_shows = true};
    AUTO_BUFFER struct buffer text = {0};
    if (!sender_init(&sender, plan, err) || !roster_look(&roster, err))
        return false;
    if (plan->speaks_json)
        roster_print_json(&roster, 0, &text);
    else
        roster_print(&roster, &text);
    return print(&text, err);
}

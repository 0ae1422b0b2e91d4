/* idle.c: an idle job. The access point is asked first, then matching, and then the matchmaker's line. */
#include "base/clock.h"
#include "client/pool_ads.h"
#include "why/parts.h"

static double real_in(const struct classad *ad, attr_id attr)
{
    return classad_get_real(ad, attr, 0);
}

static void explain_unready(const struct inquiry *inquiry)
{
    int64_t early = number_in(inquiry->job, ATTR("DeferralTime")) - clock_wall_seconds();
    if (early > 0 && classad_get_bool(inquiry->facts, ATTR("IsResting"), false)) {
        why_conclude(inquiry->why, "deferred", WHY_WAITING,
                     "Job %s is idle because its deferral time or schedule starts it in %s.", inquiry->name,
                     phrase_duration(early).text);
        why_advise(inquiry->why, "To start it sooner, change its DeferralTime with kuntur qedit.");
    } else {
        why_conclude(inquiry->why, "between-runs", WHY_WAITING,
                     "Job %s has just left a machine, and waits a moment before it may start again.",
                     inquiry->name);
    }
}

static void explain_local(const struct inquiry *inquiry, const char *obstacle)
{
    if (!*obstacle) {
        why_conclude(inquiry->why, "starting", WHY_WAITING,
                     "Job %s is about to start on the access point's host.", inquiry->name);
        return;
    }
    bool is_own = text_equal(obstacle, "Requirements");
    why_conclude(inquiry->why, "local-limit", is_own ? WHY_STUCK : WHY_WAITING,
                 "Job %s runs on the access point's host, where %s does not let it start.", inquiry->name,
                 obstacle);
    why_advise(inquiry->why,
               is_own ? "Change the job's %s."
                      : "Wait for other such jobs to end, or ask the administrator to change %s.",
               obstacle);
}

/* Returns whether the access point's own state is the answer. */
static bool explain_at_access_point(const struct inquiry *inquiry)
{
    const struct classad *facts = inquiry->facts;
    struct why *why = inquiry->why;
    if (classad_has(facts, ATTR("LocalObstacle"))) {
        explain_local(inquiry, text_in(facts, ATTR("LocalObstacle")));
    } else if (!classad_has(facts, ATTR("ClassId"))) {
        explain_unready(inquiry);
    } else if (classad_has(facts, ATTR("MaxJobsRunning"))) {
        why_conclude(why, "max-jobs-running", WHY_WAITING,
                     "Job %s is idle because its access point runs all that MAX_JOBS_RUNNING allows: %s.",
                     inquiry->name, phrase_count(number_in(facts, ATTR("MaxJobsRunning")), "job").text);
        why_advise(why, "Wait for a job to end, or ask the administrator to raise MAX_JOBS_RUNNING.");
    } else if (classad_has(facts, ATTR("ManagerTrouble")) || !inquiry->manager) {
        why_conclude(why, "no-manager", WHY_STUCK,
                     "Job %s is idle, and the manager, which finds machines for jobs, cannot be reached.",
                     inquiry->name);
        if (*text_in(facts, ATTR("ManagerTrouble")))
            why_detail(why, "The access point says: %s.", text_in(facts, ATTR("ManagerTrouble")));
        why_advise(why,
                   "Check that the manager runs at CONDOR_HOST. Matching resumes by itself when it is back.");
    }
    return why->cause != NULL;
}

static void explain_meter(const struct inquiry *inquiry, const struct classad *class)
{
    struct why *why = inquiry->why;
    const char *kind = text_in(class, ATTR("Meter")), *name = text_in(class, ATTR("MeterName"));
    double need = real_in(class, ATTR("MeterNeed")), most = real_in(class, ATTR("MeterMost"));
    bool is_limit = text_equal(kind, "limit"), is_quota = text_equal(kind, "quota");
    why_conclude(why,
                 is_limit   ? "concurrency-limit"
                 : is_quota ? "group-quota"
                            : "ceiling",
                 need > most ? WHY_STUCK : WHY_WAITING,
                 "Job %s is idle because of the %s %s: %g of %g in use, and it needs %g.", inquiry->name,
                 is_limit   ? "concurrency limit"
                 : is_quota ? "quota of the group"
                            : "ceiling on the user",
                 name, real_in(class, ATTR("MeterUsed")), most, need);
    if (need > most)
        why_detail(why, "It needs more than there is in all, so waiting will not help.");
    if (classad_has(class, ATTR("MeterKeptFor")))
        why_detail(why, "What comes free is kept for %s.", text_in(class, ATTR("MeterKeptFor")));
    if (number_in(class, ATTR("UnheardMachines")))
        why_detail(why, "The manager has restarted, and grants nothing under a limit until it hears from %s.",
                   phrase_count(number_in(class, ATTR("UnheardMachines")), "more machine").text);
    if (is_limit)
        why_advise(why, "An administrator can raise %s_LIMIT.", name);
    else if (is_quota)
        why_advise(why, "An administrator can raise GROUP_QUOTA_%s, or set GROUP_ACCEPT_SURPLUS_%s.", name,
                   name);
    else
        why_advise(why, "An administrator can raise it: kuntur userprio -setceiling %s NUMBER", name);
}

static void detail_line(const struct inquiry *inquiry, const struct classad *class)
{
    struct why *why = inquiry->why;
    int64_t own = number_in(inquiry->facts, ATTR("Ahead")) + number_in(class, ATTR("OwnJobsAhead"));
    if (*text_in(class, ATTR("Holders")))
        why_detail(why, "Those slots are in use by %s.", text_in(class, ATTR("Holders")));
    if (*text_in(class, ATTR("UsersAhead")))
        why_detail(why, "Ahead of it, with %s waiting: %s.",
                   phrase_count(number_in(class, ATTR("OthersJobsAhead")), "job").text,
                   text_in(class, ATTR("UsersAhead")));
    why_detail(
        why, "It is charged to %s (priority %.0f, using %g). A lower priority value earns a larger share.",
        text_in(class, ATTR("Submitter")), real_in(class, ATTR("Priority")), real_in(class, ATTR("Usage")));
    if (own) {
        why_detail(why, "It comes after %s%s of the same user.",
                   classad_get_bool(inquiry->facts, ATTR("MayBeMoreAhead"), false) ? "at least " : "",
                   phrase_count(own, "job").text);
        why_advise(why, "To put it before your other jobs, raise its priority: kuntur prio +1 %s",
                   inquiry->name);
    }
    if (number_in(class, ATTR("Evictions")))
        why_detail(why, "Running jobs are being evicted to make room for it.");
    else if (number_in(class, ATTR("Recalled")))
        why_detail(why, "The manager has recalled %s for jobs like it; each comes free when its job ends.",
                   phrase_count(number_in(class, ATTR("Recalled")), "slot").text);
    if (classad_has(class, ATTR("OwnReservation")))
        why_detail(why, "Room is being gathered for it on %s.", text_in(class, ATTR("OwnReservation")));
}

static void explain_busy(const struct inquiry *inquiry, const struct classad *class, size_t matches)
{
    bool is_behind = *text_in(class, ATTR("UsersAhead"));
    why_conclude(inquiry->why, is_behind ? "users-ahead" : "busy", WHY_WAITING,
                 "Job %s is idle because no slot that matches it has room (%zu would, once free)%s.",
                 inquiry->name, matches, is_behind ? ", and other users come first" : "");
    detail_line(inquiry, class);
    why_advise(inquiry->why, is_behind
                                 ? "Wait for its turn. The shares are shown by: kuntur userprio"
                                 : "Wait for running jobs to end. A job that requests less fits sooner.");
}

static void explain_avoided(const struct inquiry *inquiry, const struct classad *class)
{
    bool is_cut_off = number_in(class, ATTR("UnreachingSlots")) > 0;
    why_conclude(inquiry->why, is_cut_off ? "unreachable" : "avoided", WHY_WAITING,
                 "Job %s is idle because the free machines that match it %s: %s.", inquiry->name,
                 is_cut_off ? "cannot reach its access point" : "have just failed it or jobs like it",
                 text_in(class, ATTR("BarredMachines")));
    why_advise(inquiry->why,
               is_cut_off
                   ? "They are tried again shortly. Check that they can connect to the access point's port."
                   : "It takes any other machine that comes free. kuntur why MACHINE tells of each.");
}

/* Some slot matches, now or once it is empty. */
static void explain_matched(const struct inquiry *inquiry, const struct classad *class,
                            const struct job_analysis *analysis)
{
    struct why *why = inquiry->why;
    int64_t available = (int64_t)analysis->slots[VERDICT_AVAILABLE];
    bool is_turned_down = classad_get_bool(class, ATTR("IsTurnedDown"), false);
    if (number_in(class, ATTR("Granted")) > number_in(inquiry->facts, ATTR("Ahead"))) {
        why_conclude(why, "starting", WHY_WAITING,
                     "Job %s has been granted a slot, whose machine is calling the access point.",
                     inquiry->name);
    } else if (classad_has(class, ATTR("Meter"))) {
        explain_meter(inquiry, class);
    } else if (is_turned_down && classad_has(class, ATTR("ReservedSlot"))) {
        why_conclude(why, "reserved", WHY_WAITING,
                     "Job %s is idle because the free room on %s is kept for job %s of %s.", inquiry->name,
                     text_in(class, ATTR("ReservedSlot")), text_in(class, ATTR("ReservedJob")),
                     text_in(class, ATTR("ReservedFor")));
        why_advise(
            why, "Wait: the reservation ends when that job starts, or when no more room comes free for it.");
    } else if (is_turned_down && number_in(class, ATTR("BarredSlots"))) {
        explain_avoided(inquiry, class);
    } else if (!available) {
        explain_busy(inquiry, class, job_analysis_matches(analysis));
    } else if (is_turned_down) {
        why_conclude(why, "no-room", WHY_WAITING,
                     "Job %s matches %s, but when the matchmaker last tried, none had room for what the job "
                     "would take.",
                     inquiry->name, phrase_count(available, "slot").text);
        detail_line(inquiry, class);
        why_advise(why, "Wait, or request less: machines round requests up.");
    } else {
        why_conclude(why, "matching", WHY_WAITING, "Job %s matches %s, and the matchmaker is coming to it.",
                     inquiry->name, phrase_count(available, "free slot").text);
    }
}

/* Matching sees SubmitterGroup and its kin in the job. */
static struct classad *job_as_matched(struct classad *job, const struct classad *class)
{
    struct classad *ad = classad_new(job);
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next(class, &at));) {
        const char *rest = text_after_nocase(attr_name(attr), "Submitter");
        if (rest && *rest)
            classad_copy_attr(ad, attr, class, attr);
    }
    return ad;
}

bool explain_idle(const struct inquiry *inquiry, struct error *err)
{
    struct why *why = inquiry->why;
    if (explain_at_access_point(inquiry))
        return true;
    AUTO_ANALYSED_SLOTS struct analysed_slots slots = {0};
    struct msg_query query = {.source = QUERY_POOL, .ad_type = "Machine", .constraint = MATCHABLE_SLOTS};
    if (!client_query(inquiry->manager, &query, analysed_slots_add, &slots, NULL, err))
        return false;
    AUTO_AD struct classad *class =
        why_ask(inquiry->manager,
                MSG(explain_class, .access_name = text_in(inquiry->facts, ATTR("AccessName")),
                    .class_id = (uint64_t)number_in(inquiry->facts, ATTR("ClassId"))),
                err);
    if (!class)
        return false;
    AUTO_AD struct classad *job = job_as_matched(inquiry->job, class);
    CLEANUP(job_analysis_free) struct job_analysis *analysis = job_analyse(job, &slots);
    if (!slots.list.count) {
        why_conclude(why, "no-machines", WHY_STUCK,
                     "Job %s is idle because the pool has no machine that runs jobs.", inquiry->name);
        why_advise(why, "Add STARTD to DAEMON_LIST on some host, or add a machine with: kuntur invite");
    } else if (!job_analysis_matches(analysis)) {
        explain_mismatch(inquiry, job, &slots, analysis);
    } else if (!classad_has(class, ATTR("Submitter"))) {
        why_conclude(why, "matching", WHY_WAITING,
                     "Job %s is idle, and its access point is about to tell the manager of it.",
                     inquiry->name);
    } else {
        explain_matched(inquiry, class, analysis);
    }
    detail_closed_slots(why, job, &slots);
    return true;
}

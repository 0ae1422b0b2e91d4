/* running.c: a job that has a slot: what it waits for, and why it has that one. */
#include "base/clock.h"
#include "why/parts.h"

static void detail_rank(struct why *why, const struct classad *choice, attr_id attr, const char *name)
{
    if (classad_has(choice, attr))
        why_detail(why, "%s gave it %g.", name, classad_get_real(choice, attr, 0));
}

static void detail_choice(const struct inquiry *inquiry, const struct classad *choice)
{
    struct why *why = inquiry->why;
    int64_t earlier = number_in(inquiry->facts, ATTR("ClaimStarts")) - 1;
    struct phrase open = phrase_count(number_in(choice, ATTR("OpenSlots")), "free slot");
    if (earlier > 0)
        why_detail(why,
                   "It took over the slot from an earlier job of the same user, with no new match. The slot "
                   "has run %s before it.",
                   phrase_count(earlier, "job").text);
    if (!classad_has(choice, ATTR("OpenSlots"))) {
        why_detail(why, "The manager has no record of how the slot was chosen.");
    } else if (!classad_has(choice, ATTR("JobRank"))) {
        why_detail(why, "The slot was chosen as the only one that suited, of %s.", open.text);
    } else {
        why_detail(why, "The slot was chosen as the best that suited, of %s.", open.text);
        detail_rank(why, choice, ATTR("PreJobRank"), "NEGOTIATOR_PRE_JOB_RANK");
        if (!classad_is_literal(inquiry->job, ATTR("Rank")))
            detail_rank(why, choice, ATTR("JobRank"), "The job's rank");
        detail_rank(why, choice, ATTR("PostJobRank"), "NEGOTIATOR_POST_JOB_RANK");
        why_detail(why, "Where ranks are equal, the %s machine goes first; this one was %.0f%% in use.",
                   classad_get_bool(choice, ATTR("Packs"), false) ? "fullest" : "least busy",
                   100 * classad_get_real(choice, ATTR("ShareInUse"), 0));
    }
    if (classad_get_bool(choice, ATTR("IsRecalled"), false))
        why_detail(why, "The manager has recalled the slot, which goes to other jobs after this one.");
}

static void explain_transfer(const struct inquiry *inquiry, bool is_input, const char *place)
{
    if (!classad_get_bool(inquiry->job, ATTR("TransferQueued"), false)) {
        why_conclude(inquiry->why, is_input ? "transferring-input" : "transferring-output", WHY_WAITING,
                     "Job %s is on %s, and its %s files are being transferred.", inquiry->name, place,
                     is_input ? "input" : "output");
        return;
    }
    why_conclude(inquiry->why, "transfer-queue", WHY_WAITING,
                 "Job %s is on %s, and waits for its turn among the access point's large transfers.",
                 inquiry->name, place);
    why_advise(inquiry->why, "An administrator can raise MAX_CONCURRENT_%s.",
               is_input ? "UPLOADS" : "DOWNLOADS");
}

static void explain_stage(const struct inquiry *inquiry, const char *place)
{
    const struct classad *job = inquiry->job, *facts = inquiry->facts;
    struct why *why = inquiry->why;
    const char *name = inquiry->name;
    int64_t stages = number_in(facts, ATTR("Stages")), now = clock_wall_seconds();
    if (classad_has(facts, ATTR("LeaseLeft"))) {
        why_conclude(why, "disconnected", WHY_WAITING,
                     "Job %s is on %s, which has lost touch with the access point.", name, place);
        why_advise(why, "Wait: unless the machine is back within %s, the job runs elsewhere.",
                   phrase_duration(number_in(facts, ATTR("LeaseLeft"))).text);
    } else if (classad_get_bool(facts, ATTR("IsStopping"), false)) {
        why_conclude(why, "vacating", WHY_WAITING, "Job %s is being stopped on %s, and will run again.", name,
                     place);
    } else if (number_in(job, ATTR("JobStatus")) == JOB_SUSPENDED) {
        bool by_user = classad_get_bool(job, ATTR("SuspendedByUser"), false);
        why_conclude(why, "suspended", by_user ? WHY_STUCK : WHY_WAITING, "Job %s is suspended on %s, %s.",
                     name, place, by_user ? "on request" : "by that machine's policy");
        if (by_user)
            why_advise(why, "To let it go on: kuntur continue %s", name);
    } else if (classad_has(facts, ATTR("LaunchAt"))) {
        why_conclude(why, "deferred", WHY_WAITING,
                     "Job %s has %s, and its deferral time or next_job_start_delay starts it in %s.", name,
                     place, phrase_duration(number_in(facts, ATTR("LaunchAt")) - now).text);
    } else if (stages & STAGE_INPUT_STARTED && !(stages & STAGE_INPUT_FINISHED)) {
        explain_transfer(inquiry, true, place);
    } else if (stages & STAGE_OUTPUT_STARTED && !(stages & STAGE_OUTPUT_FINISHED)) {
        explain_transfer(inquiry, false, place);
    } else if (!(stages & STAGE_EXECUTING)) {
        why_conclude(why, "starting", WHY_WAITING, "Job %s has %s, which is preparing to run it.", name,
                     place);
    } else {
        why_conclude(why, "running", WHY_WELL, "Job %s has been running on %s for %s.", name, place,
                     phrase_duration(now - number_in(job, ATTR("JobCurrentStartDate"))).text);
    }
}

bool explain_running(const struct inquiry *inquiry, struct error *err)
{
    const struct classad *job = inquiry->job;
    bool is_local = universe_is_local(number_in(job, ATTR("JobUniverse")));
    const char *slot = text_in(job, ATTR("RemoteHost"));
    explain_stage(inquiry, is_local ? LOCAL_MACHINE_NAME : slot);
    why_detail(inquiry->why, "It waited %s for its first start.",
               phrase_duration(number_in(job, ATTR("InitialWaitDuration"))).text);
    if (is_local || !inquiry->manager)
        return true;
    AUTO_AD struct classad *choice = why_ask(inquiry->manager, MSG(explain_machine, slot), err);
    if (choice)
        detail_choice(inquiry, choice);
    return choice != NULL;
}

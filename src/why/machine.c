/* machine.c: why a machine, or one slot of it, is closed, empty or in use. */
#include "classad/print.h"
#include "client/pool_ads.h"
#include "why/parts.h"

struct subject {
    const char *name;
    struct analysed_slots slots;
    int64_t claims, used_cores, cores;
    const struct classad *facts; /* the manager's: see manager/match/explain.c */
    struct why *why;
};

/* What keeps waiting jobs off it, from the nearest to starting. */
static const struct standing {
    const char *fact, *cause, *words;
    enum why_outlook outlook;
} standings[] = {
    {"Fitting", "matching", "could start there, and the matchmaker is coming to that", WHY_WAITING},
    {"Limited", "jobs-limited", "would fit, but for a quota, ceiling or concurrency limit", WHY_WAITING},
    {"Barred", "avoided", "would fit, but must keep away for a while after a failure there", WHY_WAITING},
    {"NoRoom", "no-room", "would match if it had more room", WHY_WAITING},
    {"Refused", "refuses-jobs", "would use it, but its own policy says no", WHY_STUCK},
    {"Unwilling", "unsuitable", "cannot use it, for the job's own requirements", WHY_WAITING},
};

static bool add_slot(struct classad *slot, void *context)
{
    struct subject *subject = context;
    if (classad_has(slot, ATTR("RemoteUser")) && !classad_get_bool(slot, ATTR("PartitionableSlot"), false)) {
        subject->claims++;
        subject->used_cores += number_in(slot, ATTR("Cpus"));
    }
    if (!classad_get_bool(slot, ATTR("DynamicSlot"), false))
        subject->cores += classad_get_int(slot, ATTR("TotalSlotCpus"), number_in(slot, ATTR("Cpus")));
    return analysed_slots_add(slot, &subject->slots);
}

/* A dynamic slot, "slot1_2@host", stands for its parent. A host may be named without its domain. */
static char *constraint_for(const char *name)
{
    AUTO_BUFFER struct buffer quoted = {0};
    value_print((struct value){.type = VALUE_STRING, .string = name}, CLASSAD_OLD, &quoted);
    const char *it = buffer_text(&quoted);
    return xasprintf("Machine == %s || splitSlotName(Name)[1] == %s || split(Machine, \".\")[0] == %s || "
                     "regexps(\"^([^@]*?)(_[0-9]+)?@(.*)\", Name, \"\\1@\\3\") == "
                     "regexps(\"^([^@]*?)(_[0-9]+)?@(.*)\", %s, \"\\1@\\3\")",
                     it, it, it, it);
}

static void advise_on_closure(const struct subject *subject, const struct classad *slot)
{
    struct why *why = subject->why;
    enum closure closure = closure_of(slot);
    if (classad_has(subject->facts, ATTR("QuarantineLeft")))
        why_advise(
            why,
            "It opens by itself in %s, and gets one job as a probe. Find what its jobs lack there meanwhile.",
            phrase_duration(number_in(subject->facts, ATTR("QuarantineLeft"))).text);
    else if (closure == CLOSURE_UNHEALTHY)
        why_advise(why, "Mend that, and it opens by itself.");
    else if (closure == CLOSURE_DRAINING)
        why_advise(why, "To end the drain: kuntur drain -cancel %s", subject->name);
    else if (closure == CLOSURE_PROBE)
        why_advise(why, "Its START reads those figures, so it opens when the probe answers.");
    else if (closure == CLOSURE_OWNER)
        why_advise(why, "It opens when IS_OWNER is false.");
}

/* Returns whether all its slots are closed, which is then the answer. */
static bool explain_closure(const struct subject *subject)
{
    const struct classad *worst = subject->slots.list.items->now;
    bool is_all_closed = true;
    VEC_FOREACH (slot, &subject->slots.list) {
        is_all_closed &= closure_of(slot->now) != CLOSURE_NONE;
        if (closure_of(slot->now) < closure_of(worst))
            worst = slot->now;
    }
    enum closure closure = closure_of(worst);
    AUTO_FREE char *state = closure_describe(worst);
    bool is_quarantined = classad_has(subject->facts, ATTR("QuarantineLeft"));
    if (is_all_closed) {
        why_conclude(subject->why, is_quarantined ? "quarantined" : closure_cause(closure),
                     closure == CLOSURE_UNHEALTHY ? WHY_STUCK : WHY_WAITING, "%s %s.", subject->name, state);
        advise_on_closure(subject, worst);
    } else if (closure != CLOSURE_NONE) {
        why_detail(subject->why, "%s %s.", text_in(worst, ATTR("Name")), state);
    }
    if (is_all_closed && subject->claims)
        why_detail(subject->why, "It still has %s in use.", phrase_count(subject->claims, "slot").text);
    return is_all_closed;
}

static void tell_standing(const struct subject *subject, const struct standing *standing)
{
    struct why *why = subject->why;
    int64_t count = number_in(subject->facts, attr_of(standing->fact));
    if (!count)
        return;
    const char *example = text_in(subject->facts, attr_printf("%sExample", standing->fact));
    if (why->cause)
        why_detail(why, "%s, such as %s, %s.", phrase_count(count, "waiting job").text, example,
                   standing->words);
    else
        why_conclude(why, standing->cause, standing->outlook, "%s is empty: %s, such as %s, %s.",
                     subject->name, phrase_count(count, "waiting job").text, example, standing->words);
    if (!why->advice.count)
        why_advise(why, "For that job's side of it: kuntur why %.*s", (int)strcspn(example, " "), example);
}

static void explain_use(const struct subject *subject)
{
    struct why *why = subject->why;
    const struct classad *facts = subject->facts, *slot = subject->slots.list.items->now;
    if (subject->claims)
        why_conclude(why, "working", WHY_WELL, "%s is at work: %lld of its %s in use, in %s.", subject->name,
                     (long long)subject->used_cores, phrase_count(subject->cores, "core").text,
                     phrase_count(subject->claims, "slot").text);
    if (classad_has(facts, ATTR("ReservedSlot")))
        why_detail(why, "Room on %s is kept for job %s of %s.", text_in(facts, ATTR("ReservedSlot")),
                   text_in(facts, ATTR("ReservedJob")), text_in(facts, ATTR("ReservedFor")));
    for (size_t i = 0; i < COUNT_OF(standings); i++)
        tell_standing(subject, &standings[i]);
    if (!why->cause)
        why_conclude(why, "no-demand", WHY_WELL, "%s is empty because no job asks the manager for a slot.",
                     subject->name);
    AUTO_BUFFER struct buffer start = {0};
    if (number_in(facts, ATTR("Refused")) && classad_print_attr(slot, ATTR("Start"), CLASSAD_OLD, &start))
        why_detail(why, "The START of %s is %s.", text_in(slot, ATTR("Name")), buffer_text(&start));
}

static bool explain_missing(const struct subject *subject, struct error *err)
{
    struct why *why = subject->why;
    if (classad_get_bool(subject->facts, ATTR("HasMaster"), false)) {
        why_conclude(why, "no-execute-daemon", WHY_STUCK,
                     "%s is in the pool, but runs no execute daemon, so it has no slots.", subject->name);
        why_advise(why, "If it should run jobs, check that its DAEMON_LIST has STARTD, that it was not "
                        "turned off, and its MasterLog.");
    } else if (classad_get_bool(subject->facts, ATTR("IsAbsent"), false)) {
        why_conclude(why, "absent", WHY_STUCK,
                     "%s was in the pool a short while ago, and the manager has lost touch with it.",
                     subject->name);
        why_advise(why, "Check that it is up and can reach the manager. It rejoins by itself.");
    }
    return why->cause ||
           error_set(err, ERROR_NOT_FOUND,
                     "the pool has no machine or slot named '%s'; 'kuntur status' lists them", subject->name);
}

static bool explain(struct channel *manager, struct subject *subject, struct error *err)
{
    AUTO_FREE char *constraint = constraint_for(subject->name);
    struct msg_query query = {.source = QUERY_POOL, .ad_type = "Machine", .constraint = constraint};
    if (!client_query(manager, &query, add_slot, subject, NULL, err))
        return false;
    const struct classad *first = subject->slots.list.count ? subject->slots.list.items->now : NULL;
    if (MAP_COUNT(&subject->slots.machines) > 1)
        return error_set(err, ERROR_INVALID, "several machines are called '%s': add the domain",
                         subject->name);
    const char *name = first ? text_in(first, ATTR("Name")) : subject->name;
    AUTO_AD struct classad *facts = why_ask(
        manager, MSG(explain_machine, subject->slots.list.count > 1 ? machine_in_name(name) : name), err);
    subject->facts = facts;
    if (!facts || !first)
        return facts && explain_missing(subject, err);
    if (!explain_closure(subject))
        explain_use(subject);
    if (classad_has(first, ATTR("ProbeProblems")))
        why_detail(subject->why, "A probe is in trouble: %s.", text_in(first, ATTR("ProbeProblems")));
    return true;
}

bool why_machine(struct channel *manager, const char *name, struct why *why, struct error *err)
{
    if (!*name || strpbrk(name, "\\\""))
        return error_set(err, ERROR_NOT_FOUND, "'%s' is not the name of a machine or slot", name);
    struct subject subject = {.name = name, .why = why};
    bool ok = explain(manager, &subject, err);
    analysed_slots_release(&subject.slots);
    return ok;
}

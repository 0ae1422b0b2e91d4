/* closure.c: why a slot takes no job at all. */
#include "why/parts.h"

enum {
    MOST_LISTED = 5
};

enum closure closure_of(const struct classad *slot)
{
    if (!classad_get_bool(slot, ATTR("Healthy"), true))
        return CLOSURE_UNHEALTHY;
    if (classad_get_bool(slot, ATTR("Draining"), false) ||
        text_equal(text_in(slot, ATTR("State")), "Drained"))
        return CLOSURE_DRAINING;
    if (classad_has(slot, ATTR("AwaitedProbes")))
        return CLOSURE_PROBE;
    if (text_equal(text_in(slot, ATTR("State")), "Owner"))
        return CLOSURE_OWNER;
    bool is_shut = classad_is_literal(slot, ATTR("Requirements")) &&
                   !classad_get_bool(slot, ATTR("Requirements"), false);
    return is_shut ? CLOSURE_OTHER : CLOSURE_NONE;
}

const char *closure_cause(enum closure closure)
{
    static const char *const causes[] = {
        [CLOSURE_UNHEALTHY] = "unhealthy", [CLOSURE_DRAINING] = "draining", [CLOSURE_PROBE] = "probe",
        [CLOSURE_OWNER] = "owner",         [CLOSURE_OTHER] = "closed",      [CLOSURE_NONE] = "open"};
    return causes[closure];
}

char *closure_describe(const struct classad *slot)
{
    const char *reason = text_in(slot, ATTR("DrainReason"));
    switch (closure_of(slot)) {
    case CLOSURE_UNHEALTHY:
        return xasprintf("is unhealthy: %s", text_in(slot, ATTR("HealthReason")));
    case CLOSURE_DRAINING:
        return xasprintf("is %s%s%s",
                         text_equal(text_in(slot, ATTR("Activity")), "Idle") &&
                                 text_equal(text_in(slot, ATTR("State")), "Drained")
                             ? "drained"
                             : "draining",
                         *reason ? ": " : "", reason);
    case CLOSURE_PROBE:
        return xasprintf("waits for figures from the probe %s", text_in(slot, ATTR("AwaitedProbes")));
    case CLOSURE_OWNER:
        return xstrdup("is kept for its owner, as IS_OWNER is true");
    case CLOSURE_OTHER:
        return xstrdup("is closed while it shuts down or frees disk space");
    default:
        return xstrdup("is open");
    }
}

void detail_closed_slots(struct why *why, const struct classad *job, const struct analysed_slots *slots)
{
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    int64_t count = 0;
    VEC_FOREACH (slot, &slots->list) {
        if (closure_of(slot->now) == CLOSURE_NONE ||
            !value_to_bool(eval_attr(evaluator, ATTR("Requirements"), job, slot->drained), false) ||
            count++ >= MOST_LISTED)
            continue;
        AUTO_FREE char *state = closure_describe(slot->now);
        why_detail(why, "%s would suit it, but %s.", text_in(slot->now, ATTR("Name")), state);
    }
    if (count > MOST_LISTED)
        why_detail(why, "In all, %s that would suit it are closed.", phrase_count(count, "slot").text);
}

#include "manager/match/explain.h"

#include "base/text.h"
#include "manager/match/admission.h"
#include "manager/match/reservations.h"
#include "manager/match/room.h"
#include "manager/match/search.h"

enum {
    MOST_EVALUATIONS = 2000, /* for each part of an answer */
    SAMPLE_SLOTS = 16,
    MOST_NAMES = 5
};

/* The first few, each once. */
static void add_name(struct strings *names, const char *name)
{
    if (name && names->count < MOST_NAMES && !strings_contain(names, name))
        strings_add(names, name);
}

static void set_names(struct classad *facts, attr_id attr, const struct strings *names)
{
    AUTO_BUFFER struct buffer text = {0};
    strings_join(names, ", ", &text);
    classad_set_string(facts, attr, buffer_text(&text));
}

static void count_up(struct classad *facts, attr_id attr, uint64_t amount)
{
    classad_set_int(facts, attr, classad_get_int(facts, attr, 0) + (int64_t)MIN(amount, INT32_MAX));
}

static void describe_obstacle(const struct job_class *class, struct classad *facts)
{
    struct charge_cursor obstacle = admission_obstacle(class);
    if (!obstacle.meter)
        return;
    const struct charge *need = &class->need;
    bool is_limit = obstacle.step <= need->draws.count;
    classad_set_string(facts, ATTR("Meter"), is_limit ? "limit" : obstacle.group ? "quota" : "ceiling");
    classad_set_string(facts, ATTR("MeterName"),
                       is_limit         ? need->draws.items[obstacle.step - 1].limit->name
                       : obstacle.group ? obstacle.group->rule->name
                                        : need->submitter->name);
    classad_set_real(facts, ATTR("MeterNeed"), obstacle.amount);
    classad_set_real(facts, ATTR("MeterUsed"), meter_read(obstacle.meter, LEDGER_GRANTED));
    classad_set_real(facts, ATTR("MeterMost"), obstacle.meter->most);
    classad_set_int(facts, ATTR("UnheardMachines"), (int64_t) class->access->matchmaker->roll.unheard);
    const struct job_class *keeper = obstacle.meter->keeper;
    if (keeper && keeper->place.submitter != need->submitter)
        classad_set_string(facts, ATTR("MeterKeptFor"), keeper->place.submitter->name);
}

static void describe_reservation(const struct job_class *owner, const struct slot *slot,
                                 struct classad *facts)
{
    AUTO_FREE char *job = xasprintf(JOB_ID_FORMAT, JOB_ID_ARGS(owner->place.first));
    classad_set_string(facts, ATTR("ReservedSlot"), slot->name);
    classad_set_string(facts, ATTR("ReservedFor"), owner->place.submitter->name);
    classad_set_string(facts, ATTR("ReservedJob"), job);
}

/* Slots that match the class as they are, and that the matchmaker keeps from it. */
static void describe_withheld(const struct job_class *class, struct classad *facts)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    AUTO_STRINGS struct strings barred = {0};
    size_t evaluations = 0;
    for (size_t i = 0; i < matchmaker->all_slots.count && evaluations < MOST_EVALUATIONS; i++) {
        const struct slot *slot = matchmaker->all_slots.items[i];
        const struct job_class *rival = reservations_rival(slot, class);
        bool is_barred = search_is_barred(class, slot);
        if (!slot->changed || !(rival || is_barred))
            continue;
        evaluations++;
        if (!eval_match(matchmaker->evaluator, class->ad, slot->view))
            continue;
        if (!is_barred) {
            describe_reservation(rival, slot, facts);
            continue;
        }
        add_name(&barred, slot->machine->name ?: slot->name);
        count_up(facts, ATTR("BarredSlots"), 1);
        if (backoffs_bar(&matchmaker->backoffs, slot->machine->id, class->access->id))
            count_up(facts, ATTR("UnreachingSlots"), 1);
    }
    set_names(facts, ATTR("BarredMachines"), &barred);
}

struct sample {
    const struct slot *slots[SAMPLE_SLOTS];
    size_t count;
};

static struct sample sample_matches(const struct job_class *class)
{
    const struct matchmaker *matchmaker = class->access->matchmaker;
    struct sample sample = {0};
    size_t most = MIN(matchmaker->all_slots.count, MOST_EVALUATIONS);
    for (size_t i = 0; i < most && sample.count < SAMPLE_SLOTS; i++)
        if (room_suits_when_empty(matchmaker->all_slots.items[i], class->ad))
            sample.slots[sample.count++] = matchmaker->all_slots.items[i];
    return sample;
}

static void describe_holders(const struct sample *sample, struct classad *facts)
{
    AUTO_STRINGS struct strings holders = {0};
    for (size_t i = 0; i < sample->count; i++)
        CLAIMS_FOREACH (claim, sample->slots[i])
            add_name(&holders, claim->charge.submitter->name);
    set_names(facts, ATTR("Holders"), &holders);
}

static bool goes_before(const struct job_class *other, const struct job_class *class)
{
    const struct place *theirs = &other->place, *ours = &class->place;
    if (other == class || !class_wanted(other) || admission_obstacle(other).meter)
        return false;
    if (theirs->submitter == ours->submitter)
        return shares_is_more_urgent(theirs, ours);
    int order = shares_compare(&class->access->matchmaker->shares, theirs->submitter, 0, ours->submitter, 0,
                               LEDGER_GRANTED);
    return order ? order < 0 : theirs->submitter->served_at < ours->submitter->served_at;
}

/* Only those count who wait for the same slots. */
static void describe_line(const struct job_class *class, const struct sample *sample, struct classad *facts)
{
    AUTO_STRINGS struct strings ahead = {0};
    const struct job_class *other = NULL;
    size_t evaluations = 0;
    for (size_t at = 0;
         evaluations < MOST_EVALUATIONS && (other = intmap_next(&class->access->matchmaker->classes, &at));) {
        bool competes = false, is_earlier = goes_before(other, class);
        for (size_t i = 0; is_earlier && !competes && i < sample->count; i++, evaluations++)
            competes = room_suits_when_empty(sample->slots[i], other->ad);
        if (!competes)
            continue;
        const struct submitter *submitter = other->place.submitter;
        bool is_own = submitter == class->place.submitter;
        count_up(facts, is_own ? ATTR("OwnJobsAhead") : ATTR("OthersJobsAhead"), class_wanted(other));
        AUTO_FREE char *entry = xasprintf("%s (priority %.0f, using %g)", submitter->name,
                                          submitter->priority, meter_read(&submitter->usage, LEDGER_GRANTED));
        add_name(&ahead, is_own ? NULL : entry);
    }
    set_names(facts, ATTR("UsersAhead"), &ahead);
}

void explain_class(struct matchmaker *matchmaker, const struct msg_explain_class *question,
                   struct classad *facts)
{
    const struct access_point *access = strmap_get(&matchmaker->access_points, question->access_name);
    const struct job_class *class = access ? intmap_get(&access->classes, question->class_id) : NULL;
    if (!class || !class->idle)
        return;
    const struct submitter *submitter = class->place.submitter;
    VEC_FOREACH (attr, &class->facts_read)
        classad_copy_attr(facts, *attr, class->ad, *attr);
    classad_set_string(facts, ATTR("Submitter"), submitter->name);
    classad_set_real(facts, ATTR("Priority"), submitter->priority);
    classad_set_real(facts, ATTR("Usage"), meter_read(&submitter->usage, LEDGER_GRANTED));
    classad_set_bool(facts, ATTR("IsTurnedDown"), class->is_asleep);
    count_up(facts, ATTR("Granted"), class->granted);
    count_up(facts, ATTR("Recalled"), class->review.awaited_count);
    count_up(facts, ATTR("Evictions"), class->evicting_count);
    const struct slot *gathering = reservations_slot(class);
    if (gathering)
        classad_set_string(facts, ATTR("OwnReservation"), gathering->name);
    describe_obstacle(class, facts);
    describe_withheld(class, facts);
    struct sample sample = sample_matches(class);
    describe_holders(&sample, facts);
    describe_line(class, &sample, facts);
}

/* From the furthest from starting to the nearest. */
enum standing {
    STANDING_UNWILLING,
    STANDING_REFUSED,
    STANDING_NO_ROOM,
    STANDING_BARRED,
    STANDING_LIMITED,
    STANDING_FITS,
};

static enum standing standing_on(const struct job_class *class, const struct slot *slot)
{
    struct evaluator *evaluator = class->access->matchmaker->evaluator;
    if (slot->changed && eval_match(evaluator, class->ad, slot->view)) {
        if (search_is_barred(class, slot))
            return STANDING_BARRED;
        if (admission_obstacle(class).meter)
            return STANDING_LIMITED;
        return class->is_asleep ? STANDING_NO_ROOM : STANDING_FITS;
    }
    AUTO_AD struct classad *empty = room_when_empty(slot);
    if (!value_to_bool(eval_attr(evaluator, ATTR("Requirements"), class->ad, empty), false))
        return STANDING_UNWILLING;
    return eval_match(evaluator, class->ad, empty) ? STANDING_NO_ROOM : STANDING_REFUSED;
}

/* "only" may be NULL. */
static void describe_demand(const struct machine *machine, const struct slot *only, struct classad *facts)
{
    const attr_id counts[] = {ATTR("Unwilling"), ATTR("Refused"), ATTR("NoRoom"),
                              ATTR("Barred"),    ATTR("Limited"), ATTR("Fitting")};
    const struct job_class *class = NULL;
    size_t evaluations = 0;
    for (size_t at = 0;
         evaluations < MOST_EVALUATIONS && (class = intmap_next(&machine->matchmaker->classes, &at));) {
        if (!class->idle)
            continue;
        enum standing best = STANDING_UNWILLING;
        const struct slot *slot = NULL;
        for (size_t place = 0; (slot = strmap_next(&machine->slots, &place, NULL)); evaluations++) {
            enum standing standing = !only || slot == only ? standing_on(class, slot) : best;
            best = MAX(best, standing);
        }
        count_up(facts, counts[best], class->idle);
        AUTO_FREE char *example =
            xasprintf(JOB_ID_FORMAT " of %s", JOB_ID_ARGS(class->place.first), class->access->name);
        classad_set_string(facts, attr_printf("%sExample", attr_name(counts[best])), example);
    }
}

static void describe_choice(const struct match_policy *policy, const struct choice *choice,
                            struct classad *facts)
{
    classad_set_int(facts, ATTR("OpenSlots"), (int64_t)choice->open_slots);
    if (!choice->is_ranked)
        return;
    if (policy->pre_job_rank)
        classad_set_real(facts, ATTR("PreJobRank"), choice->scores[SCORE_PRE_JOB_RANK]);
    classad_set_real(facts, ATTR("JobRank"), choice->scores[SCORE_JOB_RANK]);
    if (policy->post_job_rank)
        classad_set_real(facts, ATTR("PostJobRank"), choice->scores[SCORE_POST_JOB_RANK]);
    classad_set_real(facts, ATTR("ShareInUse"), fabsf(choice->scores[SCORE_MACHINE]));
    classad_set_bool(facts, ATTR("Packs"), policy->packs);
}

void explain_machine(const struct machine *machine, const char *name, struct classad *facts)
{
    const struct claim *claim = strmap_get(&machine->claims, name);
    const struct slot *only = claim ? claim->slot : strmap_get(&machine->slots, name), *slot = NULL;
    if (claim && claim->choice.is_known)
        describe_choice(&machine->matchmaker->policy, &claim->choice, facts);
    if (claim)
        classad_set_bool(facts, ATTR("IsRecalled"), claim->is_recalled);
    for (size_t at = 0; (slot = strmap_next(&machine->slots, &at, NULL));)
        if ((!only || slot == only) && reservations_rival(slot, NULL))
            describe_reservation(reservations_rival(slot, NULL), slot, facts);
    describe_demand(machine, only, facts);
}

bool explain_is_absent(const struct matchmaker *matchmaker, const char *name)
{
    return strmap_get(&matchmaker->roll.absent, name) != NULL;
}

#include "manager/match/machines.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "manager/match/admission.h"
#include "manager/match/charges.h"
#include "manager/match/grants.h"
#include "manager/match/recall.h"
#include "manager/match/roll.h"
#include "manager/match/slots.h"
#include "manager/match/weights.h"

enum {
    /* A new score moves every open slot of the machine, so one with many static slots gets only about this
     * many between empty and full. */
    SCORE_STEPS = 32
};

struct machine *machine_add(struct matchmaker *matchmaker, void *owner, const char *serves)
{
    struct machine *machine = NEW(struct machine);
    machine->matchmaker = matchmaker;
    machine->id = ++matchmaker->last_id;
    machine->owner = owner;
    machine->serves = serves;
    machine->slots.ignore_case = machine->claims.ignore_case = true;
    intmap_put(&matchmaker->machines, machine->id, machine);
    return machine;
}

void machine_remove(struct machine *machine)
{
    grants_drop_machine(machine);
    roll_note_leaving(machine);
    VEC(struct slot *) slots = {0};
    struct slot *slot;
    for (size_t at = 0; (slot = strmap_next(&machine->slots, &at, NULL));)
        VEC_PUSH(&slots, slot);
    VEC_FOREACH (each, &slots)
        slot_free(*each);
    VEC_RELEASE(&slots);
    loads_remove(&machine->matchmaker->loads, &machine->outside_load);
    strmap_release(&machine->slots);
    strmap_release(&machine->claims);
    intmap_remove(&machine->matchmaker->machines, machine->id);
    free(machine->name);
    free(machine);
}

/* The machine with the lowest share of its cores in use goes first or, to pack, the one with the most
 * claimed. */
static void score_as_if(struct machine *machine, int64_t used_cores)
{
    machine->scored_cores = used_cores;
    int64_t cores =
        machine->matchmaker->policy.packs ? used_cores : -used_cores - load_counted(&machine->outside_load);
    double score = (double)cores / (double)MAX(machine->total_cores, 1);
    if (score == machine->score)
        return;
    machine->score = score;
    struct slot *slot;
    for (size_t at = 0; (slot = strmap_next(&machine->slots, &at, NULL));)
        slot_moved(slot);
}

void machine_rescore(struct machine *machine)
{
    score_as_if(machine, machine->used_cores);
}

void machine_use_cores(struct machine *machine, int64_t cores)
{
    machine->used_cores += cores;
    int64_t step = 1 + (int64_t)MAP_COUNT(&machine->slots) / SCORE_STEPS;
    if (llabs(machine->used_cores - machine->scored_cores) >= step || !machine->used_cores)
        machine_rescore(machine);
}

static void follow_load(struct load *load)
{
    machine_rescore((struct machine *)((char *)load - offsetof(struct machine, outside_load)));
}

void machines_settle_loads(struct matchmaker *matchmaker)
{
    loads_settle(&matchmaker->loads, follow_load);
}

static void count(struct claim *claim, int sign)
{
    struct matchmaker *matchmaker = claim->slot->machine->matchmaker;
    charge_post(matchmaker, &claim->charge, LEDGER_CLAIMED, sign);
    if (claim_is_evicted(claim))
        charge_post(matchmaker, &claim->charge, LEDGER_EVICTING, -sign);
    if (sign > 0 && charge_is_in_excess(&claim->charge))
        admission_check_excess(matchmaker);
    recall_note_event(matchmaker);
}

static struct charge cost_in(struct matchmaker *matchmaker, const struct classad *ad)
{
    return charge_of(matchmaker, classad_get_string(ad, ATTR("Submitter"), ""), weight_of_ad(matchmaker, ad),
                     classad_get_string(ad, ATTR("ClaimLimits"), NULL));
}

void claim_follow_cost(struct claim *claim)
{
    struct matchmaker *matchmaker = claim->slot->machine->matchmaker;
    if (claim->charge.weight == weight_of_ad(matchmaker, claim->ad) &&
        charge_has_limits(&claim->charge, classad_get_string(claim->ad, ATTR("ClaimLimits"), "")))
        return;
    struct charge charge = cost_in(matchmaker, claim->ad);
    recall_stop_awaiting(claim);
    count(claim, -1);
    charge_release(matchmaker, &claim->charge);
    claim->charge = charge;
    count(claim, 1);
}

static struct claim *claim_new(struct slot *slot, const char *name, struct classad *ad, int64_t cores)
{
    struct claim *claim = NEW(struct claim);
    claim->name = xstrdup(name);
    claim->slot = slot;
    claim->charge = cost_in(slot->machine->matchmaker, ad);
    claim->cores = cores;
    claim->rank = INFINITY;
    claim->awaits_choice = slot->unsettled_grants > 0;
    VEC_PUSH(&slot->claims, claim);
    strmap_put(&slot->machine->claims, name, claim);
    machine_use_cores(slot->machine, cores);
    count(claim, 1);
    return claim;
}

static void take_out(struct claims *claims, const struct claim *claim)
{
    size_t at = --claims->count;
    while (claims->items[at] != claim)
        at--;
    memmove(claims->items + at, claims->items + at + 1, (claims->count - at) * sizeof *claims->items);
}

void claim_free(struct claim *claim)
{
    struct machine *machine = claim->slot->machine;
    recall_stop_awaiting(claim);
    machine_use_cores(machine, -claim->cores);
    count(claim, -1);
    charge_release(machine->matchmaker, &claim->charge);
    take_out(&claim->slot->claims, claim);
    strmap_remove(&machine->claims, claim->name);
    classad_unref(claim->ad);
    free(claim->recalled_job);
    free(claim->name);
    free(claim);
}

const struct job_class *claim_class(const struct claim *claim)
{
    const struct access_point *access =
        strmap_get(&claim->slot->machine->matchmaker->access_points,
                   classad_get_string(claim->ad, ATTR("RemoteScheddName"), ""));
    int64_t class_id = classad_get_int(claim->ad, ATTR("ClaimClassId"), -1);
    return access ? intmap_get(&access->classes, (uint64_t)class_id) : NULL;
}

static void follow_job(struct claim *claim)
{
    const char *job = classad_get_string(claim->ad, ATTR("JobId"), NULL);
    if (!job)
        return;
    double rank = classad_get_real(claim->ad, ATTR("CurrentRank"), INFINITY);
    bool has_escaped = claim_is_evicted(claim) && !text_equal(job, claim->recalled_job);
    struct matchmaker *matchmaker = claim->slot->machine->matchmaker;
    if (has_escaped || (rank != claim->rank && claim->slot->ranks_jobs) ||
        matchmaker->shares.rules.preemption_requirements)
        recall_note_event(matchmaker);
    if (has_escaped)
        claim_set_cause(claim, RECALL_AFTER_JOB);
    claim->rank = rank;
}

static void keep_ad(struct classad **kept, struct classad *ad)
{
    classad_ref(ad);
    classad_unref(*kept);
    *kept = ad;
}

void claim_note_amounts(struct claim *claim)
{
    for (size_t i = 0; i < MIN(claim->slot->resources.count, NOTED_AMOUNTS); i++)
        claim->amounts[i] = amount_in(claim->ad, claim->slot->resources.items[i].amount);
}

static void put_claim(struct slot *slot, const char *name, struct classad *ad)
{
    const char *submitter = classad_get_string(ad, ATTR("Submitter"), "");
    int64_t cores = amount_in(ad, ATTR("Cpus"));
    struct claim *claim = strmap_get(&slot->machine->claims, name);
    if (claim && (claim->slot != slot || claim->cores != cores ||
                  !text_equal(claim->charge.submitter->name, submitter)))
        claim_free(TAKE(claim));
    if (!*submitter)
        return;
    if (!claim)
        claim = claim_new(slot, name, ad, cores);
    keep_ad(&claim->ad, ad);
    claim_note_amounts(claim);
    claim_follow_cost(claim);
    follow_job(claim);
}

static void follow_totals(struct machine *machine, const struct classad *ad)
{
    machine->total_cores = amount_in(ad, ATTR("TotalCpus"));
    loads_put(&machine->matchmaker->loads, &machine->outside_load,
              classad_get_real(ad, ATTR("TotalLoadAvg"), 0) -
                  classad_get_real(ad, ATTR("TotalCondorLoadAvg"), 0));
    score_as_if(machine, machine->scored_cores);
}

void machine_put_slot(struct machine *machine, const char *name, const char *parent, struct classad *ad)
{
    struct slot *slot = strmap_get(&machine->slots, *parent ? parent : name);
    if (!*parent) {
        if (!slot)
            slot = slot_new(machine, name);
        keep_ad(&slot->ad, ad);
        slot_mark_stale(slot);
        follow_totals(machine, ad);
    }
    if (slot)
        put_claim(slot, name, ad);
}

void machine_drop_slot(struct machine *machine, const char *name)
{
    struct slot *slot = strmap_get(&machine->slots, name);
    struct claim *claim = strmap_get(&machine->claims, name);
    if (slot)
        slot_free(slot);
    else if (claim)
        claim_free(claim);
}

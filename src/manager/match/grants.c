#include "manager/match/grants.h"

#include <assert.h>
#include <string.h>

#include "manager/match/charges.h"
#include "manager/match/demand.h"
#include "manager/match/machines.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/roll.h"
#include "manager/match/slots.h"
#include "manager/match/terms.h"

enum {
    GRANT_COST = 4,
    DELIVERY_PATIENCE_MS = 30 * 1000,
    WINDOW_PATIENCE_MS = 2000,
    DIALLING_PART = 64, /* of the window, for a grant to an empty machine, which must first connect */
    FIRST_REFUSAL_DELAY_MS = 50,
    FIRST_UNDELIVERED_DELAY_MS = 1000,
    UNDELIVERED_DELAY_FACTOR = 10, /* of the time lost: or two machines that time out would take turns */
};

struct grant {
    uint64_t id, slot_id;
    struct machine *machine;
    LIST_ENTRY(grant) machine_link;

    struct job_class *class; /* NULL once seen or failed */
    LIST_ENTRY(grant) class_link;
    int64_t deadline;
    TAILQ_ENTRY(grant) deadline_link;
    size_t window_part;

    struct charge charge; /* without a submitter once settled */
    struct choice choice;
    int64_t cores;
    size_t amount_count;
    int64_t amounts[];
};

static void enter_window(struct matchmaker *matchmaker, struct grant *grant)
{
    struct window *window = &matchmaker->window;
    if (!window->used)
        window->moved_at = matchmaker->now;
    grant->window_part = grant->machine->used_cores ? 1 : DIALLING_PART;
    window->used += grant->window_part;
}

static void leave_window(struct matchmaker *matchmaker, const struct grant *grant)
{
    struct window *window = &matchmaker->window;
    if (grant->id < window->first_grant)
        return;
    window->used -= grant->window_part;
    window->moved_at = matchmaker->shares.accounts.now;
}

int64_t grants_allowed_at(struct matchmaker *matchmaker)
{
    struct window *window = &matchmaker->window;
    if (!matchmaker->policy.window || window->used < matchmaker->policy.window)
        return matchmaker->now;
    if (window->moved_at + WINDOW_PATIENCE_MS > matchmaker->now)
        return window->moved_at + WINDOW_PATIENCE_MS;
    *window = (struct window){.first_grant = matchmaker->next_grant};
    return matchmaker->now;
}

void grant_make(struct job_class *class, struct slot *slot)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    size_t count = matchmaker->amounts.count;
    struct grant *grant = xcalloc(1, sizeof *grant + count * sizeof *grant->amounts);
    grant->id = matchmaker->next_grant++;
    grant->slot_id = slot->id;
    grant->machine = slot->machine;
    grant->class = class;
    grant->choice = matchmaker->choice;
    grant->deadline = matchmaker->now + DELIVERY_PATIENCE_MS;
    grant->charge = charge_copy(matchmaker, &class->need);
    struct classad *terms = terms_of_grant(class);
    grant->amount_count = count;
    if (count)
        memcpy(grant->amounts, matchmaker->amounts.items, count * sizeof *grant->amounts);
    grant->cores =
        count ? grant->amounts[0] : amount_in(slot->ad, ATTR("Cpus")); /* Cpus is the first resource */
    intmap_put(&matchmaker->grants, grant->id, grant);
    LIST_INSERT_HEAD(&slot->machine->grants, grant, machine_link);
    LIST_INSERT_HEAD(&class->grants, grant, class_link);
    TAILQ_INSERT_TAIL(&matchmaker->unseen_grants, grant, deadline_link);
    enter_window(matchmaker, grant);

    slot_promise(slot, grant->amounts, count);
    machine_use_cores(slot->machine, grant->cores);
    charge_post(matchmaker, &grant->charge, LEDGER_GRANTED, 1);
    shares_note_served(&matchmaker->shares, class->place.submitter);
    reservations_note_grant(class, slot);
    class->unserved_since = matchmaker->now;
    class->granted++;
    class->review.impatience = 0;
    class->review.backups = 0;
    class_requeue(class);
    matchmaker->budget -= GRANT_COST;

    struct message *message =
        MSG(grant, .grant = grant->id, .slot = slot->name, .access_name = class->access->name,
            .access_address = class->access->address, .class_id = class->class_id,
            .submitter = class->place.submitter->name, .job = class->ad, .terms = terms);
    VEC_PUSH(&matchmaker->decisions, (struct decision){slot->machine->owner, *message});
}

static void release_supply(struct grant *grant)
{
    struct matchmaker *matchmaker = grant->machine->matchmaker;
    if (!grant->charge.submitter)
        return;
    struct slot *slot = intmap_get(&matchmaker->slots, grant->slot_id);
    if (slot)
        slot_end_promise(slot, grant->amounts, grant->amount_count);
    machine_use_cores(grant->machine, -grant->cores);
    charge_post(matchmaker, &grant->charge, LEDGER_GRANTED, -1);
    charge_release(matchmaker, &grant->charge);
    recall_note_event(matchmaker);
}

static void release_demand(struct grant *grant)
{
    struct job_class *class = TAKE(grant->class);
    if (!class)
        return;
    LIST_REMOVE(grant, class_link);
    leave_window(grant->machine->matchmaker, grant);
    TAILQ_REMOVE(&grant->machine->matchmaker->unseen_grants, grant, deadline_link);
    class->granted--;
    class_requeue(class);
}

static void free_if_over(struct grant *grant)
{
    if (grant->class || grant->charge.submitter)
        return;
    LIST_REMOVE(grant, machine_link);
    intmap_remove(&grant->machine->matchmaker->grants, grant->id);
    free(grant);
}

static struct grant *grant_to(const struct machine *machine, uint64_t id)
{
    struct grant *grant = intmap_get(&machine->matchmaker->grants, id);
    return grant && grant->machine == machine ? grant : NULL;
}

/* The machine has advertised the claim already, and does not say which it is. */
static void pass_on_choice(const struct grant *grant)
{
    const struct slot *slot = intmap_get(&grant->machine->matchmaker->slots, grant->slot_id);
    if (!slot)
        return;
    struct claim *oldest = NULL;
    size_t unsettled = slot->unsettled_grants;
    CLAIMS_FOREACH (claim, slot) {
        if (!unsettled--)
            break;
        if (claim->awaits_choice && !claim->choice.is_known &&
            claim->charge.submitter == grant->charge.submitter)
            oldest = claim;
    }
    if (oldest)
        oldest->choice = grant->choice;
}

void machine_settled(struct machine *machine, uint64_t grant_id, bool accepted, int64_t now)
{
    struct backoffs *backoffs = &machine->matchmaker->backoffs;
    struct grant *grant = grant_to(machine, grant_id);
    if (!grant)
        return;
    if (accepted)
        pass_on_choice(grant);
    release_supply(grant);
    if (grant->class && !accepted) {
        backoffs_fail(backoffs, grant->slot_id, grant->class->id, FIRST_REFUSAL_DELAY_MS, now);
        release_demand(grant);
    }
    free_if_over(grant);
}

static void fail_delivery(struct grant *grant, int64_t now)
{
    assert(grant->class);
    int64_t lost_ms = now - (grant->deadline - DELIVERY_PATIENCE_MS);
    backoffs_fail(&grant->machine->matchmaker->backoffs, grant->machine->id, grant->class->access->id,
                  MAX(UNDELIVERED_DELAY_FACTOR * lost_ms, FIRST_UNDELIVERED_DELAY_MS), now);
    release_demand(grant);
    free_if_over(grant);
}

void machine_could_not_deliver(struct machine *machine, uint64_t grant_id, int64_t now)
{
    struct grant *grant = grant_to(machine, grant_id);
    if (grant && grant->class)
        fail_delivery(grant, now);
}

void access_point_saw_grant(struct access_point *access, uint64_t grant_id)
{
    struct backoffs *backoffs = &access->matchmaker->backoffs;
    struct grant *grant = intmap_get(&access->matchmaker->grants, grant_id);
    if (!grant || !grant->class || grant->class->access != access)
        return;
    backoffs_succeed(backoffs, grant->slot_id, grant->class->id);
    backoffs_succeed(backoffs, grant->machine->id, access->id);
    release_demand(grant);
    free_if_over(grant);
}

void grants_drop_machine(struct machine *machine)
{
    for (struct grant *grant; (grant = LIST_FIRST(&machine->grants));) {
        if (grant->charge.submitter)
            roll_keep_charge(machine, &grant->charge);
        release_supply(grant);
        release_demand(grant);
        free_if_over(grant);
    }
}

void grants_drop_class(struct job_class *class)
{
    for (struct grant *grant; (grant = LIST_FIRST(&class->grants));) {
        release_demand(grant);
        free_if_over(grant);
    }
}

int64_t grants_expire(struct matchmaker *matchmaker)
{
    struct grant *grant;
    while ((grant = TAILQ_FIRST(&matchmaker->unseen_grants)) && grant->deadline <= matchmaker->now)
        fail_delivery(grant, matchmaker->now);
    return grant ? grant->deadline : INT64_MAX;
}

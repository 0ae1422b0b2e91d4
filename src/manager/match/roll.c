#include "manager/match/roll.h"

#include "manager/match/admission.h"
#include "manager/match/charges.h"
#include "manager/match/recall.h"

struct absentee {
    char *name;
    int64_t until;
    bool is_unheard;
    VEC(struct charge) charges;
    TAILQ_ENTRY(absentee) link;
};

static void mark_unsaved(struct roll *roll, const char *name)
{
    strmap_put(&roll->unsaved, name, roll);
}

static struct absentee *absentee_of(struct matchmaker *matchmaker, const char *name)
{
    struct roll *roll = &matchmaker->roll;
    struct absentee *absentee = strmap_get(&roll->absent, name);
    if (absentee)
        return absentee;
    absentee = NEW(struct absentee);
    absentee->name = xstrdup(name);
    absentee->until = matchmaker->shares.accounts.now + matchmaker->shares.rules.absence_ms;
    strmap_put(&roll->absent, name, absentee);
    TAILQ_INSERT_TAIL(&roll->by_deadline, absentee, link);
    return absentee;
}

static void absentee_free(struct matchmaker *matchmaker, struct absentee *absentee)
{
    struct roll *roll = &matchmaker->roll;
    VEC_FOREACH (charge, &absentee->charges) {
        charge_post(matchmaker, charge, LEDGER_GRANTED, -1);
        charge_release(matchmaker, charge);
    }
    recall_note_event(matchmaker);
    if (absentee->is_unheard && !--roll->unheard)
        admission_reconsider(matchmaker);
    VEC_RELEASE(&absentee->charges);
    strmap_remove(&roll->absent, absentee->name);
    TAILQ_REMOVE(&roll->by_deadline, absentee, link);
    free(absentee->name);
    free(absentee);
}

void roll_init(struct roll *roll)
{
    *roll = (struct roll){.present.ignore_case = true, .absent.ignore_case = true};
    TAILQ_INIT(&roll->by_deadline);
}

void roll_release(struct matchmaker *matchmaker)
{
    struct roll *roll = &matchmaker->roll;
    roll_expire(matchmaker, INT64_MAX);
    strmap_release(&roll->present);
    strmap_release(&roll->absent);
    strmap_release(&roll->unsaved);
}

void matchmaker_expect_machine(struct matchmaker *matchmaker, const char *name)
{
    struct absentee *absentee = absentee_of(matchmaker, name);
    matchmaker->roll.unheard += !absentee->is_unheard;
    absentee->is_unheard = true;
}

void machine_has_reported(struct machine *machine, const char *name)
{
    struct roll *roll = &machine->matchmaker->roll;
    if (machine->name)
        return;
    machine->name = xstrdup(name);
    strmap_put(&roll->present, name, machine);
    struct absentee *absentee = strmap_get(&roll->absent, name);
    if (absentee)
        absentee_free(machine->matchmaker, absentee);
    else
        mark_unsaved(roll, name);
}

void roll_keep_charge(struct machine *machine, const struct charge *charge)
{
    struct matchmaker *matchmaker = machine->matchmaker;
    if (!machine->name)
        return;
    struct charge copy = charge_copy(matchmaker, charge);
    charge_post(matchmaker, &copy, LEDGER_GRANTED, 1);
    struct absentee *absentee = absentee_of(matchmaker, machine->name);
    VEC_PUSH(&absentee->charges, copy);
}

void roll_note_leaving(struct machine *machine)
{
    struct roll *roll = &machine->matchmaker->roll;
    if (!machine->name)
        return;
    const struct claim *claim = NULL;
    for (size_t at = 0; (claim = strmap_next(&machine->claims, &at, NULL));)
        roll_keep_charge(machine, &claim->charge);
    strmap_remove(&roll->present, machine->name);
    if (!strmap_get(&roll->absent, machine->name))
        mark_unsaved(roll, machine->name);
}

int64_t roll_expire(struct matchmaker *matchmaker, int64_t now)
{
    struct absentee *absentee = TAILQ_FIRST(&matchmaker->roll.by_deadline);
    for (struct absentee *next = NULL; absentee && absentee->until <= now; absentee = next) {
        next = TAILQ_NEXT(absentee, link);
        mark_unsaved(&matchmaker->roll, absentee->name);
        absentee_free(matchmaker, absentee);
    }
    return absentee ? absentee->until : INT64_MAX;
}

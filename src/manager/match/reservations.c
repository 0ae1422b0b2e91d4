#include "manager/match/reservations.h"

#include <string.h>

#include "manager/match/charges.h"
#include "manager/match/recall.h"
#include "manager/match/room.h"
#include "manager/match/slots.h"

enum {
    CHECK_INTERVAL_MS = 1000,
    FIRST_PATIENCE_MS = 5000,
    CLASS_REST_MS = 1000, /* lets the submitter's other classes have a turn */
};

struct reservation {
    struct job_class *class;
    struct slot *slot;
    enum recall_cause cause;
    struct charge charge;
    LIST_ENTRY(reservation) class_link;
    TAILQ_ENTRY(reservation) slot_link, check_link;
    int64_t made_at, check_at, lapses_at;
    double gathered;   /* the most that it has had of what it needs */
    bool is_contested; /* it has turned a job away */
    bool is_in_doubt;  /* it failed its last check */
    size_t amount_count;
    int64_t amounts[];
};

static bool only_gathers(const struct reservation *reservation)
{
    return reservation->cause == RECALL_AFTER_JOB;
}

static void count(const struct reservation *reservation, int sign)
{
    struct job_class *class = reservation->class;
    class->reservation_count += (uint64_t)sign;
    if (only_gathers(reservation)) {
        class->access->matchmaker->gathering_count += (size_t)sign;
        class->place.submitter->reserved += sign * fmax(reservation->charge.weight, 1);
        return;
    }
    class->evicting_count += (uint64_t)sign;
    charge_post(class->access->matchmaker, &reservation->charge, LEDGER_EVICTING, sign);
    for (size_t i = 0; i < reservation->amount_count; i++)
        reservation->slot->resources.items[i].awaited += sign * reservation->amounts[i];
}

static void end(struct reservation *reservation)
{
    struct slot *slot = reservation->slot;
    struct matchmaker *matchmaker = slot->machine->matchmaker;
    count(reservation, -1);
    LIST_REMOVE(reservation, class_link);
    TAILQ_REMOVE(&slot->reservations, reservation, slot_link);
    TAILQ_REMOVE(&matchmaker->reservations, reservation, check_link);
    if (!only_gathers(reservation) && !slot->may_spare) {
        slot->may_spare = true;
        VEC_PUSH(&matchmaker->slots_that_may_spare, slot->id);
    }
    charge_release(matchmaker, &reservation->charge);
    free(reservation);
    slot_offer_again(slot);
}

static void check_later(struct matchmaker *matchmaker, struct reservation *reservation)
{
    reservation->check_at = matchmaker->now + CHECK_INTERVAL_MS;
    TAILQ_INSERT_TAIL(&matchmaker->reservations, reservation, check_link);
}

static int64_t patience_of(const struct job_class *class)
{
    return MAX(class->patience_ms, FIRST_PATIENCE_MS);
}

void reservation_make(struct job_class *class, struct slot *slot, enum recall_cause cause)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    struct reservation *first = TAILQ_FIRST(&slot->reservations);
    if (first && only_gathers(first))
        end(first);

    size_t amount_count = matchmaker->amounts.count;
    struct reservation *reservation = xcalloc(1, sizeof *reservation + amount_count * sizeof(int64_t));
    *reservation =
        (struct reservation){.class = class,
                             .slot = slot,
                             .cause = cause,
                             .charge = charge_copy(matchmaker, &class->need),
                             .made_at = matchmaker->now,
                             .lapses_at = matchmaker->now + patience_of(class),
                             .gathered = room_gathered(slot, matchmaker->amounts.items, amount_count),
                             .amount_count = amount_count};
    if (amount_count)
        memcpy(reservation->amounts, matchmaker->amounts.items, amount_count * sizeof(int64_t));
    count(reservation, 1);
    if (only_gathers(reservation))
        LIST_INSERT_HEAD(&class->gathering, reservation, class_link);
    else
        LIST_INSERT_HEAD(&class->evicting, reservation, class_link);
    TAILQ_INSERT_TAIL(&slot->reservations, reservation, slot_link);
    check_later(matchmaker, reservation);
    recall_note_event(matchmaker);
}

static bool binds(const struct reservation *reservation, const struct job_class *class)
{
    const struct place *owner = &reservation->class->place;
    return !only_gathers(reservation) || owner->submitter != class->place.submitter ||
           owner->priority >= class->place.priority;
}

const struct job_class *reservations_rival(const struct slot *slot, const struct job_class *class)
{
    const struct reservation *first = TAILQ_FIRST(&slot->reservations);
    return first && first->class != class && (!class || binds(first, class)) ? first->class : NULL;
}

const struct slot *reservations_slot(const struct job_class *class)
{
    const struct reservation *reservation = LIST_FIRST(&class->evicting) ?: LIST_FIRST(&class->gathering);
    return reservation ? reservation->slot : NULL;
}

bool reservations_admit(const struct job_class *class, struct slot *slot, const struct classad *view)
{
    struct reservation *first = TAILQ_FIRST(&slot->reservations);
    if (!first || first->class == class || !binds(first, class))
        return true;
    if (!slot->is_partitionable)
        return false;
    const struct matchmaker *matchmaker = class->access->matchmaker;
    for (size_t i = 0; i < matchmaker->amounts.count; i++) {
        int64_t left = amount_in(view, slot->resources.items[i].amount);
        for (const struct reservation *it = first; it && it->class != class; it = TAILQ_NEXT(it, slot_link))
            left -= i < it->amount_count ? it->amounts[i] : 0;
        if (matchmaker->amounts.items[i] > MAX(left, 0)) {
            first->is_contested = first->is_contested || view == slot->view;
            return false;
        }
    }
    return true;
}

bool reservations_need_charges(const struct slot *slot)
{
    for (const struct reservation *it = TAILQ_FIRST(&slot->reservations); it; it = TAILQ_NEXT(it, slot_link))
        if (it->class->held_at)
            return true;
    return false;
}

void reservations_note_grant(struct job_class *class, struct slot *slot)
{
    struct reservation *used = TAILQ_FIRST(&slot->reservations);
    while (used && used->class != class)
        used = TAILQ_NEXT(used, slot_link);
    if (used) {
        slot->lapsed_at = 0;
        end(used);
    } else if (!LIST_EMPTY(&class->gathering)) { /* with this grant its submitter may no longer be due */
        end(LIST_FIRST(&class->gathering));
    }
}

static void trim_from(const struct job_class *class, struct reservation *reservation)
{
    for (struct reservation *next; reservation && class->reservation_count > class_wanted(class);
         reservation = next) {
        next = LIST_NEXT(reservation, class_link);
        end(reservation);
    }
}

void reservations_trim(struct job_class *class)
{
    trim_from(class, LIST_FIRST(&class->gathering));
    trim_from(class, LIST_FIRST(&class->evicting));
}

void reservations_drop_slot(struct slot *slot)
{
    for (struct reservation *it = TAILQ_FIRST(&slot->reservations), *next; it; it = next) {
        next = TAILQ_NEXT(it, slot_link);
        end(it);
    }
}

static void lapse(struct matchmaker *matchmaker, struct reservation *reservation)
{
    struct job_class *class = reservation->class;
    if (only_gathers(reservation)) {
        reservation->slot->lapsed_at = matchmaker->now;
        reservation->slot->rests_until = matchmaker->now + (matchmaker->now - reservation->made_at);
        class->rests_until = matchmaker->now + CLASS_REST_MS;
        if (reservation->is_contested)
            class->patience_ms = MIN(2 * patience_of(class), matchmaker->policy.reservation_ms);
    }
    end(reservation);
}

/* The more time it has put in, the longer it waits for the rest. */
static bool has_time_left(const struct matchmaker *matchmaker, struct reservation *reservation)
{
    int64_t age_ms = matchmaker->now - reservation->made_at;
    double gathered = room_gathered(reservation->slot, reservation->amounts, reservation->amount_count);
    if (gathered > reservation->gathered) {
        reservation->gathered = gathered;
        reservation->lapses_at = matchmaker->now + MAX(patience_of(reservation->class), 2 * age_ms);
    }
    return matchmaker->now < reservation->lapses_at && age_ms < matchmaker->policy.reservation_ms;
}

/* One failure proves nothing: a machine reports the end of a claim and the room that it left separately. */
static bool passes_check(const struct matchmaker *matchmaker, struct reservation *reservation)
{
    bool was_in_doubt = reservation->is_in_doubt;
    reservation->is_in_doubt = !room_is_coming(reservation->class, reservation->slot, reservation->cause);
    if (was_in_doubt && reservation->is_in_doubt)
        return false;
    return only_gathers(reservation) ? has_time_left(matchmaker, reservation) : matchmaker->policy.preempts;
}

void reservations_check(struct matchmaker *matchmaker)
{
    struct reservation *reservation;
    while ((reservation = TAILQ_FIRST(&matchmaker->reservations)) &&
           reservation->check_at <= matchmaker->now && matchmaker->budget > 0) {
        TAILQ_REMOVE(&matchmaker->reservations, reservation, check_link);
        check_later(matchmaker, reservation);
        if (!passes_check(matchmaker, reservation))
            lapse(matchmaker, reservation);
    }
}

int64_t reservations_next_at(const struct matchmaker *matchmaker)
{
    const struct reservation *reservation = TAILQ_FIRST(&matchmaker->reservations);
    return reservation ? reservation->check_at : INT64_MAX;
}

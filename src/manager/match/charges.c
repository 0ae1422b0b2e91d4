#include "manager/match/charges.h"

#include "base/text.h"
#include "manager/match/admission.h"

static struct limit *limit_hold(struct matchmaker *matchmaker, const char *name)
{
    struct limit *limit = strmap_get(&matchmaker->limits, name);
    if (!limit) {
        limit = NEW(struct limit);
        limit->name = xstrdup(name);
        limit->meter.most = sharing_rules_limit(&matchmaker->shares.rules, name);
        strmap_put(&matchmaker->limits, name, limit);
    }
    limit->references++;
    return limit;
}

static void limit_let_go(struct matchmaker *matchmaker, struct limit *limit)
{
    if (--limit->references)
        return;
    meter_open(&limit->meter);
    strmap_remove(&matchmaker->limits, limit->name);
    free(limit->name);
    free(limit);
}

/* "item" is NAME or NAME:AMOUNT. As in HTCondor, an amount that is not positive is 1. */
static void add_draw(struct matchmaker *matchmaker, struct charge *charge, char *item)
{
    const char *name = strsep(&item, ":");
    double amount = item ? strtod(item, NULL) : 1;
    struct limit *limit = limit_hold(matchmaker, name);
    if (limit->last_draw < charge->draws.count && charge->draws.items[limit->last_draw].limit == limit) {
        limit->references--;
    } else {
        limit->last_draw = charge->draws.count;
        VEC_PUSH(&charge->draws, (struct draw){.limit = limit});
    }
    charge->draws.items[limit->last_draw].amount += amount > 0 ? meter_amount(amount) : 1;
}

struct charge charge_of(struct matchmaker *matchmaker, const char *submitter, double weight,
                        const char *limits)
{
    struct charge charge = {.submitter = shares_hold(&matchmaker->shares, submitter), .weight = weight};
    if (!limits || !*limits)
        return charge;
    charge.limits = xstrdup(limits);
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, limits, LIST_SEPARATORS);
    VEC_FOREACH (item, &items)
        add_draw(matchmaker, &charge, *item);
    return charge;
}

struct charge charge_copy(struct matchmaker *matchmaker, const struct charge *charge)
{
    return charge_of(matchmaker, charge->submitter->name, charge->weight, charge->limits);
}

void charge_release(struct matchmaker *matchmaker, struct charge *charge)
{
    VEC_FOREACH (draw, &charge->draws)
        limit_let_go(matchmaker, draw->limit);
    VEC_RELEASE(&charge->draws);
    free(charge->limits);
    shares_let_go(&matchmaker->shares, charge->submitter);
    *charge = (struct charge){0};
}

bool charge_has_limits(const struct charge *charge, const char *limits)
{
    return text_equal(charge->limits ? charge->limits : "", limits);
}

bool charge_next_meter(const struct charge *charge, struct charge_cursor *cursor)
{
    struct submitter *submitter = charge->submitter;
    size_t step = cursor->step++;
    if (step < charge->draws.count) {
        cursor->meter = &charge->draws.items[step].limit->meter;
        cursor->amount = charge->draws.items[step].amount;
        return true;
    }
    cursor->amount = charge->weight;
    if (step == charge->draws.count) {
        cursor->meter = &submitter->usage;
        return true;
    }
    cursor->group = cursor->group ? cursor->group->parent : submitter->group;
    cursor->meter = &cursor->group->cap;
    return cursor->group->parent && !submitter->group->rule->regroups;
}

bool charge_draws_on(const struct charge *charge, const struct meter *meter)
{
    CHARGE_FOREACH (it, charge)
        if (it.meter == meter)
            return true;
    return false;
}

bool charge_is_in_excess(const struct charge *charge)
{
    CHARGE_FOREACH (it, charge)
        if (meter_room(it.meter, LEDGER_CLAIMED) < 0)
            return true;
    return false;
}

void charge_post(struct matchmaker *matchmaker, const struct charge *charge, enum ledger ledger, int sign)
{
    shares_charge(&matchmaker->shares, charge->submitter, ledger, sign, charge->weight);
    VEC_FOREACH (draw, &charge->draws)
        draw->limit->meter.amounts[ledger] += sign * draw->amount;
    if (sign < 0 && ledger <= LEDGER_GRANTED)
        admission_note_release(matchmaker, charge);
}

#include "manager/match/shares.h"

/* A smaller drift is not worth a review of the claims. */
static const double PRIORITY_STEP = 0.01;

static double usage_of(const struct submitter *submitter, double extra, enum ledger through)
{
    return fmax(meter_read(&submitter->usage, through) + extra, 0);
}

/* Counting half of the next core favours neither small shares nor large ones, and lets priority decide among
 * those who have nothing. */
static int compare_members(const struct submitter *a, double a_extra, const struct submitter *b,
                           double b_extra, enum ledger through)
{
    double left = usage_of(a, a_extra, through), right = usage_of(b, b_extra, through);
    if ((left < a->floor) != (right < b->floor))
        return left < a->floor ? -1 : 1;
    left = (left + 0.5) * a->priority;
    right = (right + 0.5) * b->priority;
    return (left > right) - (left < right);
}

static bool is_more_deserving(const void *left, const void *right)
{
    const struct submitter *a = left, *b = right;
    int order = compare_members(a, 0, b, 0, LEDGER_GRANTED);
    return order ? order < 0 : a->served_at < b->served_at;
}

int shares_compare(const struct shares *shares, const struct submitter *a, double a_extra,
                   const struct submitter *b, double b_extra, enum ledger through)
{
    if (a->group == b->group)
        return compare_members(a, a_extra, b, b_extra, through);
    struct contender left = {a->group, a_extra}, right = {b->group, b_extra};
    bool a_regroups = group_is_regrouped(left, through), b_regroups = group_is_regrouped(right, through);
    if (!a_regroups && !b_regroups)
        return groups_compare(&shares->groups, left, right, through);
    if ((a_regroups || !a->group->parent) && (b_regroups || !b->group->parent))
        return compare_members(a, a_extra, b, b_extra, through);
    return a_regroups ? 1 : -1;
}

static bool is_more_urgent(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->priority != b->priority ? a->priority > b->priority
                                      : job_id_key(a->first) < job_id_key(b->first);
}

static bool is_less_urgent(const void *left, const void *right)
{
    return is_more_urgent(right, left);
}

static void keep_in(struct heap *heap, void *item, bool belongs)
{
    if (belongs)
        heap_update(heap, item);
    else
        heap_remove(heap, item);
}

static void stand_in_line(struct submitter *submitter, bool is_queued)
{
    if (is_queued != (submitter->heap_place != 0))
        for (struct group *group = submitter->group; group; group = group->parent)
            group->tree_queued += is_queued ? 1 : SIZE_MAX;
    keep_in(&submitter->group->line, submitter, is_queued);
}

static void requeue(struct submitter *submitter)
{
    stand_in_line(submitter, heap_first(&submitter->queued));
}

static void charge_groups(struct group *group, enum ledger ledger, double weight)
{
    group->own.amounts[ledger] += weight;
    for (struct group *it = group; it; it = it->parent) {
        it->tree.amounts[ledger] += weight;
        it->cap.amounts[ledger] += group->rule->regroups ? 0 : weight;
    }
}

static void build_groups(struct shares *shares)
{
    shares->groups = groups_build(&shares->rules, &shares->accounts,
                                  HEAP_OF(struct submitter, heap_place, is_more_deserving));
}

void shares_init(struct shares *shares)
{
    *shares = (struct shares){0};
    build_groups(shares);
}

void shares_release(struct shares *shares)
{
    strmap_release(&shares->submitters);
    groups_release(&shares->groups, &shares->accounts);
    accounts_release(&shares->accounts);
    sharing_rules_release(&shares->rules);
}

static void count_in_group(struct shares *shares, const struct submitter *submitter, int sign)
{
    const struct account *account = submitter->account;
    if (account->slots)
        account_use(&shares->accounts, submitter->group->account, sign * account->slots,
                    sign * account->weight);
    for (enum ledger ledger = 0; ledger < LEDGER_COUNT; ledger++)
        charge_groups(submitter->group, ledger, sign * submitter->usage.amounts[ledger]);
}

void shares_set_rules(struct shares *shares, struct sharing_rules rules)
{
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(&shares->submitters, &at, NULL));) {
        account_accrue(&shares->accounts, submitter->account);
        stand_in_line(submitter, false);
        count_in_group(shares, submitter, -1);
    }
    groups_release(&shares->groups, &shares->accounts);
    sharing_rules_release(&shares->rules);
    shares->rules = rules;
    shares->accounts.halflife_ms = rules.halflife_ms;
    build_groups(shares);
    for (size_t at = 0; (submitter = strmap_next(&shares->submitters, &at, NULL));) {
        submitter->group = groups_find(&shares->groups, submitter->name);
        count_in_group(shares, submitter, 1);
    }
    shares_follow_accounts(shares, true);
}

double shares_factor(const struct shares *shares, const struct account *account, const struct group *group)
{
    return account_setting(account, SETTING_FACTOR,
                           sharing_rules_factor(&shares->rules, account->name, group->rule));
}

static bool follow_account(struct shares *shares, struct submitter *submitter, bool exactly)
{
    struct account *account = submitter->account;
    account_accrue(&shares->accounts, account);
    double priority = account->real_priority * shares_factor(shares, account, submitter->group);
    if (!exactly && fabs(priority - submitter->priority) < PRIORITY_STEP * submitter->priority)
        return false;
    submitter->priority = priority;
    submitter->floor = account_setting(account, SETTING_FLOOR, 0);
    submitter->usage.most = account_setting(account, SETTING_CEILING, INFINITY);
    requeue(submitter);
    return true;
}

bool shares_follow_accounts(struct shares *shares, bool exactly)
{
    bool has_changed = false;
    struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(&shares->submitters, &at, NULL));)
        has_changed |= follow_account(shares, submitter, exactly);
    VEC_FOREACH (group, &shares->groups.all)
        account_accrue(&shares->accounts, (*group)->account);
    return has_changed;
}

struct submitter *shares_hold(struct shares *shares, const char *name)
{
    struct submitter *submitter = strmap_get(&shares->submitters, name);
    if (!submitter) {
        submitter = NEW(struct submitter);
        submitter->account = accounts_hold(&shares->accounts, name);
        submitter->name = submitter->account->name;
        submitter->group = groups_find(&shares->groups, name);
        submitter->queued = HEAP_OF(struct place, queued_place, is_more_urgent);
        submitter->wanting = HEAP_OF(struct place, wanting_place, is_less_urgent);
        strmap_put(&shares->submitters, name, submitter);
        follow_account(shares, submitter, true);
    }
    submitter->references++;
    return submitter;
}

void shares_let_go(struct shares *shares, struct submitter *submitter)
{
    if (--submitter->references)
        return;
    strmap_remove(&shares->submitters, submitter->name);
    heap_release(&submitter->queued);
    heap_release(&submitter->wanting);
    accounts_let_go(&shares->accounts, submitter->account);
    free(submitter);
}

void shares_charge(struct shares *shares, struct submitter *submitter, enum ledger ledger, int sign,
                   double weight)
{
    submitter->usage.amounts[ledger] += sign * weight;
    charge_groups(submitter->group, ledger, sign * weight);
    if (ledger == LEDGER_CLAIMED) {
        account_use(&shares->accounts, submitter->account, sign, sign * weight);
        account_use(&shares->accounts, submitter->group->account, sign, sign * weight);
    }
    if (ledger <= LEDGER_GRANTED)
        requeue(submitter);
}

void shares_note_served(struct shares *shares, struct submitter *submitter)
{
    submitter->served_at = ++shares->turns;
    requeue(submitter);
}

void shares_update(struct place *place, bool has_idle_jobs, bool is_queued)
{
    struct submitter *submitter = place->submitter;
    keep_in(&submitter->wanting, place, has_idle_jobs);
    keep_in(&submitter->queued, place, is_queued);
    requeue(submitter);
}

/* Either may be NULL. */
static const struct submitter *first_of(const struct shares *shares, const struct submitter *a,
                                        const struct submitter *b)
{
    if (!a || !b)
        return a ? a : b;
    int order = shares_compare(shares, a, 0, b, 0, LEDGER_GRANTED);
    return (order ? order < 0 : a->served_at <= b->served_at) ? a : b;
}

/* A regrouped submitter competes at the root, so it must not meet its siblings on the way there. */
static const struct submitter *first_in(const struct shares *shares, struct group *group,
                                        const struct submitter **regrouped)
{
    const struct submitter *first = NULL, *member = heap_first(&group->line);
    VEC_FOREACH (child, &group->children)
        if ((*child)->tree_queued)
            first = first_of(shares, first, first_in(shares, *child, regrouped));
    if (!member || !group_is_regrouped((struct contender){group, 0}, LEDGER_GRANTED))
        return first_of(shares, first, member);
    *regrouped = first_of(shares, *regrouped, member);
    return first;
}

struct place *shares_next(const struct shares *shares)
{
    const struct submitter *regrouped = NULL;
    const struct submitter *submitter = first_in(shares, groups_root(&shares->groups), &regrouped);
    submitter = first_of(shares, submitter, regrouped);
    return submitter ? heap_first(&submitter->queued) : NULL;
}

bool shares_should_yield(const struct shares *shares, const struct submitter *holder,
                         const struct submitter *waiter, double weight, enum ledger through)
{
    /* The holder must not be next in line for its own slot. If they would be level the lead only changes
     * hands, which is still better than leaving the waiter with nothing. */
    int order = shares_compare(shares, waiter, 0, holder, -weight, through);
    return order < 0 || (order == 0 && usage_of(waiter, 0, through) <= 0);
}

bool shares_anyone_should_yield(const struct shares *shares, const struct submitter *waiter,
                                enum ledger through)
{
    const struct submitter *holder = NULL;
    for (size_t at = 0; (holder = strmap_next(&shares->submitters, &at, NULL));) {
        const struct account *account = holder->account;
        if (holder != waiter && account->slots &&
            shares_should_yield(shares, holder, waiter, fmin(account->weight / (double)account->slots, 1),
                                through))
            return true;
    }
    return false;
}

bool shares_should_make_room(const struct shares *shares, const struct submitter *holder,
                             const struct submitter *waiter, double weight, double wanted)
{
    double reserved = waiter->reserved;
    if (usage_of(waiter, reserved, LEDGER_GRANTED) <= 0)
        return shares_compare(shares, waiter, 0, holder, 0, LEDGER_GRANTED) <= 0;
    return shares_compare(shares, waiter, reserved, holder, -weight, LEDGER_GRANTED) <= 0 &&
           shares_compare(shares, waiter, reserved + wanted, holder, 0, LEDGER_GRANTED) < 0;
}

bool shares_are_level_or_behind(const struct shares *shares, const struct submitter *waiter,
                                const struct submitter *holder)
{
    return shares_compare(shares, waiter, -1, holder, 0, LEDGER_GRANTED) <= 0;
}

bool shares_is_more_urgent(const struct place *a, const struct place *b)
{
    return is_more_urgent(a, b);
}

bool shares_outranks_own_jobs(const struct place *place)
{
    const struct place *least = heap_first(&place->submitter->wanting);
    return least && least->priority < place->priority;
}

#include "manager/match/accounting.h"

#include "manager/match/admission.h"

enum {
    TICKS_PER_HALFLIFE = 64,
    SHORTEST_TICK_MS = 100,
    LONGEST_TICK_MS = 5000,
};

static void follow_settings(struct matchmaker *matchmaker)
{
    shares_follow_accounts(&matchmaker->shares, true);
    admission_reconsider(matchmaker);
    admission_check_excess(matchmaker);
}

bool accounting_edit(struct matchmaker *matchmaker, const struct msg_account_edit *edit, struct error *err)
{
    if (!accounts_edit(&matchmaker->shares.accounts, edit, err))
        return false;
    follow_settings(matchmaker);
    return true;
}

int64_t accounting_tick(struct matchmaker *matchmaker)
{
    struct shares *shares = &matchmaker->shares;
    struct accounts *accounts = &shares->accounts;
    if (accounts_end_leases(accounts))
        follow_settings(matchmaker);
    int64_t next_at =
        accounts->first_lease_end ? 1000 * accounts->first_lease_end - accounts->wall_offset_ms : INT64_MAX;
    if (!accounts->halflife_ms || !MAP_COUNT(&shares->submitters))
        return next_at;
    if (matchmaker->tick_at <= matchmaker->now) {
        int64_t interval = accounts->halflife_ms / TICKS_PER_HALFLIFE;
        matchmaker->tick_at = matchmaker->now + MIN(MAX(interval, SHORTEST_TICK_MS), LONGEST_TICK_MS);
        if (shares_follow_accounts(shares, false))
            admission_reconsider(matchmaker);
    }
    return MIN(next_at, matchmaker->tick_at);
}

/* Of a group's members that have jobs. */
struct group_sums {
    double idle_cores, inverse_priorities;
};

struct accounting_tour {
    struct matchmaker *matchmaker;
    uint64_t after;
    struct strmap sums; /* by the group's name */
};

static struct group_sums *sums_of(struct accounting_tour *tour, const struct group *group)
{
    struct group_sums *sums = strmap_get(&tour->sums, group->rule->name);
    if (!sums)
        strmap_put(&tour->sums, group->rule->name, sums = NEW(struct group_sums));
    return sums;
}

static bool is_active(const struct submitter *submitter)
{
    return submitter && (submitter->account->slots || heap_first(&submitter->wanting));
}

struct accounting_tour *accounting_tour_new(struct matchmaker *matchmaker)
{
    struct accounting_tour *tour = NEW(struct accounting_tour);
    tour->matchmaker = matchmaker;
    const struct job_class *class = NULL;
    for (size_t at = 0; (class = intmap_next(&matchmaker->classes, &at));)
        sums_of(tour, class->place.submitter->group)->idle_cores +=
            (double)class->idle * classad_get_real(class->ad, ATTR("RequestCpus"), 1);
    const struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(&matchmaker->shares.submitters, &at, NULL));)
        if (is_active(submitter))
            sums_of(tour, submitter->group)->inverse_priorities += 1 / submitter->priority;
    return tour;
}

void accounting_tour_free(struct accounting_tour *tour)
{
    if (!tour)
        return;
    struct group_sums *sums = NULL;
    for (size_t at = 0; (sums = strmap_next(&tour->sums, &at, NULL));)
        free(sums);
    strmap_release(&tour->sums);
    free(tour);
}

static void describe_group(struct accounting_tour *tour, struct group *group, struct classad *ad)
{
    const struct group_rule *rule = group->rule;
    double usage = group->account->weight;
    classad_set_real(ad, ATTR("ConfigQuota"), rule->quota);
    classad_set_real(ad, ATTR("EffectiveQuota"), group->quota);
    classad_set_real(ad, ATTR("SubtreeQuota"), group->tree_quota);
    classad_set_real(ad, ATTR("GroupSortKey"),
                     group_sort_key(&tour->matchmaker->shares.groups, group, usage));
    classad_set_real(ad, ATTR("HierWeightedResourcesUsed"), meter_read(&group->tree, LEDGER_CLAIMED));
    classad_set_real(ad, ATTR("Requested"), usage + sums_of(tour, group)->idle_cores);
    classad_set_string(ad, ATTR("SurplusPolicy"),
                       rule->regroups          ? "regroup"
                       : rule->accepts_surplus ? "byquota"
                                               : "no");
}

static void describe_share(struct accounting_tour *tour, const struct submitter *submitter,
                           struct classad *ad)
{
    double share = 0;
    if (is_active(submitter))
        share = fmin(1 / (submitter->priority * sums_of(tour, submitter->group)->inverse_priorities), 1);
    classad_set_real(ad, ATTR("SubmitterShare"), share);
    classad_set_real(ad, ATTR("SubmitterLimit"), submitter ? share * submitter->group->quota : 0);
}

/* NULL if there is nothing to say. */
static struct classad *ad_of(struct accounting_tour *tour, struct account *account)
{
    struct shares *shares = &tour->matchmaker->shares;
    const struct submitter *submitter = strmap_get(&shares->submitters, account->name);
    struct group *group = strmap_get(&shares->groups.by_name, account->name);
    bool is_group = group && group->account == account;
    if (!is_group && !is_active(submitter) && (account_is_blank(account) || !strchr(account->name, '@')))
        return NULL;
    if (!is_group)
        group = groups_find(&shares->groups, account->name);

    struct classad *ad = classad_new(NULL);
    account_describe(&shares->accounts, account, ad);
    double factor = shares_factor(shares, account, group);
    classad_set_string(ad, ATTR("MyType"), "Accounting");
    classad_set_string(ad, ATTR("Name"), account->name);
    classad_set_string(ad, ATTR("AccountingGroup"), group->rule->name);
    classad_set_bool(ad, ATTR("IsAccountingGroup"), is_group);
    classad_set_real(ad, ATTR("Priority"), account->real_priority * factor);
    classad_set_real(ad, ATTR("PriorityFactor"), factor);
    classad_set_int(ad, ATTR("Floor"), (int64_t)fmin(account_setting(account, SETTING_FLOOR, 0), 1e18));
    classad_set_int(ad, ATTR("Ceiling"), (int64_t)fmin(account_setting(account, SETTING_CEILING, -1), 1e18));
    classad_set_int(ad, ATTR("ResourcesUsed"), account->slots);
    classad_set_real(ad, ATTR("WeightedResourcesUsed"), account->weight);
    if (is_group)
        describe_group(tour, group, ad);
    else
        describe_share(tour, submitter, ad);
    return ad;
}

struct classad *accounting_tour_next(struct accounting_tour *tour)
{
    const struct journal *all = &tour->matchmaker->shares.accounts.all;
    struct classad *ad = NULL;
    struct account *account = NULL;
    for (size_t at = journal_after(all, tour->after); !ad && (account = journal_next(all, &at));) {
        tour->after = account->stamp;
        ad = ad_of(tour, account);
    }
    return ad;
}

static void save_accounts(struct shares *shares, const struct accounting_saver *saver, void *context)
{
    struct accounts *accounts = &shares->accounts;
    const struct submitter *submitter = NULL;
    for (size_t at = 0; (submitter = strmap_next(&shares->submitters, &at, NULL));) {
        account_accrue(accounts, submitter->account);
        account_accrue(accounts, submitter->group->account);
    }
    struct strmap names = accounts->unsaved;
    accounts->unsaved = (struct strmap){0};
    const char *name = NULL;
    for (size_t at = 0; strmap_next(&names, &at, &name);) {
        struct account *account = strmap_get(&accounts->by_name, name);
        AUTO_AD struct classad *ad = account && !account_is_blank(account) ? classad_new(NULL) : NULL;
        if (ad)
            account_describe(accounts, account, ad);
        saver->account(name, ad, context);
    }
    strmap_release(&names);
}

void accounting_save(struct matchmaker *matchmaker, const struct accounting_saver *saver, void *context)
{
    struct roll *roll = &matchmaker->roll;
    if (saver->account)
        save_accounts(&matchmaker->shares, saver, context);
    const char *name = NULL;
    for (size_t at = 0; strmap_next(&roll->unsaved, &at, &name);)
        saver->machine(name, strmap_get(&roll->present, name) || strmap_get(&roll->absent, name), context);
    strmap_release(&roll->unsaved);
    roll->unsaved = (struct strmap){0};
}

bool accounting_has_unsaved_usage(const struct matchmaker *matchmaker)
{
    const struct shares *shares = &matchmaker->shares;
    return MAP_COUNT(&shares->accounts.unsaved) || MAP_COUNT(&shares->submitters);
}

bool accounting_has_unsaved_machines(const struct matchmaker *matchmaker)
{
    return MAP_COUNT(&matchmaker->roll.unsaved);
}

void accounting_restore(struct matchmaker *matchmaker, const char *name, const struct classad *ad)
{
    accounts_restore(&matchmaker->shares.accounts, name, ad);
}

#include "manager/match/terms.h"

#include "manager/match/demand.h"
#include "manager/match/search.h"

enum fact {
    FACT_PRIORITY,
    FACT_USAGE,
    FACT_GROUP,
    FACT_GROUP_USAGE,
    FACT_GROUP_QUOTA,
    FACT_NEGOTIATING_GROUP,
    FACT_REGROUPED,
    FACT_COUNT,
};

struct fact_names {
    attr_id of[FACT_COUNT];
};

#define FACT_NAMES(side)                                                                              \
    ((struct fact_names){{ATTR(side "UserPrio"), ATTR(side "UserResourcesInUse"), ATTR(side "Group"), \
                          ATTR(side "GroupResourcesInUse"), ATTR(side "GroupQuota"),                  \
                          ATTR(side "NegotiatingGroup"), ATTR(side "Autoregroup")}})

static struct fact_names of_waiter(void)
{
    return FACT_NAMES("Submitter");
}

static struct fact_names of_holder(void)
{
    return FACT_NAMES("Remote");
}

bool terms_describe_submitters(attr_id attr)
{
    struct fact_names names = of_waiter();
    for (size_t fact = 0; fact < FACT_COUNT; fact++)
        if (attr_key(names.of[fact]) == attr_key(attr))
            return true;
    return false;
}

static void describe_group(const struct shares *shares, struct group *group, struct fact_names names,
                           struct classad *ad)
{
    bool is_regrouped = group_is_regrouped((struct contender){group, 0}, LEDGER_GRANTED);
    classad_set_string(ad, names.of[FACT_GROUP], group->rule->name);
    classad_set_string(ad, names.of[FACT_NEGOTIATING_GROUP],
                       (is_regrouped ? groups_root(&shares->groups) : group)->rule->name);
    classad_set_bool(ad, names.of[FACT_REGROUPED], is_regrouped);
}

static void describe_usage(const struct shares *shares, const struct submitter *submitter,
                           struct fact_names names, enum ledger through, struct classad *ad)
{
    classad_set_real(ad, names.of[FACT_PRIORITY], submitter->priority);
    classad_set_real(ad, names.of[FACT_USAGE], meter_read(&submitter->usage, through));
    if (!shares->rules.groups.count)
        return;
    classad_set_real(ad, names.of[FACT_GROUP_USAGE], meter_read(&submitter->group->own, through));
    classad_set_real(ad, names.of[FACT_GROUP_QUOTA], submitter->group->quota);
}

struct classad *terms_of_waiter(const struct job_class *class, enum ledger through)
{
    const struct shares *shares = &class->access->matchmaker->shares;
    struct classad *ad = classad_new(class->ad);
    describe_usage(shares, class->place.submitter, of_waiter(), through, ad);
    if (shares->rules.groups.count)
        describe_group(shares, class->place.submitter->group, of_waiter(), ad);
    return ad;
}

struct classad *terms_of_holder(const struct claim *claim)
{
    const struct shares *shares = &claim->slot->machine->matchmaker->shares;
    const struct submitter *submitter = claim->charge.submitter;
    struct classad *ad = classad_new(claim->ad);
    describe_usage(shares, submitter, of_holder(), LEDGER_EVICTING, ad);
    classad_set_real(ad, ATTR("RemoteUserFloor"), submitter->floor);
    if (shares->rules.groups.count)
        classad_set_string(ad, ATTR("RemoteGroup"), submitter->group->rule->name);
    return ad;
}

void terms_refresh(struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    if (!class->facts_read.count)
        return;
    search_recheck_later(matchmaker, &class->read_the_clock);
    AUTO_AD struct classad *current = terms_of_waiter(class, LEDGER_GRANTED);
    AUTO_AD struct classad *ad = classad_flat_copy(class->ad);
    VEC_FOREACH (attr, &class->facts_read)
        classad_copy_attr(ad, *attr, current, *attr);
    AUTO_AD struct classad *difference = classad_difference(ad, class->ad);
    if (!classad_own_count(difference))
        return;
    VEC_PUSH(&matchmaker->lent_ads, class->ad);
    class->ad = TAKE(ad);
    class->bookmark = (struct bookmark){0};
    class_follow(class);
}

struct classad *terms_of_grant(const struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    const struct shares *shares = &matchmaker->shares;
    if (!shares->rules.groups.count && !class->need.limits && !class->facts_read.count)
        return NULL;
    struct classad *ad = classad_new(NULL);
    if (shares->rules.groups.count)
        describe_group(shares, class->place.submitter->group, of_holder(), ad);
    if (class->need.limits) {
        classad_set_string(ad, ATTR("ClaimLimits"), class->need.limits);
        classad_set_string(ad, ATTR("ConcurrencyLimits"), class->need.limits);
    }
    VEC_FOREACH (attr, &class->facts_read)
        classad_copy_attr(ad, *attr, class->ad, *attr);
    VEC_PUSH(&matchmaker->lent_ads, ad);
    return ad;
}

#include "manager/match/groups.h"

#include <float.h>

static struct group *add_group(struct groups *groups, const struct group_rule *rule, struct group *parent,
                               struct accounts *accounts)
{
    struct group *group = NEW(struct group);
    *group = (struct group){.rule = rule,
                            .parent = parent,
                            .depth = parent ? parent->depth + 1 : 0,
                            .account = accounts_hold(accounts, rule->name),
                            .cap.most = INFINITY};
    if (parent)
        VEC_PUSH(&parent->children, group);
    VEC_PUSH(&groups->all, group);
    strmap_put(&groups->by_name, rule->name, group);
    return group;
}

struct groups groups_build(const struct sharing_rules *rules, struct accounts *accounts, struct heap line)
{
    static char name[] = "<none>";
    static const struct group_rule no_group = {.name = name, .accepts_surplus = true};
    struct groups groups = {.rules = rules, .evaluator = evaluator_new(), .by_name.ignore_case = true};
    add_group(&groups, &no_group, NULL, accounts)->line = line;
    VEC_FOREACH (rule, &rules->groups)
        add_group(&groups, rule, groups_find(&groups, rule->name), accounts)->line = line;
    return groups;
}

void groups_release(struct groups *groups, struct accounts *accounts)
{
    VEC_FOREACH (group, &groups->all) {
        accounts_let_go(accounts, (*group)->account);
        VEC_RELEASE(&(*group)->children);
        heap_release(&(*group)->line);
        free(*group);
    }
    VEC_RELEASE(&groups->all);
    strmap_release(&groups->by_name);
    evaluator_free(groups->evaluator);
}

struct group *groups_find(const struct groups *groups, const char *submitter)
{
    const char *at = strrchr(submitter, '@');
    AUTO_FREE char *name = at ? xstrndup(submitter, (size_t)(at - submitter)) : xstrdup(submitter);
    for (char *dot = NULL; (dot = strrchr(name, '.'));) {
        *dot = '\0';
        struct group *group = strmap_get(&groups->by_name, name);
        if (group)
            return group;
    }
    return groups_root(groups);
}

/* Static quotas are served first, and dynamic ones are fractions of what those leave. */
static void divide_quota(struct group *group, bool oversubscribes)
{
    double statics = 0, fractions = 0, given = 0, whole = group->tree_quota;
    VEC_FOREACH (child, &group->children)
        *((*child)->rule->is_dynamic ? &fractions : &statics) += (*child)->rule->quota;
    double static_scale = statics <= whole || (oversubscribes && whole > 0) ? 1 : whole / statics;
    double dynamic_scale = fmax(whole - statics, 0) / fmax(fractions, 1);
    VEC_FOREACH (child, &group->children) {
        const struct group_rule *rule = (*child)->rule;
        (*child)->tree_quota = rule->quota * (rule->is_dynamic ? dynamic_scale : static_scale);
        given += (*child)->tree_quota;
    }
    group->quota = oversubscribes && group->parent ? whole : whole - given;
    if (group->quota < METER_TOLERANCE)
        group->quota = 0;
    group->sorted_usage = NAN;
}

bool groups_set_pool_size(struct groups *groups, double size)
{
    bool caps_change = false;
    groups_root(groups)->tree_quota = size;
    VEC_FOREACH (each, &groups->all) {
        struct group *group = *each;
        divide_quota(group, groups->rules->oversubscribes);
        double most = group->rule->accepts_surplus ? INFINITY : group->tree_quota;
        caps_change |= most != group->cap.most;
        group->cap.most = most;
    }
    return caps_change;
}

bool group_is_regrouped(struct contender contender, enum ledger through)
{
    if (!contender.group->rule->regroups)
        return false;
    for (const struct group *it = contender.group; it; it = it->parent)
        if (meter_read(&it->tree, through) + contender.extra + 1 > it->cap.most + METER_TOLERANCE)
            return true;
    return false;
}

double group_sort_key(const struct groups *groups, struct group *group, double usage)
{
    if (!groups->rules->group_order)
        return group->parent && group->quota > 0 ? usage / group->quota : FLT_MAX;
    if (usage == group->sorted_usage)
        return group->sort_key;
    AUTO_AD struct classad *ad = classad_new(NULL);
    classad_set_string(ad, ATTR("AccountingGroup"), group->rule->name);
    classad_set_real(ad, ATTR("GroupQuota"), group->quota);
    classad_set_real(ad, ATTR("GroupResourcesInUse"), usage);
    classad_set_real(ad, ATTR("GroupResourcesAllocated"), fmax(group->quota, usage));
    double key = value_to_real(eval_expr(groups->evaluator, groups->rules->group_order, ad, NULL), FLT_MAX);
    group->sorted_usage = usage;
    return group->sort_key = isnan(key) ? FLT_MAX : key;
}

enum tier {
    UNDER_QUOTA,
    UNDER_LEFTOVER_QUOTA, /* those who have no group come after every group that is owed something */
    OVER_QUOTA,
    WITHOUT_QUOTA,
};

struct turn {
    enum tier tier;
    double key;
};

/* The turn of the branch of "fork" that leads to the contender: a subgroup, or the fork's own members. */
static struct turn turn_at(const struct groups *groups, const struct group *fork, struct contender contender,
                           enum ledger through)
{
    const struct group *branch = contender.group;
    while (branch != fork && branch->parent != fork)
        branch = branch->parent;
    double quota = branch == fork ? branch->quota : branch->tree_quota;
    double usage =
        fmax(meter_read(branch == fork ? &branch->own : &branch->tree, through) + contender.extra, 0);
    if (quota <= 0)
        return (struct turn){WITHOUT_QUOTA, usage};
    double fullness = (usage + 0.5) / quota;
    if (usage + 1 > quota + METER_TOLERANCE)
        return (struct turn){OVER_QUOTA, fullness};
    if (!groups->rules->group_order)
        return (struct turn){branch->parent ? UNDER_QUOTA : UNDER_LEFTOVER_QUOTA, fullness};
    usage = fmax(meter_read(&contender.group->own, through) + contender.extra, 0);
    return (struct turn){UNDER_QUOTA, group_sort_key(groups, contender.group, usage)};
}

int groups_compare(const struct groups *groups, struct contender a, struct contender b, enum ledger through)
{
    const struct group *fork = a.group, *other = b.group;
    while (fork != other) {
        if (fork->depth >= other->depth)
            fork = fork->parent;
        else
            other = other->parent;
    }
    struct turn left = turn_at(groups, fork, a, through), right = turn_at(groups, fork, b, through);
    if (left.tier != right.tier)
        return left.tier < right.tier ? -1 : 1;
    return (left.key > right.key) - (left.key < right.key);
}

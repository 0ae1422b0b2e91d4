/* groups.h: the tree of accounting groups, their quotas, and which of two goes first.
 *
 * Nothing is allotted in advance. Where the paths to two groups part, the branch that is under its quota goes
 * first, and of two that are over, the one that is less so. That gives surplus to siblings first, and in
 * proportion to their quotas, whatever the demand and whichever slots the jobs can use.
 */
#pragma once

#include "base/heap.h"
#include "classad/eval.h"
#include "manager/match/accounts.h"
#include "manager/match/meter.h"
#include "manager/match/rules.h"

struct group {
    const struct group_rule *rule;
    struct group *parent; /* NULL in the root, which is the group of those who have none */
    VEC(struct group *) children;
    size_t depth;
    struct account *account;

    double quota, tree_quota; /* of its own members, and with its subgroups */
    struct meter own, tree;
    struct meter cap;              /* the tree without the groups that regroup, which no quota binds */
    double sort_key, sorted_usage; /* GROUP_SORT_EXPR, and the usage with which it was last evaluated */

    struct heap line;   /* members with jobs that wait for their turn */
    size_t tree_queued; /* how many there are, with those of its subgroups */
};

struct groups {
    const struct sharing_rules *rules;
    struct evaluator *evaluator;
    VEC(struct group *) all; /* each after its parent */
    struct strmap by_name;
};

/* "line" is an empty heap, for each group to copy. */
struct groups groups_build(const struct sharing_rules *rules, struct accounts *accounts, struct heap line);
void groups_release(struct groups *groups, struct accounts *accounts);

static inline struct group *groups_root(const struct groups *groups)
{
    return groups->all.items[0];
}

/* The deepest group with which a name such as "a.b.user@domain" begins. */
struct group *groups_find(const struct groups *groups, const char *submitter);
/* Returns whether that changes what any group may have at most. */
bool groups_set_pool_size(struct groups *groups, double size);

/* A group as it would be with "extra" more in use. */
struct contender {
    struct group *group;
    double extra;
};

/* Whether it has no quota left, and so competes as GROUP_AUTOREGROUP lets it. */
bool group_is_regrouped(struct contender contender, enum ledger through);
/* Negative if "a" goes first. They are different groups. */
int groups_compare(const struct groups *groups, struct contender a, struct contender b, enum ledger through);
double group_sort_key(const struct groups *groups, struct group *group, double usage);

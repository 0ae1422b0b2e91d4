/* members.h: an ad's definitions in the order for printing. Private to this folder. */
#pragma once

#include "base/vec.h"
#include "classad/definition.h"

struct member {
    struct bytes name;
    bool has_plain_name; /* one that no format quotes or escapes */
    struct node node;
};

struct members {
    struct member *items;
    size_t count;
};

/* HTCondor's tools sort listings by name, but put shorter names first in an ad that is a value. */
enum member_order {
    ORDER_BY_NAME,
    ORDER_BY_LENGTH,
    ORDER_COUNT,
};

/* "only" may be NULL. */
struct members members_of(const struct classad *ad, const struct attr_set *only, enum member_order order);
void members_release(struct members *members);
#define AUTO_MEMBERS __attribute__((cleanup(members_release)))

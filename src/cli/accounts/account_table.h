/* account_table.h: the table of condor_userprio. */
#pragma once

#include "base/vec.h"
#include "client/pool_ads.h"

enum account_column {
    COLUMN_GROUP_ID,
    COLUMN_ORDER,
    COLUMN_SORT_KEY,
    COLUMN_QUOTA,
    COLUMN_CONFIG_QUOTA,
    COLUMN_SURPLUS,
    COLUMN_TREE_QUOTA,
    COLUMN_PRIORITY,
    COLUMN_REAL_PRIORITY,
    COLUMN_FACTOR,
    COLUMN_IN_USE,
    COLUMN_USAGE,
    COLUMN_BEGIN,
    COLUMN_LAST,
    COLUMN_SINCE,
    COLUMN_REQUESTED,
    COLUMN_FLOOR,
    COLUMN_CEILING,
    ACCOUNT_COLUMN_COUNT,
};

#define COLUMN(name) (1 << COLUMN_##name)

enum {
    COLUMNS_OF_PRIORITY = COLUMN(PRIORITY) | COLUMN(REAL_PRIORITY) | COLUMN(FACTOR),
    COLUMNS_OF_USAGE = COLUMN(IN_USE) | COLUMN(USAGE) | COLUMN(BEGIN) | COLUMN(LAST),
    COLUMNS_OF_QUOTA =
        COLUMN(QUOTA) | COLUMN(CONFIG_QUOTA) | COLUMN(SURPLUS) | COLUMN(TREE_QUOTA) | COLUMN(REQUESTED),
    COLUMNS_MOST = COLUMN(CONFIG_QUOTA) | COLUMN(SURPLUS) | COLUMN(PRIORITY) | COLUMN(FACTOR) |
                   COLUMN(IN_USE) | COLUMN(USAGE) | COLUMN(SINCE) | COLUMN(REQUESTED) | COLUMN(FLOOR) |
                   COLUMN(CEILING),
    COLUMNS_ALL = COLUMNS_MOST | COLUMNS_OF_PRIORITY | COLUMNS_OF_USAGE | COLUMNS_OF_QUOTA,
};

enum account_order {
    ORDER_USUAL,
    ORDER_BY_GROUP,
    ORDER_FLAT,
    ORDER_GROUPS_FIRST,
};

struct account_view {
    int columns;       /* 0 is COLUMNS_MOST */
    bool wants_quotas; /* even in a pool without groups */
    enum account_order order;
    int64_t active_since; /* -1 shows all */
};

void account_table_print(const struct ad_list *ads, struct account_view view, struct buffer *out);

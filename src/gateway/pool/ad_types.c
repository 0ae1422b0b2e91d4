#include "gateway/pool/ad_types.h"

#include <stddef.h>

#include "base/memory.h"

enum {
    NO_COMMAND = -1
};

static const struct ad_type {
    const char *name;
    int query, update, invalidate;
} types[] = {
    {"Machine", 5, 0, 13},
    {"Machine", NO_COMMAND, COMMAND_UPDATE_WITH_ACK, NO_COMMAND},
    {"Machine", NO_COMMAND, COMMAND_MERGE, NO_COMMAND},
    {"Scheduler", 6, 1, 14},
    {"DaemonMaster", 7, 2, 15},
    {"CkptServer", 9, NO_COMMAND, NO_COMMAND},
    {"Submitter", 12, 11, 18},
    {"Collector", 20, NO_COMMAND, NO_COMMAND},
    {"License", 43, 42, 44},
    {"Storage", 46, 45, 47},
    {"Negotiator", 50, NO_COMMAND, NO_COMMAND},
    {"HAD", 56, 55, 57},
    {"Grid", 71, 70, 72},
    {"Accounting", 78, NO_COMMAND, NO_COMMAND},
    {NULL, 74, 58, 59},
};

static const struct ad_type *find(int64_t command)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].query == command || types[i].update == command || types[i].invalidate == command)
            return &types[i];
    return NULL;
}

const char *ad_type_of_command(int64_t command)
{
    const struct ad_type *type = find(command);
    return type ? type->name : NULL;
}

bool command_invalidates(int64_t command)
{
    const struct ad_type *type = find(command);
    return type && type->invalidate == command;
}

/* ad_types.h: the collector has a command to query, to update and to invalidate each of several types of ad.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    COMMAND_UPDATE_WITH_ACK = 60,
    COMMAND_MERGE = 73,
};

/* NULL if the command leaves the type to the ad that comes with it. */
const char *ad_type_of_command(int64_t command);
bool command_invalidates(int64_t command);

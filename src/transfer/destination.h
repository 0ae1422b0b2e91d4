/* destination.h: where on the access point's disk an output really goes.
 *
 * A path that the user wrote is followed through symbolic links. A name that only the machine vouches for is
 * followed only as far as they stay below that path: a link that leads out is replaced if it is the last part
 * of the name, and refused if not.
 */
#pragma once

#include <sys/stat.h>

#include "transfer/plan.h"

struct destination {
    char *path;
    bool exists; /* and then "st" describes it: a link that is to be replaced does not count */
    struct stat st;
};

bool destination_find(const struct plan *plan, const char *name, struct destination *found,
                      struct error *err);
void destination_release(struct destination *destination);
#define AUTO_DESTINATION __attribute__((cleanup(destination_release)))

bool destination_is_event_log(const struct plan *plan, const struct destination *destination);

/* The directory that holds an absolute path. The caller owns the result. */
char *destination_parent(const char *path);
/* The nearest directory above the path that exists. Others may be made, but never the job's own. */
char *destination_existing_parent(const struct plan *plan, const char *path, struct stat *st,
                                  struct error *err);

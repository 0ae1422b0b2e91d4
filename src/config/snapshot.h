/* snapshot.h: a daemon's configuration, packed for a command to show.
 *
 * Secrets stay out of it. A secret is a setting, or an environment variable, whose name has PASSWORD, SECRET
 * or the like in it and does not name a file. Any setting whose value holds a secret's is withheld too.
 */
#pragma once

#include "config/config.h"

#define SNAPSHOT_WITHHELD "<withheld>"

void config_snapshot(const struct config *config, struct buffer *out);

/* In the result, config_lookup gives each setting as the daemon expanded it. */
struct config *config_from_snapshot(struct bytes snapshot, struct error *err);

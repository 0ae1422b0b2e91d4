/* anchor.h: a process that does nothing, so that a service manager keeps its cgroup, where jobs then live.
 *
 * The daemons' own service cannot hold jobs over a restart: in cgroup v2, systemd cannot start a process in a
 * cgroup that still divides memory among its children.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* By which anchor_find knows it. A child inherits it. */
void anchor_take_name(void);

/* The anchor that the file names, or 0. */
pid_t anchor_find(const char *pid_file, struct error *err);

/* role.h: what each daemon is called. */
#pragma once

#include "config/config.h"
#include "protocol/terms.h"

/* Keeps kuntur-master from forking. */
#define MASTER_FOREGROUND_OPTION "-foreground"
#define MASTER_PID_FILE_OPTION "-pidfile"
#define MASTER_JOBS_BESIDE_OPTION "-jobs-beside"

struct role_names {
    const char *file; /* of its sockets and its lock */
    const char *program;
    const char *subsystem; /* in DAEMON_LIST, and as a prefix of knobs */
    const char *alias;     /* a second such name, or NULL */
    const char *title;     /* in sentences, after "the" */
};

const struct role_names *role_names(enum role role);
/* ROLE_COUNT if no daemon has that name. */
enum role role_of_subsystem(const char *name);
/* Whether DAEMON_LIST has it under its first name. */
bool role_is_listed(const struct config *config, enum role role);

/* spawn.h: starts one of our programs. It gets a session of its own, default signals, and only the
 * descriptors named here. The master never raises its own limits, so the program has those that the master
 * was given. */
#pragma once

#include "service/service.h"

struct spawn {
    const char *directory, *program;
    const char *run; /* $(RUN), for its title */
    int log;         /* becomes its standard error, unless it is -1 */
    int socket;      /* becomes descriptor 3 */
    int port;        /* becomes descriptor 4, unless it is -1 */
};

/* Borrows the descriptors. Returns 0 on failure. */
pid_t spawn_program(const struct spawn *spawn, struct error *err);

const char *helper_program(enum helper_kind kind);

/* Both take a status from waitpid. The caller owns the result. */
char *process_describe_end(int status);
void helper_note_end(pid_t pid, int status);

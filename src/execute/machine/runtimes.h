/* runtimes.h: the machine's container runtimes, which it advertises only while a probe shows that they work.
 *
 * Probes run in the background: at the start, on reconfiguration, after a job has failed for the machine's
 * fault, and now and then while one fails.
 */
#pragma once

#include "execute/execute.h"
#include "keeper_protocol/inside.h"

enum runtime_kind {
    RUNTIME_APPTAINER,
    RUNTIME_DOCKER, /* or Podman */
    RUNTIME_COUNT
};

struct runtimes *runtimes_new(struct execute *execute);
void runtimes_free(struct runtimes *runtimes);

/* Also looks for the programs again. */
void runtimes_probe(struct runtimes *runtimes);

bool runtime_is_installed(const struct runtimes *runtimes, enum runtime_kind kind);
bool runtime_works(const struct runtimes *runtimes, enum runtime_kind kind);

/* Adds what the site and the probe say. "slot" and "job" are for the site's expressions; "job" may be NULL.
 */
bool runtime_plan(const struct runtimes *runtimes, enum runtime_kind kind, const struct classad *slot,
                  const struct classad *job, struct container_plan *plan, struct error *err);

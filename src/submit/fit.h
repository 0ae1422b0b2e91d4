/* fit.h: whether any machine could ever run a job and, if none could, which condition is in the way.
 *
 * A partitionable slot counts at its full size, and the machines' own policies, which change, are left out.
 */
#pragma once

#include "classad/classad.h"

struct fit;

struct fit *fit_new(int32_t cluster);
void fit_free(struct fit *fit);
DEFINE_CLEANUP(struct fit *, fit_free)

/* Offer every job; a few with different needs are kept. */
void fit_add_job(struct fit *fit, struct classad *job);

/* Appends the names of the machines' attributes that are needed. */
void fit_projection(const struct fit *fit, struct buffer *out);
/* Returns whether some job still has no machine. A machine may be offered twice. */
bool fit_add_machine(struct fit *fit, struct classad *machine);

/* The warning about the first job without a machine; NULL if all have one, or if the pool has no machine. The
 * caller owns it. */
char *fit_explain(struct fit *fit);

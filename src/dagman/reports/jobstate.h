/* jobstate.h: JOBSTATE_LOG, a line for each event, for programs to follow. */
#pragma once

#include "dagman/reports/run.h"

struct jobstate;

/* Borrows the run, which has begun. */
struct jobstate *jobstate_new(const struct reported_run *run);
void jobstate_free(struct jobstate *log);

/* A node's first step reads its tag from its submit file. */
void jobstate_step(struct jobstate *log, const struct step *step);
void jobstate_finish(struct jobstate *log);
bool jobstate_flush(struct jobstate *log, struct error *err);

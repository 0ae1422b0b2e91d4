/* local_jobs.h: starts the jobs of the local and scheduler universes.
 *
 * They run under kuntur-local, which the master starts on request, and which is a machine like any other but
 * for this: the manager hears neither of it nor of their classes, and we make its claims, one for each job.
 */
#pragma once

#include "access/placing/classes.h"

struct local_jobs *local_jobs_new(struct access *access);
void local_jobs_free(struct local_jobs *local);
void local_jobs_reconfigure(struct local_jobs *local);

/* A job has joined or left a class of such jobs. */
void local_jobs_class_changed(struct local_jobs *local, const struct job_class *class);
/* Something may have changed that lets a job start, or kuntur-local may be wanted. */
void local_jobs_review(struct local_jobs *local);

/* Adds what START_LOCAL_UNIVERSE and its kin may read of the access point. */
void local_jobs_describe(const struct local_jobs *local, struct classad *ad);
/* The name of the knob or attribute that keeps an idle job from starting, or NULL. */
const char *local_jobs_obstacle(const struct local_jobs *local, const struct job *job);

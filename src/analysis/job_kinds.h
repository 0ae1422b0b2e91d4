/* job_kinds.h: jobs gathered into kinds, which HTCondor calls autoclusters. An owner's jobs are of one kind
 * if no slot can tell them apart, so one analysis serves them all. */
#pragma once

#include "analysis/slots.h"

struct job_kind {
    size_t number;         /* its place in the list */
    struct attr_set attrs; /* those that its jobs have, and that matching reads */
    VEC(struct classad *) jobs;
    size_t idle, running;
};

/* Set "slots", which is borrowed, and zero the rest. */
struct job_kinds {
    const struct analysed_slots *slots;
    VEC(struct job_kind *) list;
    struct strmap by_signature;
    size_t job_count;
};

void job_kinds_release(struct job_kinds *kinds);
#define AUTO_JOB_KINDS __attribute__((cleanup(job_kinds_release)))

/* Keeps a reference to the job. */
const struct job_kind *job_kinds_add(struct job_kinds *kinds, struct classad *job);

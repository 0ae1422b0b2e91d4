/* sweep.h: a visit to many jobs, in order of id, in slices so short that the loop stays responsive. */
#pragma once

#include "access/access.h"
#include "access/queue.h"
#include "access/selection.h"

enum sweep_step {
    SWEEP_GO_ON,
    SWEEP_YIELD, /* ends the slice */
    SWEEP_END,
};

struct sweep_visitor {
    enum sweep_step (*visit)(struct job *job, void *context);
    /* After each slice. Returns whether the next may follow by itself; if not, it may free the sweep. */
    bool (*after_slice)(bool finished, void *context);
    bool includes_new; /* also the jobs of a submission that are durable but not yet counted */
    bool includes_latent;
};

struct sweep;

/* Takes the selection. The first slice runs at the end of this turn of the loop. */
struct sweep *sweep_start(struct access *access, struct selection selection,
                          const struct sweep_visitor *visitor, void *context);
const struct selection *sweep_selection(const struct sweep *sweep);
/* For a visitor that has seen enough of it. */
void sweep_skip_cluster(struct sweep *sweep, const struct cluster *cluster);
void sweep_resume(struct sweep *sweep);
void sweep_free(struct sweep *sweep);

/* For other long work on the loop: whether a slice that began then has had its time. */
bool slice_is_over(int64_t began_ms, size_t steps_done);

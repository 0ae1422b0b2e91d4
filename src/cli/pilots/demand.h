/* demand.h: how many pilots the pool's waiting jobs would fill.
 *
 * Until a pilot has joined, jobs are weighed against a guess at one. From then on they are weighed against
 * samples: the slots that pilots really had, one for each node.
 */
#pragma once

#include "base/map.h"
#include "cli/pilots/sender.h"

/* A zeroed one is empty. */
struct samples {
    struct strmap by_node;
    int64_t newest_at; /* on the steady clock */
};

void samples_add(struct samples *samples, struct classad *slot);
void samples_release(struct samples *samples);

struct demand {
    int64_t pilots;
    int64_t fitting_jobs, unfit_jobs;
    bool is_partial; /* an access point has not answered, or the manager knows none */
};

/* Stops counting at "enough" pilots. An access point that does not answer is passed over, with a warning. */
bool demand_measure(const struct sender *sender, struct channel *manager, const struct samples *samples,
                    int64_t enough, struct demand *demand, struct error *err);

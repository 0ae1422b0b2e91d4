/* takeover.h: going on with a run that HTCondor's DAGMan began, and whose jobs 'kuntur import' has carried.
 *
 * The nodes' log tells what has ended, and the queue what has not. From its first commit on, the run is like
 * any other.
 */
#pragma once

#include "dagman/engine.h"

bool takeover_applies(const struct engine *engine);

/* Brings a new progress up to date, and adds all that it finds to the ledger's opening. */
bool takeover_begin(struct engine *engine, struct error *err);

/* The nodes' jobs ran before any engine did, so their ends may precede the run's own records. Give it all
 * the records, before the flow begins. */
void takeover_recall_ends(struct engine *engine, struct bytes records);

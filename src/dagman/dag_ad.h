/* dag_ad.h: the DAG's own job: the attributes that show its progress, and those by which people steer it. */
#pragma once

#include "dagman/engine.h"

/* Takes the ad as it now stands in the queue, and heeds its throttles. */
void dag_ad_take(struct engine *engine, struct classad *job);

bool dag_ad_is_stale(const struct engine *engine);
/* The caller owns the result. */
struct classad *dag_ad_changes(const struct engine *engine);

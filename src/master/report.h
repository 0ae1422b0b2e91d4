/* report.h: what a master says about its daemons. */
#pragma once

#include "master/daemons.h"

/* The answer to condor_who, in the names and words of HTCondor's. The caller owns the result. */
struct classad *report_daemons(const struct daemons *daemons, bool master_restarts);
/* The master's ad in the pool. The caller owns the result. */
struct classad *report_master(const struct daemons *daemons);

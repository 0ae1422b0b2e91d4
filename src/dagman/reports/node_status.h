/* node_status.h: NODE_STATUS_FILE: an ad for the DAG, one for each node, and one that marks the end. */
#pragma once

#include "dagman/reports/files.h"

/* Of a struct reported_run. */
file_printer node_status_print;

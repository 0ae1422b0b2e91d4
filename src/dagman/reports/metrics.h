/* metrics.h: .metrics, the figures of a finished run, in JSON. */
#pragma once

#include "dagman/reports/files.h"

/* Of a struct reported_run. */
file_printer metrics_print;

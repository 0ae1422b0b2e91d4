/* drawing.h: the files of DOT. */
#pragma once

#include "dag/progress.h"

/* Unless the DAG overwrites its drawing, it goes to the first free number from *serial, which moves on. If
 * the header cannot be read, the rest is still written. */
bool drawing_write(const struct dag_progress *progress, uint32_t *serial, struct error *err);

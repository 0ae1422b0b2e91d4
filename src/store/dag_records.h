/* dag_records.h: reading a DAG's records, on a connection that lasts for the call. */
#pragma once

#include "base/buffer.h"

/* Appends the ad of the DAG's cluster, and a few megabytes of what follows the offset, or all of it. */
bool dag_records_read(const char *path, int32_t dag, int64_t offset, struct buffer *cluster_ad,
                      struct buffer *records, struct error *err);

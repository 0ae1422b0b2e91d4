/* job_order.h: turns a job's ad into what its keeper must do: the command line, the environment, the streams.
 */
#pragma once

#include "execute/jobs/run.h"
#include "transfer/layout.h"

/* Fails, and sends nothing, if the ad's arguments or environment are malformed. */
bool job_order_send(struct run *run, struct error *err);
/* Adds a process to the running job, which takes up the stream. */
bool job_order_send_shell(struct run *run, uint64_t stream, struct error *err);

/* The signal that asks the job to leave. */
int job_soft_signal(const struct classad *job, enum job_status status);

/* Of one of its standard streams; "" for the null device. */
const char *job_stream_path(const struct layout_file *file);

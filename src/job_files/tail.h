/* tail.h: the machine's side of condor_tail. */
#pragma once

#include "line/line.h"
#include "protocol/message.h"

/* Reads the request and sends the data. Following goes on until the sandbox is gone, and then sends what
 * was left. No name leads outside the job's directory, but for the job's own absolute output and error. */
bool tail_serve(struct line *line, const struct msg_serve_tail *job, struct error *err);

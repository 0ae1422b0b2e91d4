/* jobs.h: a submission from start to end, for the commands that make one. */
#pragma once

#include "cli/submit/request.h"
#include "config/config.h"

/* Queues all the jobs or none, and tells the user. "cluster" is 0 if none went to an access point. Unless the
 * request waits it may end with advice_give, so what the user must see is to be flushed first. */
bool submit_jobs(const struct submit_request *request, const struct config *config, int32_t *cluster,
                 struct error *err);

void submit_print_warnings(const struct strings *warnings);

/* delivery.h: where condor_submit's jobs go, to an access point or a file, and what it says about them. */
#pragma once

#include "cli/submit/request.h"
#include "submit/fit.h"
#include "submit/submit.h"

struct delivery;

/* Both are borrowed. Nothing is opened until there is a job. */
struct delivery *delivery_new(const struct submit_request *request, const struct config *config);
/* Before delivery_commit, this abandons the jobs. */
void delivery_free(struct delivery *delivery);
DEFINE_CLEANUP(struct delivery *, delivery_free)

struct submit_sink delivery_sink(struct delivery *delivery);

/* 0 if no job went to an access point. */
int32_t delivery_cluster(const struct delivery *delivery);
/* A sample of the jobs that went to an access point, or NULL if none did. */
struct fit *delivery_fit(const struct delivery *delivery);
/* Takes the count of jobs off the terminal, before something else is written there. */
void delivery_clear_progress(struct delivery *delivery);

/* Queues the jobs, and reports them on standard output. */
bool delivery_commit(struct delivery *delivery, struct strings *warnings, struct error *err);

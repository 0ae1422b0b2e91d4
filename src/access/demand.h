/* demand.h: what the access point tells the manager: its classes of idle jobs, its own ad and its
 * submitters'. */
#pragma once

#include "access/classes.h"

struct demand *demand_new(struct access *access);
void demand_free(struct demand *demand);

void demand_class_changed(struct demand *demand, struct job_class *class);
void demand_class_forgotten(struct demand *demand, const struct job_class *class);
void demand_publish_soon(struct demand *demand);
void demand_totals_changed(struct demand *demand);

/* The claim of this grant has arrived, and has taken its job. */
void demand_grant_seen(struct demand *demand, uint64_t grant);
/* Asks for a call from a machine that has our attempts. */
void demand_summon(struct demand *demand, const char *machine);

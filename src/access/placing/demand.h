/* demand.h: what the access point tells the manager: its classes of idle jobs, its own ad and its
 * submitters'. */
#pragma once

#include "access/placing/classes.h"
#include "protocol/message.h"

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

/* Both are lost if the manager is away. */
void demand_send(struct demand *demand, const struct message *message);
/* The callback's detail says whether a machine other than these could run the job. */
void demand_ask_alternative(struct demand *demand, struct classad *job, const char *except,
                            access_callback *callback, uint64_t id);

/* Why the manager hears nothing of us, or NULL if it does. */
const char *demand_trouble(const struct demand *demand);
/* How many more jobs MAX_JOBS_RUNNING lets start. */
uint64_t demand_room(const struct access *access);
/* Its ad in the pool. The caller owns the result. */
struct classad *demand_describe_access_point(const struct access *access);

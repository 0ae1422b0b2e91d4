/* factory.h: builds each job's ad from the macros as they stand. Private to this folder.
 *
 * The first job of a queue statement runs every rule. Those that proved not to vary leave their attributes in
 * one shared ad, and later jobs run only the others.
 */
#pragma once

#include "submit/submit.h"

struct factory;

/* All but the reservation are borrowed. */
struct factory *factory_new(const struct submit_options *options,
                            const struct submit_reservation *reservation, struct macros *macros,
                            struct strings *warnings);
void factory_free(struct factory *factory);

/* Call it before each queue statement's first job, and so whenever a macro has been set. */
void factory_start_statement(struct factory *factory, struct macro_origin statement);

/* The next job's ad, which the caller owns. Its parent is the cluster's ad, which the first job defines. */
struct classad *factory_next_job(struct factory *factory, struct error *err);

/* The name after "request_", or NULL if this macro asks for no custom resource. */
const char *custom_resource_of(const char *name);

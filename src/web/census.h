/* census.h: the pool's machines, and its totals, as the API gives them. Both calls block. */
#pragma once

#include "client/client.h"
#include "web/json.h"

/* Appends each Machine, in order of name. */
bool census_of_machines(struct channel *manager, json_t *machines, struct error *err);
/* Fills an object with a Pool. */
bool census_of_pool(struct channel *access, struct channel *manager, json_t *pool, struct error *err);

/* A number in either, or 0. "group" is NULL for the object's own members. */
double census_number(const json_t *object, const char *group, const char *name);

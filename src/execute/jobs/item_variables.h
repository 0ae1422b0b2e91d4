/* item_variables.h: the variables that tell a job which items, such as GPUs, are its own. */
#pragma once

#include "execute/slots/slots.h"

struct item_variables;

/* From ENVIRONMENT_FOR_Assigned<name> and ENVIRONMENT_VALUE_FOR_UnAssigned<name>. */
struct item_variables *item_variables_new(const struct execute *execute, struct error *err);
void item_variables_free(struct item_variables *variables);

/* Appends "NAME=VALUE" and a NUL for each. */
void item_variables_list(const struct item_variables *variables, const struct slot *slot,
                         struct buffer *list);

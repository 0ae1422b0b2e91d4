/* on_evict.h: changes to a job that let it run again, where its machine would have it held.
 *
 * This is how retry_request_memory and its kin reach us, from any submitter. TransformOnEvict lists names,
 * and TransformBody_NAME holds statements between 0x1E characters: "REQUIREMENTS expression", "SET Name
 * expression" and "EVALSET Name expression".
 */
#pragma once

#include "access/access.h"

/* Applies the first that changes the job, and returns whether there was one. VacateReasonCode must be set. */
bool on_evict_apply(const struct access *access, struct classad *job);

/* tally.h: how often a job has been held or vacated, in all and for each reason. */
#pragma once

#include "access/access.h"
#include "classad/classad.h"
#include "protocol/vacate.h"

/* These count under the ad's HoldReasonCode and VacateReasonCode. */
void tally_hold(const struct access *access, struct classad *job);
void tally_vacate(const struct access *access, struct classad *job);

/* Shows which way the job's files are moving, after these stages (enum attempt_stage) of its attempt. */
void tally_transferring(struct classad *job, uint64_t stages);
/* Adds a finished transfer (see volumes.h) to TransferInputStats or TransferOutputStats. */
void tally_volumes(struct classad *job, bool is_output, struct bytes volumes);

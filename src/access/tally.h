/* tally.h: how often a job has been held or vacated, in all and for each reason. */
#pragma once

#include "classad/classad.h"

/* HTCondor's VacateReasonCode, where it is not a hold code. */
enum {
    VACATE_BY_JOB_POLICY = 1000,
    VACATE_BY_SYSTEM_POLICY = 1001,
    VACATE_BY_REQUEST = 1022,
    VACATE_JOB_REMOVED = 1023
};

/* These count under the ad's HoldReasonCode and VacateReasonCode. */
void tally_hold(struct classad *job);
void tally_vacate(struct classad *job);

/* Shows which way the job's files are moving, after these stages (enum attempt_stage) of its attempt. */
void tally_transferring(struct classad *job, uint64_t stages);
/* Adds a finished transfer (see volumes.h) to TransferInputStats or TransferOutputStats. */
void tally_volumes(struct classad *job, bool is_output, struct bytes volumes);

/* vacate.h: HTCondor's VacateReasonCode, where it is not a hold code. */
#pragma once

enum vacate_code {
    VACATE_BY_JOB_POLICY = 1000,
    VACATE_BY_SYSTEM_POLICY = 1001,
    VACATE_SLOT_BY_REQUEST = 1010,
    VACATE_BY_MACHINE_POLICY = 1011,
    VACATE_FOR_SHUTDOWN = 1013,
    VACATE_FOR_DRAIN = 1014,
    VACATE_FOR_RANK = 1018,
    VACATE_FOR_PRIORITY = 1019,
    VACATE_BY_REQUEST = 1022,
    VACATE_JOB_REMOVED = 1023,
};

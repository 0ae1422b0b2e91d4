/* hold_codes.h: held jobs, counted by owner, code and subcode. */
#pragma once

#include "classad/reader.h"
#include "client/ad_list.h"

#define HOLD_CODE_READS "Owner HoldReasonCode HoldReasonSubCode"

/* A zeroed one is empty. */
struct hold_codes {
    struct ad_list firsts; /* the first job of each group, which gains JobCount */
    struct strmap by_key;
};

void hold_codes_release(struct hold_codes *codes);
/* A classad_visitor, whose context is the codes. */
bool hold_codes_add(struct classad *job, void *context);

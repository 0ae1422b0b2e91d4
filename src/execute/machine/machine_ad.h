/* machine_ad.h: what is true of the whole machine and changes only with its configuration. */
#pragma once

#include "execute/execute.h"

void machine_ad_describe(struct execute *execute);

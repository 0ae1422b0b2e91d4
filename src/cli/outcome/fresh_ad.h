/* fresh_ad.h: a job's ad without what happened to the job, so that it can be submitted again. */
#pragma once

#include "classad/classad.h"

/* The caller owns the result, which has no parent. */
struct classad *fresh_ad_of(const struct classad *job);

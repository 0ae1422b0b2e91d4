/* analysis_text.h: what condor_q -analyze says about one job or one slot. */
#pragma once

#include "analysis/match.h"

/* The job's Requirements, the attributes that it reads, and how many slots meet each of its conditions. */
void job_conditions_print(const struct classad *job, const struct job_analysis *analysis,
                          const struct analysed_slots *slots, struct buffer *out);
/* How the slots divide, and what else keeps the job from running. "verbose" names the slots. */
void job_verdicts_print(const struct classad *job, const struct job_analysis *analysis,
                        const struct analysed_slots *slots, bool verbose, struct buffer *out);

void slot_analysis_print(const struct analysed_slot *slot, const struct slot_analysis *analysis,
                         const struct job_kinds *kinds, struct buffer *out);

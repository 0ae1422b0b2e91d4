/* survey.h: the part of a class's review that looks for slots to reserve, and in the end takes the best. */
#pragma once

#include "manager/match/state.h"

void survey_begin(struct job_class *class);
void survey_slot(struct job_class *class, struct slot *slot);
void survey_finish(struct job_class *class);
void survey_release(struct survey *survey);

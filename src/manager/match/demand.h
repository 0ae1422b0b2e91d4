/* demand.h: access points, and their classes of idle jobs. */
#pragma once

#include "manager/match/state.h"

/* After a change in what the class wants. */
void class_requeue(struct job_class *class);
void class_sleep(struct job_class *class);
void classes_wake(struct matchmaker *matchmaker);
void class_follow(struct job_class *class);

/* black_holes.h: shows every attempt to suspects.h, and keeps jobs off the machines that fail them. */
#pragma once

#include "access/placing/attempt.h"
#include "access/placing/classes.h"

struct black_holes *black_holes_new(struct access *access);
/* Only after the attempts, and before the demand. */
void black_holes_free(struct black_holes *holes);
void black_holes_reconfigure(struct black_holes *holes);

/* Whether the first job of the class may start on the machine. If not, the manager is told. */
bool black_holes_admit(struct black_holes *holes, const struct job_class *class,
                       const struct machine *machine);

/* Whether it should first wait a moment: a wide machine would else fail a job in every slot at once. */
bool black_holes_hold_back(struct black_holes *holes, const struct job_class *class,
                           const struct machine *machine);

/* While the job is still in its class. */
void black_holes_begin(struct black_holes *holes, struct attempt *attempt);
void black_holes_hear(struct black_holes *holes, struct attempt *attempt,
                      const struct msg_job_report *report);
void black_holes_end(struct black_holes *holes, struct attempt *attempt);

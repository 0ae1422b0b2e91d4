/* run_record.h: what the next daemon needs in order to take a job over: its claim, its ad and its transfers.
 *
 * It is written before the keeper hears of the job, and counts only until the machine is next booted, since
 * neither it nor a sandbox is synced.
 */
#pragma once

#include "execute/jobs/keepers.h"
#include "execute/jobs/run.h"

bool run_record_write(const struct run *run, bool has_new_cluster, struct error *err);
void run_record_erase(struct keeper *keeper);

/* Gives the keeper its user and, if the machine still has the slot, its claim and run. */
void run_record_restore(struct execute *execute, struct keeper *keeper);

/* container.h: how a job in a container ended, in the words of its supervisor. */
#pragma once

#include "keeper_protocol/inside.h"
#include "keeper_protocol/orders.h"
#include "protocol/terms.h"

/* For a job whose processes are gone, while its sandbox is still there. Corrects "status", and unless the
 * result is OUTCOME_EXITED sets "err". */
enum attempt_outcome container_judge(struct keeper_status *status, struct error *err);

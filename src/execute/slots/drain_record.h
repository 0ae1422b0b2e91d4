/* drain_record.h: the drains in force, in $(RUN), so that a crash does not reopen a machine under repair. */
#pragma once

#include "execute/execute.h"

void drain_record_write(const struct execute *execute);
/* After the claims have been taken over. */
void drain_record_restore(struct execute *execute);
void drain_record_remove(const struct execute *execute);

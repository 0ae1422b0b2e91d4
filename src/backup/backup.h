/* backup.h: copies of the databases in SPOOL. Both calls append what they have done to "report". */
#pragma once

#include "config/config.h"

/* Each copy is of one moment, and the daemons need not stop. */
bool backup_take(const struct config *config, const char *folder, struct buffer *report, struct error *err);
/* Only while they are stopped. What was in SPOOL is kept under another name. */
bool backup_restore(const struct config *config, const char *folder, struct buffer *report,
                    struct error *err);

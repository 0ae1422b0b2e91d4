/* outcome.h: whose fault a failed transfer is, and what the user is told. This is judged at the machine's
 * end. */
#pragma once

#include "transfer/transfer.h"

/* Fills in the outcome, the hold codes and the reason, which points into "reason". "lost" is NULL unless a
 * step returned false. */
void outcome_of_transfer(const struct transfer *transfer, const struct error *lost, const char *machine,
                         struct msg_files_moved *report, struct buffer *reason);

/* custody.h: one job after another, from its sandbox to its result. It knows nothing of sockets.
 *
 * The status is saved in the result file whenever a successor would need it, and a job whose lease has ended
 * is killed before anything else is looked at, however it may have ended meanwhile.
 */
#pragma once

#include "keeper_protocol/orders.h"

struct custody;

/* Takes the result file. A successor has dealt with the last keeper's job by the time that this returns. */
struct custody *custody_new(const struct setup_order *setup, int result_fd);
void custody_free(struct custody *custody);

/* "frame" is what the order was decoded from. */
void custody_obey(struct custody *custody, const struct order *order, struct bytes frame);
/* Nobody will give the orders that a job is waiting for. */
void custody_lose_daemon(struct custody *custody);
void custody_regain_daemon(struct custody *custody);

/* Does what is due. "child_ended" says whether SIGCHLD has come since the last call. */
void custody_advance(struct custody *custody, bool child_ended);
/* When that is next needed, on the steady clock; INT64_MAX if never. */
int64_t custody_due_at(const struct custody *custody);

const struct keeper_status *custody_status(const struct custody *custody);
/* Whether the daemon should be told the status. Asking clears it. */
bool custody_take_news(struct custody *custody);
/* Whether all that is left is in the result file, so that the process is no longer needed. */
bool custody_can_leave(const struct custody *custody);

/* backoff.h: pairs of a place (a slot or a machine) and a client (a class or an access point) that are kept
 * apart after a failure, for longer each time. Both are known by id only, so either may vanish unannounced.
 */
#pragma once

#include "base/heap.h"
#include "base/map.h"

struct backoffs {
    struct intmap pairs;
    struct heap deadlines;
};

struct backoffs backoffs_empty(void);
void backoffs_release(struct backoffs *backoffs);

/* Failures that arrive while the pair is already kept apart are the same incident, and add nothing. */
void backoffs_fail(struct backoffs *backoffs, uint64_t place, uint64_t client, int64_t first_ms, int64_t now);
/* Keeps the pair apart until then, whatever has gone before. A time that has passed lifts the bar. */
void backoffs_impose(struct backoffs *backoffs, uint64_t place, uint64_t client, int64_t until);
/* The next failure starts afresh. */
void backoffs_succeed(struct backoffs *backoffs, uint64_t place, uint64_t client);
bool backoffs_bar(const struct backoffs *backoffs, uint64_t place, uint64_t client);

/* A place that may be tried again from now on, or 0 if there is no further one. */
uint64_t backoffs_lift(struct backoffs *backoffs, int64_t now);
int64_t backoffs_next_at(const struct backoffs *backoffs);

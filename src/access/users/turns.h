/* turns.h: a limit on the large transfers that go one way at once. The next turn goes to the user who has
 * fewest, and among those to the one who has waited longest. Each user's own are served in order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct turns;

/* Called from within any of the calls below. It must not call them itself. */
typedef void turns_grant(void *user, uint64_t ask, uint64_t detail);

struct turns *turns_new(turns_grant *grant);
void turns_free(struct turns *turns);
/* 0, as at first, is no limit. */
void turns_set_limit(struct turns *turns, size_t limit);

/* "user" is only an identity. An ask that is already known is ignored. */
void turns_ask(struct turns *turns, void *user, uint64_t ask, uint64_t detail);
/* Whether it has been granted or not. */
void turns_end(struct turns *turns, const void *user, uint64_t ask);
void turns_end_all(struct turns *turns, const void *user);

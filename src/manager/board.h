/* board.h: ads that clients have posted, which outlast their connection but not the manager.
 *
 * They are kept apart from the registry, so nothing is ever decided by one. Each has PostedBy, and is listed
 * only while no daemon advertises the same type and name. "now" is in steady milliseconds.
 */
#pragma once

#include "manager/registry.h"
#include "net/peer.h"

enum {
    BOARD_MAX_ADS = 10000,
    BOARD_MAX_AD_BYTES = 1 << 20,
    BOARD_MAX_BYTES = 32 << 20,
};

struct board;

struct board *board_new(const struct registry *registry);
void board_free(struct board *board);

/* "lifetime" is in seconds, for an ad without ClassAdLifetime. */
bool board_post(struct board *board, const struct peer *peer, const struct msg_post *post, int64_t lifetime,
                int64_t now, struct error *err);
bool board_unpost(struct board *board, const struct peer *peer, const struct msg_unpost *unpost,
                  struct error *err);

/* Visits the next ad if it is of the type, where "" is any and "Generic" any that daemons do not use. Returns
 * false if there was none. Start with *after = 0, which survives any change. */
bool board_visit_next(struct board *board, const char *ad_type, uint64_t *after, int64_t now,
                      classad_visitor *visit, void *context);

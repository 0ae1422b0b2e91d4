/* registry.h: the pool's ads. Each belongs to one advertiser, which alone can change it, and goes with it. */
#pragma once

#include "protocol/rows.h"

struct registry;
struct advertiser;

struct registry *registry_new(void);
/* Only once every advertiser is gone. */
void registry_free(struct registry *registry);

/* The role decides which types of ad it may advertise. */
struct advertiser *advertiser_new(struct registry *registry, enum role role, const char *name);
void advertiser_free(struct advertiser *advertiser);

/* Returns the ad as it now is, borrowed. The message's ad may become part of the registry. */
struct classad *advertiser_put(struct advertiser *advertiser, const struct msg_advertise *message,
                               struct error *err);
/* The ad's children go with it. Does nothing if the advertiser has no such ad. */
void advertiser_withdraw(struct advertiser *advertiser, const char *ad_type, const char *name);

/* That of the daemons which advertise the type, or ROLE_COUNT. */
enum role registry_role_of(const char *ad_type);
/* Whether a daemon has that name to itself. */
bool registry_has(const struct registry *registry, const char *ad_type, const char *name);

/* A place in the registry that survives any change. It meets each ad that is there throughout exactly once.
 */
struct registry_cursor {
    size_t type, end_type;
    uint64_t after, until;
};

/* "ad_type" is "" for all. */
struct registry_cursor registry_cursor_of(const struct registry *registry, const char *ad_type);
/* Visits the next ad that has no parent, and then its children, unless the visitor stops. Returns false if
 * there was none. "now" becomes their LastHeardFrom, since an ad is here only while its daemon is connected.
 */
bool registry_visit_next(struct registry *registry, struct registry_cursor *cursor, int64_t now,
                         classad_visitor *visit, void *context);

/* offer.h: the ad with which a caller opens the handshake. Private to this folder.
 *
 * It comes from a stranger, so it is not made into a ClassAd, whose names would stay in memory for good.
 */
#pragma once

#include "cedar/stream.h"

enum offer_field {
    OFFER_COMMAND,
    OFFER_COMMAND_IN_QUESTION,
    OFFER_VERSION,
    OFFER_METHODS,
    OFFER_CIPHERS,
    OFFER_AUTHENTICATION,
    OFFER_ENCRYPTION,
    OFFER_PUBLIC_KEY,
    OFFER_DURATION,
    OFFER_USE_SESSION,
    OFFER_SESSION,
    OFFER_WANTS_RESUME_REPLY,
    OFFER_FIELD_COUNT
};

/* A zeroed one is empty. */
struct offer {
    struct buffer fields[OFFER_FIELD_COUNT];
};

void offer_release(struct offer *offer);
#define AUTO_OFFER __attribute__((cleanup(offer_release)))

/* Reads to the end of the message. */
bool offer_read(struct cedar *stream, struct offer *offer, struct error *err);

/* Without its quotes; "" if it is absent. */
const char *offer_text(const struct offer *offer, enum offer_field field);
/* Whether the field is that word, or a list with it. */
bool offer_has(const struct offer *offer, enum offer_field field, const char *word);

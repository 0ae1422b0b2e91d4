/* advert.h: the connection to the manager, which is told how slots change and sends grants. */
#pragma once

#include "execute/slots/slots.h"

struct advert *advert_new(struct execute *execute);
void advert_free(struct advert *advert);

/* The slot's ad has changed in a way that matching waits for: it is sent at the end of this turn. */
void advert_now(struct slot *slot);
/* It has changed in a way that people look at. However many jobs pass, those are sent a few times a second.
 */
void advert_soon(struct slot *slot);
/* A figure that drifts as a job runs has changed. The larger the pool, the longer that waits. */
void advert_at_leisure(struct slot *slot);
void advert_children_changed(struct slot *parent);
void advert_withdraw(struct slot *slot);

void advert_send(struct advert *advert, const struct message *message);

/* cron.h: STARTD_CRON, the site's programs whose output becomes part of slots' ads.
 *
 * A slot's ad has four layers, each overriding the one before: the machine, the slot's settings, the probes,
 * and what the slot says of itself.
 */
#pragma once

#include "execute/slots/slots.h"

/* A probe that is badly configured is logged and shown in the ads, like one that fails. */
struct cron *cron_new(struct execute *execute);
void cron_free(struct cron *cron);
/* The slots' settings are to be applied afterwards. */
void cron_reconfigure(struct cron *cron);

/* Puts the probes' figures between a slot and its settings, or in a dynamic slot where they are not its
 * parent's. */
void cron_apply(struct slot *slot);
/* Removes, from an ad that a program has printed, what only the daemon may say. Returns one such name, or 0.
 */
attr_id cron_drop_protected(const struct inventory *inventory, struct classad *reading);

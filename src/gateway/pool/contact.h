/* contact.h: the addresses at which HTCondor's clients find the pool's daemons.
 *
 * A client tells daemons apart by address alone, so each address ends in a "sock" that names its daemon. An
 * execute machine may have neither a port nor the pool's key: its address is a gateway's, which goes through
 * the manager.
 */
#pragma once

#include "classad/classad.h"
#include "protocol/terms.h"

/* Rewrites the addresses in a daemon's ad, which has those of CONTACT_READS. "own" is this host's. */
void contact_rewrite(struct classad *ad, const char *own);
#define CONTACT_READS "MyType Name ScheddName PostedBy"

/* The name and role of the daemon that a "sock" stands for, or NULL. The caller owns the result. */
char *contact_read(const char *sock, enum role *role);

/* The name of the daemon whose ad it is: for a slot, its machine's. */
const char *contact_daemon_of(const struct classad *ad);

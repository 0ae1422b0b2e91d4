/* transfer_ticket.h: what lets one user's agent on one machine talk to that user's agent at an access point.
 *
 * Agents run as users, so they never hold the pool's credentials. A ticket is a key, TICKET_KEY_BYTES long,
 * and then its identity, "OWNER MACHINE" and a NUL. The access point derives the key from the identity and a
 * secret of its own, so it stores no tickets. The identity is shown in the clear; the key is the TLS
 * pre-shared key.
 */
#pragma once

#include "base/buffer.h"

enum {
    TICKET_KEY_BYTES = 32,
    TICKET_MAX_IDENTITY = 400
};

/* NULL if these bytes are not a ticket. */
static inline const char *ticket_identity(struct bytes ticket)
{
    return ticket.size > TICKET_KEY_BYTES && !ticket.data[ticket.size - 1] ? ticket.data + TICKET_KEY_BYTES
                                                                           : NULL;
}

/* NULL if the identity is not one. */
static inline const char *ticket_machine(const char *identity)
{
    const char *blank = strchr(identity, ' ');
    return blank ? blank + 1 : NULL;
}

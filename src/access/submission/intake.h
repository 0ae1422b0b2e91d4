/* intake.h: submissions. Jobs are checked and built apart from the queue as they arrive, and join it only
 * once all are durable. The answer waits, too, until their events are in their logs. */
#pragma once

#include "access/clients.h"

/* On its first message. */
bool intake_start(struct client *client, const struct message *message, struct error *err);
bool intake_is_receiving(const struct client *client);
void intake_receive(struct client *client, const struct message *message);

void intake_check(struct client *client, uint64_t nonce);

/* uplink.h: a daemon's connection to the manager, dialled again whenever it is lost. */
#pragma once

#include "service/service.h"

struct uplink;

struct uplink_handler {
    /* The join has been sent, and the manager knows nothing else: tell it everything. */
    void (*on_join)(void *context);
    bool (*on_message)(const struct message *message, void *context, struct error *err);
    void (*on_lost)(void *context); /* may be NULL */
};

struct uplink *uplink_new(struct service *service, const struct uplink_handler *handler, void *context);
void uplink_free(struct uplink *uplink);

bool uplink_is_joined(const struct uplink *uplink);
/* Why the last attempt failed, or "". */
const char *uplink_trouble(const struct uplink *uplink);
/* Drops the message if the manager is away. */
void uplink_send(struct uplink *uplink, const struct message *message);

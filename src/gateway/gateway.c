#include "gateway/gateway.h"

#include "base/log.h"
#include "gateway/address_files.h"
#include "gateway/crowd.h"

struct gateway {
    struct service *service;
    struct crowd *crowd;
    struct strings address_files;
};

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    (void)conn, (void)context;
    return message_unexpected(message, err);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)context;
    log_debug("%s has left: %s", conn_peer(conn)->user, why->text);
}

static void *start(struct service *service, struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    if (!net_listen(service->net, &handler, NULL, err))
        return NULL;
    struct gateway *gateway = NEW(struct gateway);
    gateway->service = service;
    gateway->crowd = crowd_new(service);
    net_accept_foreign(service->net, crowd_add, gateway->crowd);
    address_files_write(service, &gateway->address_files);
    return gateway;
}

static void reconfigure(void *daemon)
{
    struct gateway *gateway = daemon;
    crowd_reconfigure(gateway->crowd);
    address_files_write(gateway->service, &gateway->address_files);
}

static void release(void *daemon)
{
    struct gateway *gateway = daemon;
    address_files_remove(&gateway->address_files);
    crowd_free(gateway->crowd);
    free(gateway);
}

const struct service_hooks gateway_hooks = {.start = start, .reconfigure = reconfigure, .release = release};

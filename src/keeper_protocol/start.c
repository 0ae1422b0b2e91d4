#include "keeper_protocol/start.h"

#include "keeper_protocol/orders.h"

void keeper_refuse(int socket, const char *reason)
{
    struct wire wire = {.fd = socket};
    status_send(&wire, &(struct keeper_status){.is_refusal = true, .reason = reason});
    (void)wire_flush(&wire);
    wire.fd = -1;
    wire_close(&wire);
}

/* Whatever decodes as an order or a status can be encoded, and decodes again. */
#include <assert.h>

#include "keeper_protocol/orders.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct keeper_status status;
    if (status_decode(input, &status)) {
        AUTO_BUFFER struct buffer encoded = {0};
        struct keeper_status again;
        status_encode(&status, &encoded);
        bool decoded = status_decode(buffer_bytes(&encoded), &again);
        assert(decoded && again.serial == status.serial && strcmp(again.reason, status.reason) == 0);
    }
    struct order order;
    if (order_decode(input, &order)) {
        struct wire wire = {.fd = -1};
        order_send(&wire, &order);
        wire.in = wire.out;
        wire.out = (struct buffer){0};
        struct bytes frame;
        struct order again;
        bool decoded = wire_next_frame(&wire, &frame) && order_decode(frame, &again);
        assert(decoded && again.type == order.type);
        wire_close(&wire);
    }
    return 0;
}

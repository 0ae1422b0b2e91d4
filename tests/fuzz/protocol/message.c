/* Any bytes either fail to decode, or give a message that encodes and decodes again. */
#include <assert.h>

#include "protocol/rows.h"

static bool visit(struct classad *row, void *context)
{
    classad_print_long(row, NULL, context);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct message message, again;
    struct error err;
    if (!message_decode((struct bytes){(const char *)data, size}, &message, &err))
        return 0;
    AUTO_BUFFER struct buffer out = {0};
    message_encode(&message, &out);
    bool decoded = message_decode(buffer_bytes(&out), &again, &err);
    assert(decoded && again.type == message.type);
    message_release(&again);
    bool stopped = false;
    if (message.type == MSG_ROWS)
        (void)rows_read(message.rows.ads, visit, &out, &stopped, &err);
    message_release(&message);
    return 0;
}

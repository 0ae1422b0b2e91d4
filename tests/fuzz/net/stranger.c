/* All that reads the bytes of a peer who has proved nothing: frames, the preamble and both ends of a
 * handshake. */
#include <assert.h>

#include "net/handshake.h"

static const char ticket[] = "0123456789abcdef0123456789abcdefada machine";

static struct wire wire_holding(struct bytes input)
{
    struct wire wire = wire_of(-1, true);
    buffer_add(&wire.in, input.data, input.size);
    return wire;
}

static void read_frames(struct bytes input)
{
    struct wire wire = wire_holding(input);
    struct error err;
    struct message call;
    (void)preamble_take(&wire, &call, &err);
    for (struct bytes frame; wire_peek(&wire, CLEAR_MAX_BYTES, &frame, &err) && frame.data;
         wire_advance(&wire))
        assert(frame.data + frame.size <= wire.in.data + wire.in.size);
    wire_release(&wire);
}

static void shake_hands(struct bytes input, bool as_caller)
{
    struct wire wire = wire_holding(input);
    struct credentials credentials = {.ticket = {ticket, sizeof ticket}};
    struct handshake *handshake =
        (as_caller ? handshake_call : handshake_answer)(&wire, ROLE_ACCESS, &credentials);
    (void)handshake_step(handshake, &(struct error){0});
    assert(!wire.tls);
    handshake_free(handshake);
    wire_release(&wire);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct bytes input = {data, size};
    read_frames(input);
    shake_hands(input, true);
    shake_hands(input, false);
    return 0;
}

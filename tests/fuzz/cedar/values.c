/* The input as clear frames, and as the contents of an encrypted message. */
#include "fuzz/cedar/fed.h"

static void read_everything(struct cedar *stream)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    do {
        AUTO_AD struct classad *ad = cedar_get_ad(stream);
        cedar_put_ad(stream, ad, NULL);
        while (cedar_has_more(stream)) {
            (void)cedar_get_text(stream, &text);
            (void)cedar_get_bytes(stream, cedar_get_byte(stream), &text);
            cedar_put_real(stream, cedar_get_real(stream));
        }
    } while (cedar_finish(stream, &err));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    AUTO_FED struct fed clear = fed_make((struct bytes){data, size}), sealed = fed_make((struct bytes){0});
    read_everything(clear.stream);

    struct secret key = {{0}};
    struct error err;
    bool ok = frames_encrypt(sealed.stream, &key, &err) && frames_encrypt(sealed.peer, &key, &err);
    assert(ok);
    cedar_put_bytes(sealed.peer, (struct bytes){data, MIN(size, (size_t)FRAME_TARGET_BYTES / 2)});
    (void)cedar_send(sealed.peer, &err);
    buffer_add(&sealed.stream->received.bytes, sealed.peer->unsent.data, sealed.peer->unsent.size);
    read_everything(sealed.stream);
    return 0;
}

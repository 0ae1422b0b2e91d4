/* volumes.h: how much a transfer has moved in each way, as a packed list that travels in messages. */
#pragma once

#include "base/pack.h"

/* HTCondor's name for transfers with the access point. The others are a URL's method, and this one: */
#define PROTOCOL_OWN "cedar"
#define PROTOCOL_CACHE "cache"

struct volume {
    const char *protocol;
    int64_t files, bytes;
};

/* Each protocol is added once. One that moved no file is left out. */
static inline void volumes_add(struct buffer *volumes, struct volume volume)
{
    if (!volume.files)
        return;
    pack_text(volumes, volume.protocol);
    pack_int(volumes, volume.files);
    pack_int(volumes, volume.bytes);
}

static inline bool volumes_next(struct unpacker *in, struct volume *volume)
{
    if (!unpacker_has_more(in))
        return false;
    volume->protocol = unpack_text(in);
    volume->files = unpack_int(in);
    volume->bytes = unpack_int(in);
    return !in->failed && volume->files >= 0 && volume->bytes >= 0;
}

static inline int64_t volumes_bytes(struct bytes volumes)
{
    int64_t bytes = 0;
    struct volume volume;
    for (struct unpacker in = unpacker_of(volumes); volumes_next(&in, &volume);)
        bytes += MIN(volume.bytes, INT64_MAX / 4 - bytes);
    return bytes;
}

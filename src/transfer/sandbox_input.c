/* sandbox_input.c: filling a sandbox.
 *
 * Offers are settled in rounds. A round asks for what nobody is fetching, and only a round with nothing to
 * ask for waits for other jobs' fetches. So two jobs never wait for each other.
 */
#include <errno.h>

#include "base/file.h"
#include "transfer/folder.h"
#include "transfer/manifest.h"
#include "transfer/sandbox.h"
#include "transfer/volumes.h"

struct offer {
    uint64_t number;
    char *name, *version, *key;
    mode_t mode;
    int64_t size;
    bool is_asked_for, is_claimed, has_arrived;
};

struct filling {
    struct folder folder;
    const struct sandbox *sandbox;
    struct cache *cache;
    const char *origin;
    struct receiver receiver;
    VEC(struct offer *) offers;
    struct strmap offers_by_name;
    struct volume from_cache;

    /* Of the file being written. */
    bool is_saved;
    struct offer *claimed;
};

static void take_offer(struct sink *sink, uint64_t number, const struct incoming *file)
{
    struct filling *filling = (struct filling *)sink;
    struct offer *offer = NEW(struct offer);
    *offer = (struct offer){.number = number,
                            .name = xstrdup(file->name),
                            .version = xstrdup(file->version),
                            .key = xasprintf("%s %s", filling->origin, file->version),
                            .mode = file->mode,
                            .size = file->size};
    VEC_PUSH(&filling->offers, offer);
    strmap_put(&filling->offers_by_name, offer->name, offer);
}

static void settle_claim(struct filling *filling, struct offer *offer, int from)
{
    if (offer->is_claimed)
        cache_settle(filling->cache, offer->key, from);
    offer->is_claimed = false;
}

static bool begin_file(struct sink *sink, const struct incoming *file, int *fd, const char **label,
                       struct error *err)
{
    struct filling *filling = (struct filling *)sink;
    struct offer *offer = strmap_get(&filling->offers_by_name, file->name);
    if (offer)
        offer->has_arrived = true;
    filling->claimed = offer && text_equal(offer->version, file->version) ? offer : NULL;
    filling->is_saved = file->is_saved;
    return folder_begin_file(sink, file, fd, label, err);
}

/* What an earlier attempt saved stays out of the manifest: it is the job's own work, and is to come back. */
static bool end_file(struct sink *sink, bool is_whole, struct error *err)
{
    struct filling *filling = (struct filling *)sink;
    const struct folder *folder = &filling->folder;
    if (is_whole && filling->claimed)
        settle_claim(filling, filling->claimed, folder->fd);
    if (is_whole && !filling->is_saved && !manifest_add(filling->sandbox->manifest, folder->name, folder->fd))
        return error_from_errno(err, "cannot write '%s'", folder->path);
    return folder_end_file(sink, is_whole, err);
}

static bool copy_from_cache(struct filling *filling, struct offer *offer, int fd, struct error *err)
{
    filling->from_cache.files++;
    filling->from_cache.bytes += offer->size;
    const struct incoming file = {
        .name = offer->name, .mode = offer->mode, .size = offer->size, .source = fd, .version = ""};
    offer->has_arrived = true;
    if (!receiver_take_at_hand(&filling->receiver, &file, err))
        return false;
    if (transfer_is_futile(filling->sandbox->transfer))
        *err = filling->sandbox->transfer->trouble;
    return !transfer_is_futile(filling->sandbox->transfer);
}

/* Lists the offers to ask for. "is_waiting" says that others are fetching some. */
static bool review_offers(struct filling *filling, struct buffer *numbers, bool *is_waiting,
                          struct error *err)
{
    VEC_FOREACH (each, &filling->offers) {
        struct offer *offer = *each;
        if (offer->has_arrived) {
            settle_claim(filling, offer, -1);
            continue;
        }
        if (offer->is_asked_for)
            return error_set(err, ERROR_INVALID, "'%s' was asked for and did not come", offer->name);
        AUTO_FD int fd = -1;
        enum cache_answer answer =
            cache_look(filling->cache, offer->key, offer->size, filling->sandbox->path, &fd);
        *is_waiting |= answer == CACHE_COMING;
        offer->is_claimed = answer == CACHE_CLAIMED;
        offer->is_asked_for = offer->is_claimed || answer == CACHE_NO_ROOM;
        if (offer->is_asked_for)
            pack_uint(numbers, offer->number);
        if (answer == CACHE_HIT && !copy_from_cache(filling, offer, fd, err))
            return false;
    }
    return true;
}

static bool settle_offers(struct filling *filling, struct error *err)
{
    struct transfer *transfer = filling->sandbox->transfer;
    for (bool has_told = false; filling->receiver.is_paused;) {
        AUTO_BUFFER struct buffer numbers = {0};
        bool is_waiting = false;
        if (!transfer_advance(transfer, err) || !review_offers(filling, &numbers, &is_waiting, err))
            return false;
        const struct message *want =
            MSG(transfer_want, buffer_bytes(&numbers), .is_last = !numbers.size && !is_waiting);
        bool is_idle = !numbers.size && is_waiting;
        if (!(is_idle && has_told) &&
            (!channel_send(transfer->channel, want, err) || !channel_flush(transfer->channel, err)))
            return false;
        has_told = is_idle;
        if (is_idle)
            cache_await(filling->cache);
        else if (!receiver_run(&filling->receiver, err))
            return false;
    }
    return true;
}

static void filling_release(struct filling *filling)
{
    VEC_FOREACH (offer, &filling->offers) {
        settle_claim(filling, *offer, -1);
        free((*offer)->name);
        free((*offer)->version);
        free((*offer)->key);
        free(*offer);
    }
    VEC_RELEASE(&filling->offers);
    strmap_release(&filling->offers_by_name);
    folder_release(&filling->folder);
}

bool sandbox_fetch_input(const struct sandbox *sandbox, struct cache *cache, const char *origin,
                         struct error *err)
{
    struct transfer *transfer = sandbox->transfer;
    struct filling filling = {.folder = folder_of(sandbox->path),
                              .sandbox = sandbox,
                              .cache = cache,
                              .origin = origin,
                              .from_cache.protocol = PROTOCOL_CACHE};
    filling.folder.sink.begin_file = begin_file;
    filling.folder.sink.end_file = end_file;
    filling.folder.sink.take_offer = take_offer;
    filling.receiver =
        (struct receiver){.transfer = transfer, .sink = &filling.folder.sink, .max_bytes = INT64_MAX};
    bool ok = channel_send(transfer->channel,
                           MSG(transfer_begin, .job = sandbox->job, .attempt = sandbox->attempt), err) &&
              receiver_run(&filling.receiver, err) && settle_offers(&filling, err);
    filling_release(&filling);
    manifest_seal(sandbox->manifest);
    volumes_add(sandbox->volumes,
                (struct volume){PROTOCOL_OWN, transfer->file_count - filling.from_cache.files,
                                transfer->bytes - filling.from_cache.bytes});
    volumes_add(sandbox->volumes, filling.from_cache);
    return ok;
}

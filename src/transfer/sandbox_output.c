/* sandbox_output.c: the conversations in which a machine sends. */
#include "base/file.h"
#include "transfer/sandbox.h"
#include "transfer/sender.h"
#include "transfer/volumes.h"

#include <sys/stat.h>

static bool begin(const struct sandbox *sandbox, struct msg_transfer_begin begin, struct error *err)
{
    begin.output = true;
    begin.job = sandbox->job;
    begin.attempt = sandbox->attempt;
    return channel_send(sandbox->transfer->channel, MSG_FROM(transfer_begin, begin), err);
}

static bool hear_verdict(struct transfer *transfer, struct error *err)
{
    const struct message *verdict = channel_receive(transfer->channel, err);
    if (!verdict)
        return false;

    /* Trouble with a file means nothing if the attempt is void, or if the transfer is to be tried again. */
    if (verdict->type == MSG_FAILURE &&
        (verdict->failure.kind == ERROR_DENIED || verdict->failure.kind == ERROR_UNAVAILABLE))
        transfer->has_trouble = false;
    return transfer_take_verdict(transfer, verdict) || message_unexpected(verdict, err);
}

bool sandbox_return_output(const struct sandbox *sandbox, enum transfer_purpose purpose,
                           const struct listing *listing, struct error *err)
{
    struct transfer *transfer = sandbox->transfer;
    struct sender sender = {.transfer = transfer, .max_bytes = INT64_MAX};
    if (!begin(sandbox, (struct msg_transfer_begin){.purpose = purpose, .bytes = listing_bytes(listing)},
               err) ||
        !sender_send(&sender, listing, err) ||
        !(purpose == PURPOSE_SAVE ? transfer_send_verdict(transfer, err)
                                  : channel_send(transfer->channel, MSG(ok), err)))
        return false;
    volumes_add(sandbox->volumes, (struct volume){PROTOCOL_OWN, transfer->file_count, transfer->bytes});
    return hear_verdict(transfer, err);
}

/* The job may have deleted it, or put something else in its place. */
static bool examine_stream(const char *path, struct stat *st)
{
    return stat(path, st) == 0 && S_ISREG(st->st_mode);
}

bool sandbox_streams_have_news(const struct sandbox *sandbox, const struct plan *plan,
                               const struct stream_offsets *offsets)
{
    for (size_t i = 0; i < PLAN_STREAMS; i++) {
        AUTO_FREE char *path = plan->streamed[i] ? path_join(sandbox->path, plan->streamed[i]) : NULL;
        struct stat st;
        if (path && examine_stream(path, &st) && st.st_size != offsets->of[i])
            return true;
    }
    return false;
}

bool sandbox_return_streams(const struct sandbox *sandbox, const struct plan *plan, bool syncs,
                            struct stream_offsets *offsets, struct error *err)
{
    struct transfer *transfer = sandbox->transfer;
    struct stream_offsets next = *offsets;
    if (!begin(sandbox, (struct msg_transfer_begin){.purpose = PURPOSE_STREAM, .syncs = syncs}, err))
        return false;
    for (size_t i = 0; i < PLAN_STREAMS; i++) {
        AUTO_FREE char *path = plan->streamed[i] ? path_join(sandbox->path, plan->streamed[i]) : NULL;
        struct stat st;
        if (!path || !examine_stream(path, &st))
            continue;
        AUTO_FREE char *name = xstrdup(plan->streamed[i]);
        next.of[i] = MAX(next.of[i], 0);
        if (!sender_send_tail(transfer,
                              &(struct listing_entry){.path = path, .name = name, .mode = st.st_mode},
                              &next.of[i], err))
            return false;
    }
    if (!channel_send(transfer->channel, MSG(ok), err) || !hear_verdict(transfer, err))
        return false;
    if (!transfer->has_trouble)
        *offsets = next;
    return true;
}

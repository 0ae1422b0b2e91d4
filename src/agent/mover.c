/* mover.c: a move is planned on the loop, carried out on a thread, and judged on the loop again. */
#include "agent/mover.h"

#include <errno.h>
#include <pthread.h>

#include "agent/channel_pool.h"
#include "agent/lane.h"
#include "protocol/transfer_ticket.h"
#include "service/alarm.h"
#include "transfer/outcome.h"
#include "transfer/url_files.h"

enum {
    TRIM_MS = 500
};

struct move {
    struct lane_task task;
    struct mover *mover;
    uint64_t id;
    enum transfer_purpose purpose;
    struct sandbox sandbox;
    char *path, *address, *local_socket, *plugins;
    struct url_site site;
    struct buffer ticket, manifest, volumes;
    struct stream_offsets streamed;
    struct plan *plan;

    struct transfer transfer;
    pthread_mutex_t mutex; /* lets the loop interrupt a channel that the thread has opened */
    bool is_lost;
    struct error why_lost;
};

struct mover {
    struct task trimming;
    struct workers *workers;
    const struct config *config;
    struct conn *daemon; /* NULL once stopped */
    struct lane *lane;
    struct channel_pool *channels;
    struct intmap moves;

    struct cache *cache;
    struct alarm *trim;
    bool is_trimming, has_cached;
    bool may_have_cached; /* since the last trim began */
};

static bool connect_move(struct move *move, struct error *err)
{
    if (!transfer_advance(&move->transfer, err))
        return false;
    if (move->transfer.channel)
        return true;
    struct channel *channel =
        channel_open_with_ticket(move->address, move->local_socket, buffer_bytes(&move->ticket), err);
    pthread_mutex_lock(&move->mutex);
    move->transfer.channel = channel;
    pthread_mutex_unlock(&move->mutex);
    return channel && transfer_advance(&move->transfer, err);
}

static bool needs_access_point(const struct plan *input)
{
    return input->items.count || input->is_spooled || input->resumes;
}

static void run_input(struct task *task)
{
    struct move *move = (struct move *)task;
    struct error *err = &move->why_lost;
    if (needs_access_point(move->plan))
        move->is_lost = !connect_move(move, err) ||
                        !sandbox_fetch_input(&move->sandbox, move->mover->cache, move->address, err);
    if (!move->is_lost && !move->transfer.has_trouble)
        move->is_lost = !url_files_download(&move->sandbox, move->plan, &move->site, err);
    if (move->transfer.has_trouble && move->transfer.trouble.os_errno == ENOSPC)
        cache_empty(move->mover->cache);
}

/* Only once the job has stopped are they synced. */
static bool return_streams(struct move *move, struct error *err)
{
    bool syncs = move->purpose != PURPOSE_STREAM;
    bool is_due = syncs ? move->plan->streamed[0] || move->plan->streamed[1]
                        : sandbox_streams_have_news(&move->sandbox, move->plan, &move->streamed);
    return !is_due || (connect_move(move, err) &&
                       sandbox_return_streams(&move->sandbox, move->plan, syncs, &move->streamed, err));
}

static bool return_listing(struct move *move, const struct listing *listing, struct error *err)
{
    if (!listing->entries.count)
        return transfer_advance(&move->transfer, err);
    return connect_move(move, err) && sandbox_return_output(&move->sandbox, move->purpose, listing, err);
}

static bool is_refused(const struct transfer *transfer)
{
    return transfer->has_trouble &&
           (transfer->trouble.kind == ERROR_DENIED || transfer->trouble.kind == ERROR_UNAVAILABLE);
}

/* URLs come last: the access point may know that the attempt is void, and a later try does not upload again.
 */
static bool return_files(struct move *move, struct error *err)
{
    AUTO_LISTING struct listing listing =
        listing_make(&move->transfer, move->plan, move->path, buffer_bytes(&move->manifest));
    if (move->purpose == PURPOSE_SAVE)
        return move->transfer.has_trouble || return_listing(move, &listing, err);
    AUTO_LISTING struct listing uploads = url_files_take_uploads(move->plan, &listing);
    return return_listing(move, &listing, err) &&
           (is_refused(&move->transfer) ||
            url_files_upload(&move->sandbox, move->plan, &move->site, &uploads, err));
}

static void run_output(struct task *task)
{
    struct move *move = (struct move *)task;
    move->is_lost = !return_streams(move, &move->why_lost);
    if (!move->is_lost && !is_refused(&move->transfer) && move->purpose != PURPOSE_STREAM)
        move->is_lost = !return_files(move, &move->why_lost);
}

static void run_trim(struct task *task)
{
    struct mover *mover = (struct mover *)task;
    mover->has_cached = cache_trim(mover->cache);
}

static void after_trim(struct task *task)
{
    struct mover *mover = (struct mover *)task;
    mover->is_trimming = false;
    if (mover->has_cached || mover->may_have_cached)
        alarm_within(mover->trim, TRIM_MS);
}

static void start_trim(void *context)
{
    struct mover *mover = context;
    if (mover->is_trimming || !mover->daemon)
        return;
    mover->is_trimming = true;
    mover->may_have_cached = false;
    workers_start(mover->workers, &mover->trimming);
}

static void report(const struct move *move)
{
    const char *identity = ticket_identity(buffer_bytes(&move->ticket));
    const char *machine = identity ? ticket_machine(identity) : NULL;
    struct msg_files_moved moved = {.move = move->id,
                                    .volumes = buffer_bytes(&move->volumes),
                                    .streamed_output = move->streamed.of[0],
                                    .streamed_error = move->streamed.of[1]};
    AUTO_BUFFER struct buffer reason = {0};
    outcome_of_transfer(&move->transfer, move->is_lost ? &move->why_lost : NULL, machine ? machine : "",
                        &moved, &reason);
    if (!move->transfer.is_output)
        moved.manifest = buffer_bytes(&move->manifest);
    conn_send(move->mover->daemon, MSG_FROM(files_moved, moved));
}

static void finish(struct lane_task *task)
{
    struct move *move = (struct move *)task;
    struct mover *mover = move->mover;
    intmap_remove(&mover->moves, move->id);
    if (mover->daemon)
        report(move);
    if (move->transfer.channel && !move->transfer.is_output && !channel_is_local(move->transfer.channel)) {
        mover->may_have_cached = true;
        alarm_within(mover->trim, TRIM_MS);
    }

    if (move->transfer.channel && !move->is_lost && !move->transfer.cancelled)
        channel_pool_keep(mover->channels, move->address, buffer_bytes(&move->ticket),
                          move->transfer.channel);
    else
        channel_close(move->transfer.channel);
    pthread_mutex_destroy(&move->mutex);
    plan_free(move->plan);
    buffer_release(&move->manifest);
    buffer_release(&move->ticket);
    free(move->local_socket);
    free(move->address);
    free(move->path);
    free(move->plugins);
    buffer_release(&move->volumes);
    free(move);
}

static struct move *move_new(struct mover *mover, const struct msg_move_files *request)
{
    struct move *move = NEW(struct move);
    move->mover = mover;
    move->id = request->move;
    move->purpose = (enum transfer_purpose)request->purpose;
    move->path = xstrdup(request->sandbox);
    move->sandbox = (struct sandbox){&move->transfer,  move->path,      request->job,
                                     request->attempt, &move->manifest, &move->volumes};
    move->plugins = xstrdup(request->plugins);
    move->site = (struct url_site){move->plugins,
                                   {request->plugin_seconds, request->stall_seconds, request->url_retries}};
    move->streamed = (struct stream_offsets){{request->streamed_output, request->streamed_error}};
    move->address = xstrdup(request->access_address);
    move->transfer.is_output = request->output;
    buffer_add(&move->ticket, request->ticket.data, request->ticket.size);
    if (request->output)
        buffer_add(&move->manifest, request->manifest.data, request->manifest.size);
    pthread_mutex_init(&move->mutex, NULL);
    intmap_put(&mover->moves, move->id, move);
    return move;
}

/* As late as can be, so that a move takes over the channel of the one whose end gave it its turn. */
static void find_channel(struct lane_task *task)
{
    struct move *move = (struct move *)task;
    move->transfer.channel =
        channel_pool_take(move->mover->channels, move->address, buffer_bytes(&move->ticket));
    if (!move->transfer.channel)
        move->local_socket = channel_local_socket(move->mover->config, move->address, ROLE_ACCESS);
}

static struct plan *plan_of(const struct msg_move_files *request)
{
    if (!request->output)
        return plan_input(request->ad);
    return request->purpose == PURPOSE_SAVE ? plan_save(request->ad, request->evicted)
                                            : plan_output(request->ad, request->job_failed);
}

bool mover_start(struct mover *mover, const struct msg_move_files *request, struct error *err)
{
    if (intmap_get(&mover->moves, request->move))
        return error_set(err, ERROR_INVALID, "move %llu is already under way",
                         (unsigned long long)request->move);
    struct move *move = move_new(mover, request);
    classad_set_parent(request->ad, request->cluster);
    move->plan = plan_of(request);
    cache_set_limits(mover->cache, request->cache_bytes, request->cache_floor_bytes);
    if (!request->output && !needs_access_point(move->plan) && !move->plan->urls.count) {
        finish(&move->task);
        return true;
    }
    move->task.prepare = find_channel;
    lane_add(mover->lane, &move->task, (uint32_t)request->job.cluster,
             request->output ? run_output : run_input, finish);
    return true;
}

static void interrupt(struct move *move)
{
    move->transfer.cancelled = true;
    pthread_mutex_lock(&move->mutex);
    if (move->transfer.channel)
        channel_interrupt(move->transfer.channel);
    pthread_mutex_unlock(&move->mutex);
}

void mover_cancel(struct mover *mover, uint64_t id)
{
    struct move *move = intmap_get(&mover->moves, id);
    if (!move)
        return;
    interrupt(move);
    if (lane_withdraw(&move->task)) {
        move->is_lost = !transfer_advance(&move->transfer, &move->why_lost);
        finish(&move->task);
    }
}

struct mover *mover_new(struct workers *workers, const struct config *config, struct conn *daemon)
{
    struct mover *mover = NEW(struct mover);
    mover->config = config;
    mover->daemon = daemon;
    mover->workers = workers;
    /* A long move soon stops counting, so that no short one waits behind it. */
    mover->lane = lane_new(workers, (struct lane_limits){.width = 16, .patience_ms = 100});
    mover->cache = cache_new();
    mover->trimming = (struct task){.run = run_trim, .done = after_trim};
    mover->trim = alarm_new(workers_loop(workers), start_trim, mover);
    mover->channels = channel_pool_new(workers_loop(workers));
    return mover;
}

void mover_stop(struct mover *mover)
{
    mover->daemon = NULL;
    lane_close(mover->lane);
    struct move *move;
    for (size_t at = 0; (move = intmap_next(&mover->moves, &at));)
        interrupt(move);
}

/* mover.c: a move is planned on the loop, carried out on a thread, and judged on the loop again. */
#include "agent/mover.h"

#include <pthread.h>

#include "agent/channel_pool.h"
#include "agent/lane.h"
#include "protocol/transfer_ticket.h"
#include "transfer/outcome.h"
#include "transfer/sandbox.h"

struct move {
    struct lane_task task;
    struct mover *mover;
    uint64_t id, attempt;
    struct job_id job;
    char *sandbox, *address, *local_socket;
    struct buffer ticket, manifest;
    struct plan *plan; /* of the output */

    struct transfer transfer;
    pthread_mutex_t mutex; /* lets the loop interrupt a channel that the thread has opened */
    bool is_lost;
    struct error why_lost;
};

struct mover {
    const struct config *config;
    struct conn *daemon; /* NULL once stopped */
    struct lane *lane;
    struct channel_pool *channels;
    struct intmap moves;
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

static void run_input(struct task *task)
{
    struct move *move = (struct move *)task;
    move->is_lost = !connect_move(move, &move->why_lost) ||
                    !sandbox_fetch_input(&move->transfer, move->job, move->attempt, move->sandbox,
                                         &move->manifest, &move->why_lost);
}

static void run_output(struct task *task)
{
    struct move *move = (struct move *)task;
    AUTO_LISTING struct listing listing =
        listing_make(&move->transfer, move->plan, move->sandbox, buffer_bytes(&move->manifest));
    if (!listing.entries.count)
        move->is_lost = !transfer_advance(&move->transfer, &move->why_lost);
    else
        move->is_lost =
            !connect_move(move, &move->why_lost) ||
            !sandbox_return_output(&move->transfer, move->job, move->attempt, &listing, &move->why_lost);
}

static void report(const struct move *move)
{
    const char *identity = ticket_identity(buffer_bytes(&move->ticket));
    const char *machine = identity ? ticket_machine(identity) : NULL;
    struct msg_files_moved moved = {.move = move->id};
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
    free(move->sandbox);
    free(move);
}

static struct move *move_new(struct mover *mover, const struct msg_move_files *request)
{
    struct move *move = NEW(struct move);
    move->task.progress = &move->transfer.progress;
    move->mover = mover;
    move->id = request->move;
    move->job = request->job;
    move->attempt = request->attempt;
    move->sandbox = xstrdup(request->sandbox);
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

/* A plan that cannot be made is left for the access point to report. */
static bool has_no_input(const struct classad *job)
{
    CLEANUP(plan_free) struct plan *plan = plan_input(job, &(struct error){0});
    return plan && !plan->items.count;
}

bool mover_start(struct mover *mover, const struct msg_move_files *request, struct error *err)
{
    if (intmap_get(&mover->moves, request->move))
        return error_set(err, ERROR_INVALID, "move %llu is already under way",
                         (unsigned long long)request->move);
    struct move *move = move_new(mover, request);
    if (request->output && request->evicted) {
        finish(&move->task);
        return true;
    }

    /* Before input too: a job whose output could never leave is better held before it runs. */
    struct error trouble;
    classad_set_parent(request->ad, request->cluster);
    move->plan = plan_output(request->ad, request->job_failed, &trouble);
    if (!move->plan) {
        move->transfer.is_output = true;
        transfer_note_trouble(&move->transfer, &trouble);
    }
    if (!move->plan || (!request->output && has_no_input(request->ad))) {
        finish(&move->task);
        return true;
    }
    move->task.prepare = find_channel;
    lane_add(mover->lane, &move->task, (uint32_t)move->job.cluster, request->output ? run_output : run_input,
             finish);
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
    mover->lane = lane_new(workers, (struct lane_limits){.width = 16, .patience_ms = 500});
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

/* giving.c: the file server sends: a job's input to a machine, or its spooled results to a client.
 *
 *     list -> [turn] -> send files and offers -> verdict
 *                                             -> pause -> want -> [turn] -> send those files -> pause ...
 *
 * A sender that has a turn pauses too, since on one host it is the machine that does the copying.
 */
#include "agent/session.h"
#include "base/pack.h"
#include "transfer/layout.h"
#include "transfer/sender.h"

static bool is_for_machine(const struct session *session)
{
    return session->begin.purpose == PURPOSE_RUN;
}

static struct sender sender_of(struct session *session)
{
    return (struct sender){.transfer = &session->transfer,
                           .max_bytes = session->plan->max_bytes,
                           .makes_offers = is_for_machine(session) && !channel_is_local(session->channel)};
}

static void end_series(struct session *session, bool pauses)
{
    struct error *err = &session->why_lost;
    session->is_paused = pauses && !session->is_lost && !session->transfer.has_trouble;
    if (session->is_paused)
        session->is_lost = !channel_send(session->channel, MSG(transfer_pause), err) ||
                           !channel_flush(session->channel, err);
    else if (!session->is_lost)
        session->is_lost = !transfer_send_verdict(&session->transfer, err);
}

static void run_send(struct task *task)
{
    struct session *session = (struct session *)task;
    struct sender sender = sender_of(session);
    session->is_lost = !sender_send(&sender, &session->listing, &session->why_lost);
    end_series(session, sender.offer_count || (session->needs_turn && is_for_machine(session)));
}

static void run_send_wanted(struct task *task)
{
    struct session *session = (struct session *)task;
    struct unpacker in = unpacker_of(buffer_bytes(&session->wanted));
    while (unpacker_has_more(&in) && !session->is_lost && !session->transfer.has_trouble)
        session->is_lost = !sender_send_wanted(
            &session->transfer, &session->listing.entries.items[unpack_uint(&in)], &session->why_lost);
    end_series(session, session->wanted.size);
}

/* -1 unless each number is that of a file. */
static int64_t wanted_bytes(const struct session *session, struct bytes numbers)
{
    int64_t bytes = 0;
    for (struct unpacker in = unpacker_of(numbers); unpacker_has_more(&in);) {
        uint64_t number = unpack_uint(&in);
        if (in.failed || number >= session->listing.entries.count ||
            !session->listing.entries.items[number].size)
            return -1;
        bytes += MIN(session->listing.entries.items[number].size, INT64_MAX - bytes);
    }
    return bytes;
}

static void after_sending(struct lane_task *task);

static void on_want(struct session *session, const struct message *message)
{
    const struct msg_transfer_want *want = &message->transfer_want;
    int64_t bytes = message->type == MSG_TRANSFER_WANT ? wanted_bytes(session, want->numbers) : -1;
    session_end_turn(session);
    if (bytes < 0) {
        session->is_lost = !message_unexpected(message, &session->why_lost);
        session_end_transfer(&session->task);
    } else if (!bytes && !want->is_last) {
        session_listen(session, on_want);
    } else {
        buffer_truncate(&session->wanted, 0);
        buffer_add(&session->wanted, want->numbers.data, want->numbers.size);
        session_move(session, bytes, run_send_wanted, after_sending);
    }
}

static void after_sending(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    if (session->is_paused && !session->is_lost)
        session_listen(session, on_want);
    else
        session_end_transfer(task);
}

/* Returns whether the job has it. */
static bool add_shelf(struct session *session, const char *shelf, enum item_kind kind)
{
    struct error trouble;
    AUTO_FREE char *path = NULL;
    if (!shelf_prepare_spool(session->server->spool, &trouble) ||
        !shelf_find(session->server->spool, session->begin.job, shelf, &path, &trouble))
        transfer_note_trouble(&session->transfer, &trouble);
    if (path)
        plan_add_item(session->plan, kind, path, "");
    return path;
}

static void add_spooled_items(struct session *session)
{
    if (!is_for_machine(session)) {
        (void)add_shelf(session, SHELF_OUTPUT, ITEM_SPOOLED);
        AUTO_FREE char *log = shelf_log_path(session->server->spool, session->begin.job);
        plan_add_item(session->plan, ITEM_STREAM, log, SPOOLED_EVENTS);
        return;
    }
    if (session->plan->is_spooled && !add_shelf(session, SHELF_INPUT, ITEM_SPOOLED) &&
        !session->transfer.has_trouble)
        session_refuse(session, ERROR_NOT_FOUND, "the job's input is not in the spool; submit it again");
    if (session->plan->resumes)
        (void)add_shelf(session, SHELF_SAVED, ITEM_SAVED);
}

static void run_list(struct task *task)
{
    struct session *session = (struct session *)task;
    session->needs_turn = false;
    if (!session->plan) {
        end_series(session, false);
        return;
    }
    add_spooled_items(session);
    session->listing = listing_make(&session->transfer, session->plan, "", (struct bytes){0});
    struct sender sender = sender_of(session);
    session->needs_turn = !transfer_is_futile(&session->transfer) &&
                          sender_unoffered_bytes(&sender, &session->listing) > session->server->large_bytes;
    if (!session->needs_turn)
        run_send(task);
}

static void after_listing(struct lane_task *task)
{
    struct session *session = (struct session *)task;
    if (session->needs_turn)
        session_move(session, INT64_MAX, run_send, after_sending);
    else
        after_sending(task);
}

void giving_start(struct session *session, const struct classad *job)
{
    if (job && is_for_machine(session)) {
        session->plan = plan_input(job);
        session->plan->max_bytes = session_size_limit(session, job);
    } else if (job) {
        session->plan = plan_new(job);
    }
    session_move(session, 0, run_list, after_listing);
}

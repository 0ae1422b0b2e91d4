#include "execute/clients.h"

#include "execute/jobs/run.h"
#include "execute/jobs/streams.h"
#include "protocol/rows.h"

static void send_rows(struct conn *conn, struct row_writer *writer)
{
    struct bytes ads = row_writer_take(writer);
    if (ads.size)
        conn_send(conn, MSG(rows, .ads = ads));
}

/* The job's process and program are of use only on this host, so the manager is not told them. */
static void add_slot(struct conn *conn, struct row_writer *writer, const struct slot *slot)
{
    AUTO_AD struct classad *ad = classad_flat_copy(slot->ad);
    const struct run *run = slot->claim ? slot->claim->run : NULL;
    if (run_is_active(run) && run->pid) {
        classad_set_int(ad, ATTR("JobPid"), run->pid);
        classad_copy_attr(ad, ATTR("JobCmd"), run->ad, ATTR("Cmd"));
    }
    if (!row_writer_reached_limit(writer) && row_writer_selects(writer, ad))
        row_writer_add(writer, ad);
    if (row_writer_is_full(writer))
        send_rows(conn, writer);
}

static bool list_slots(struct conn *conn, const struct execute *execute, const struct msg_query *query,
                       struct error *err)
{
    if (query->source != QUERY_POOL)
        return error_set(err, ERROR_INVALID, "an execute machine knows only its slots");
    struct row_writer *writer = row_writer_new(query, err);
    if (!writer)
        return false;
    VEC_FOREACH (slot, &execute->slots) {
        add_slot(conn, writer, *slot);
        CHILDREN_FOREACH (child, *slot)
            add_slot(conn, writer, child);
    }
    send_rows(conn, writer);
    row_writer_free(writer);
    conn_send(conn, MSG(rows_end));
    return true;
}

/* One answer at a time is held for a client that does not read. */
static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    if (message->type == MSG_PARCEL)
        return streams_take_call(context, conn, &message->parcel, err);
    if (message->type != MSG_QUERY)
        return message_unexpected(message, err);
    conn_pause(conn, true);
    return list_slots(conn, context, &message->query, err);
}

static void on_drained(struct conn *conn, void *context)
{
    (void)context;
    conn_pause(conn, false);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn, (void)why, (void)context;
}

bool clients_listen(struct execute *execute, struct error *err)
{
    static const struct conn_handler handler = {
        .on_message = on_message, .on_drained = on_drained, .on_close = on_close};
    return net_listen(execute->service->net, &handler, execute, err);
}

#include "manager/listing.h"

#include "base/clock.h"
#include "manager/match/accounting.h"
#include "service/alarm.h"

enum {
    STEP_MS = 2,
    MAX_BACKLOG_BYTES = 256 * 1024,
};

struct listing {
    struct conn *conn;
    struct manager *manager;
    char *ad_type;
    struct registry_cursor cursor;
    uint64_t last_posted;
    struct row_writer *writer; /* NULL once finished */
    struct alarm *next_step;
    struct accounting_tour *accounts; /* in place of the registry */
};

static void send_rows(struct listing *listing)
{
    struct bytes rows = row_writer_take(listing->writer);
    if (rows.size)
        conn_send(listing->conn, MSG(rows, rows));
}

static bool offer_row(struct classad *ad, void *context)
{
    struct listing *listing = context;
    if (row_writer_selects(listing->writer, ad))
        row_writer_add(listing->writer, ad);
    if (row_writer_is_full(listing->writer))
        send_rows(listing);
    return !row_writer_reached_limit(listing->writer);
}

static bool has_room(const struct listing *listing)
{
    return conn_backlog(listing->conn) < MAX_BACKLOG_BYTES;
}

void listing_resume(struct listing *listing)
{
    if (listing->writer && has_room(listing))
        alarm_within(listing->next_step, 0);
}

static bool offer_next(struct listing *listing, int64_t now)
{
    if (!listing->accounts)
        return registry_visit_next(listing->manager->registry, &listing->cursor, now, offer_row, listing) ||
               board_visit_next(listing->manager->board, listing->ad_type, &listing->last_posted,
                                clock_steady_ms(), offer_row, listing);
    AUTO_AD struct classad *ad = accounting_tour_next(listing->accounts);
    if (ad)
        classad_set_string(ad, ATTR("NegotiatorName"), listing->manager->service->name);
    return ad && offer_row(ad, listing);
}

static void step(void *context)
{
    struct listing *listing = context;
    int64_t deadline = clock_steady_ms() + STEP_MS, now = clock_wall_seconds();
    bool has_more;
    do
        has_more = offer_next(listing, now) && !row_writer_reached_limit(listing->writer);
    while (has_more && has_room(listing) && clock_steady_ms() < deadline);

    send_rows(listing);
    if (has_more) {
        listing_resume(listing);
    } else {
        conn_send(listing->conn, MSG(rows_end, NULL));
        row_writer_free(TAKE(listing->writer));
    }
}

struct listing *listing_start(struct manager *manager, struct conn *conn, const struct msg_query *query,
                              struct error *err)
{
    if (query->source != QUERY_POOL) {
        error_set(err, ERROR_INVALID, "the manager holds no jobs; ask an access point");
        return NULL;
    }
    struct row_writer *writer = row_writer_new(query, err);
    if (!writer)
        return NULL;
    struct listing *listing = NEW(struct listing);
    *listing = (struct listing){
        .conn = conn,
        .manager = manager,
        .ad_type = xstrdup(query->ad_type),
        .cursor = registry_cursor_of(manager->registry, query->ad_type),
        .writer = writer,
        .next_step = alarm_new(manager->service->loop, step, listing),
    };
    if (text_equal_nocase(query->ad_type, "Accounting"))
        listing->accounts = accounting_tour_new(manager->matchmaker);
    alarm_soon(listing->next_step);
    return listing;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    alarm_free(listing->next_step);
    accounting_tour_free(listing->accounts);
    row_writer_free(listing->writer);
    free(listing->ad_type);
    free(listing);
}

bool listing_is_finished(const struct listing *listing)
{
    return !listing->writer;
}

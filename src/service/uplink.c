#include "service/uplink.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "service/alarm.h"
#include "service/setup.h"

enum {
    FIRST_DELAY_MS = 10,
    LONGEST_DELAY_MS = 3000,
    /* A manager that is away for less is only starting. */
    NOTEWORTHY_DELAY_MS = 200,
    /* A connection that ends sooner, as a refused join does, counts as a failed attempt. */
    STEADY_MS = 1000,
};

struct uplink {
    struct service *service;
    const struct uplink_handler *handler;
    void *context;
    struct conn *conn;
    bool is_joined;
    int64_t joined_at, delay_ms;
    struct alarm *redial;
    char *trouble;
    bool trouble_is_logged;
};

static void on_open(struct conn *conn, void *context)
{
    struct uplink *uplink = context;
    const struct service *service = uplink->service;
    uplink->is_joined = true;
    uplink->joined_at = clock_steady_ms();
    log_info("joined the manager at %s", conn_peer(conn)->address);
    conn_send(conn, MSG(join, .role = service->role, .name = service->name,
                        .address = service->role == ROLE_EXECUTE ? "" : net_address(service->net)));
    uplink->handler->on_join(uplink->context);
    if (service->master)
        conn_send(service->master, MSG(daemon_joined));
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct uplink *uplink = context;
    if (message->type == MSG_FAILURE)
        return message_unexpected(message, err);
    if (message->type == MSG_REVOCATION)
        return net_set_pool_revocation(uplink->service->net, message->revocation.expression, err);
    return service_answer(conn, message, uplink->service) ||
           uplink->handler->on_message(message, uplink->context, err);
}

static void note_trouble(struct uplink *uplink, const struct error *why, bool was_joined)
{
    if (!text_equal(uplink_trouble(uplink), why->text)) {
        free(uplink->trouble);
        uplink->trouble = xstrdup(why->text);
        uplink->trouble_is_logged = false;
    }
    if (was_joined) {
        log_warning("lost the manager: %s", why->text);
    } else if (!uplink->trouble_is_logged &&
               (uplink->delay_ms >= NOTEWORTHY_DELAY_MS || why->kind != ERROR_UNAVAILABLE)) {
        log_warning("cannot reach the manager, and will keep trying: %s", why->text);
        uplink->trouble_is_logged = true;
    }
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct uplink *uplink = context;
    bool was_joined = uplink->is_joined;
    uplink->conn = NULL;
    uplink->is_joined = false;
    note_trouble(uplink, why, was_joined);
    if (was_joined && clock_steady_ms() - uplink->joined_at >= STEADY_MS)
        uplink->delay_ms = FIRST_DELAY_MS;

    /* Jitter keeps a pool's machines from all dialling a restarted manager at once. */
    uint32_t chance = (uint32_t)random_u64();
    alarm_within(uplink->redial, uplink->delay_ms - chance % (uplink->delay_ms / 2));
    uplink->delay_ms = MIN(uplink->delay_ms * 3 / 2, LONGEST_DELAY_MS);
    if (was_joined && uplink->handler->on_lost)
        uplink->handler->on_lost(uplink->context);
}

static void dial(void *context)
{
    static const struct conn_handler handler = {
        .on_open = on_open, .on_message = on_message, .on_close = on_close};
    struct uplink *uplink = context;
    uplink->conn = net_dial(uplink->service->net, NULL, ROLE_MANAGER, &handler, uplink);
}

struct uplink *uplink_new(struct service *service, const struct uplink_handler *handler, void *context)
{
    struct uplink *uplink = NEW(struct uplink);
    *uplink = (struct uplink){
        .service = service,
        .handler = handler,
        .context = context,
        .delay_ms = FIRST_DELAY_MS,
        .redial = alarm_new(service->loop, dial, uplink),
    };
    if (service->role != ROLE_LOCAL) /* which is no part of the pool */
        alarm_soon(uplink->redial);
    return uplink;
}

void uplink_free(struct uplink *uplink)
{
    if (!uplink)
        return;
    conn_close(uplink->conn);
    alarm_free(uplink->redial);
    free(uplink->trouble);
    free(uplink);
}

bool uplink_is_joined(const struct uplink *uplink)
{
    return uplink->is_joined;
}

const char *uplink_trouble(const struct uplink *uplink)
{
    return uplink->trouble ?: "";
}

void uplink_send(struct uplink *uplink, const struct message *message)
{
    if (uplink->is_joined)
        conn_send(uplink->conn, message);
}

#include "access/clients.h"

#include "access/history/history_query.h"
#include "access/journal.h"
#include "access/placing/machines.h"
#include "access/requests/actions.h"
#include "access/requests/chirp.h"
#include "access/requests/explain.h"
#include "access/requests/queue_query.h"
#include "access/requests/records_query.h"
#include "access/requests/streams.h"
#include "access/submission/intake.h"
#include "access/users/spool.h"
#include "access/workflows.h"
#include "net/account.h"

enum {
    BACKLOG_BYTES = 256 * 1024
};

struct clients {
    struct access *access;
    struct intmap by_id;
    uint64_t last_id;
};

struct clients *clients_new(struct access *access)
{
    struct clients *clients = NEW(struct clients);
    clients->access = access;
    return clients;
}

static void end_request(struct client *client)
{
    if (client->kind)
        TAKE(client->kind)->release(TAKE(client->request));
}

static void client_free(struct client *client)
{
    end_request(client);
    free(client->user);
    free(client);
}

void clients_free(struct clients *clients)
{
    struct client *client = NULL;
    for (size_t at = 0; (client = intmap_next(&clients->by_id, &at));) {
        if (client->conn)
            conn_close(client->conn);
        client_free(client);
    }
    intmap_release(&clients->by_id);
    free(clients);
}

static void client_remove(struct client *client)
{
    client_free(intmap_remove(&client->access->clients->by_id, client->id));
}

struct client *clients_add_own(struct access *access, const char *user)
{
    struct client *client = NEW(struct client);
    *client = (struct client){.access = access, .id = ++access->clients->last_id, .user = xstrdup(user)};
    intmap_put(&access->clients->by_id, client->id, client);
    return client;
}

struct client *clients_find(const struct access *access, uint64_t id)
{
    return intmap_get(&access->clients->by_id, id);
}

void *clients_find_request(const struct access *access, uint64_t id, const struct request_kind *kind)
{
    const struct client *client = clients_find(access, id);
    return client && client->kind == kind ? client->request : NULL;
}

void client_begin(struct client *client, const struct request_kind *kind, void *request)
{
    client->kind = kind;
    client->request = request;
}

void client_finish(struct client *client, const struct message *answer)
{
    if (!client->conn) {
        client_remove(client);
        return;
    }
    conn_send(client->conn, answer);
    end_request(client);
}

static const struct request_kind awaiting = {.release = free};

void client_await(struct client *client, const struct message *answer)
{
    client_begin(client, &awaiting, xmemdup(answer, sizeof *answer));
}

void client_answer(struct access *access, uint64_t id, uint64_t unused)
{
    (void)unused;
    const struct message *answer = clients_find_request(access, id, &awaiting);
    if (answer)
        client_finish(clients_find(access, id), answer);
}

void client_finish_when_durable(struct client *client, const struct message *answer)
{
    client_await(client, answer);
    journal_after_commit(client->access->journal, client_answer, client->id, 0);
}

struct conn *client_detach(struct client *client)
{
    struct conn *conn = client->conn;
    client_remove(client);
    return conn;
}

bool client_is_behind(const struct client *client)
{
    return conn_backlog(client->conn) > BACKLOG_BYTES;
}

static bool start_query(struct client *client, const struct msg_query *query, struct error *err)
{
    if (query->source == QUERY_QUEUE)
        return queue_query_start(client, query, err);
    if (query->source == QUERY_HISTORY)
        return history_query_start(client, query, err);
    return error_set(err, ERROR_INVALID,
                     "an access point knows its queue and its history; ask the manager for the rest");
}

static bool is_in_domain(const struct peer *peer, const struct config *config)
{
    return text_equal_nocase(peer->domain, config_string(config, KNOB_UID_DOMAIN));
}

static bool is_super_user(const struct peer *peer, const struct config *config)
{
    if (peer->is_pools_own)
        return true;
    AUTO_STRINGS struct strings listed = {0};
    strings_split(&listed, config_string(config, KNOB_QUEUE_SUPER_USERS), LIST_SEPARATORS);
    VEC_FOREACH (entry, &listed) {
        const char *rest = text_after(*entry, peer->user);
        if (rest &&
            (*rest == '@' ? text_equal_nocase(rest + 1, peer->domain) : !*rest && is_in_domain(peer, config)))
            return true;
    }
    return false;
}

/* No job runs as root, nor as the pool's account where there is a choice. */
static char *owner_of(const struct peer *peer, const struct access *access)
{
    bool is_ours = is_in_domain(peer, access->service->config);
    if (peer->is_pools_own ||
        (is_ours && (text_equal(peer->user, "root") || text_equal(peer->user, access->account))))
        return xstrdup(account_can_switch() ? NOBODY : access->account);
    return is_ours ? xstrdup(peer->user) : xasprintf("%s@%s", peer->user, peer->domain);
}

static bool check_can_own(const struct client *client, struct error *err)
{
    const struct peer *peer = conn_peer(client->conn);
    const struct config *config = client->access->service->config;
    return peer->is_pools_own || is_in_domain(peer, config) ||
           error_set(err, ERROR_DENIED,
                     "%s cannot own jobs here: that takes an identity in this access point's UID_DOMAIN, %s",
                     client->user, config_string(config, KNOB_UID_DOMAIN));
}

static bool start_request(struct client *client, const struct message *message, struct error *err)
{
    client->is_administrator = is_super_user(conn_peer(client->conn), client->access->service->config);
    switch (message->type) {
    case MSG_QUERY:
        return start_query(client, &message->query, err);
    case MSG_ACT:
        return actions_start(client, &message->act, err);
    case MSG_EDIT:
        return actions_start_edit(client, &message->edit, err);
    case MSG_REACH_JOB:
        return streams_reach(client, &message->reach_job, err);
    case MSG_STREAM_JOIN:
        return streams_join(client, &message->stream_join, err);
    case MSG_CHIRP:
        return chirp_start(client, &message->chirp, err);
    case MSG_NEW_CLUSTER:
    case MSG_DAG_NOTE:
        return check_can_own(client, err) && intake_start(client, message, err);
    case MSG_DAG_ATTACH:
        return workflows_attach(client, message->dag_attach.dag, err);
    case MSG_DAG_READ:
        return records_query_start(client, &message->dag_read, err);
    case MSG_SPOOL_OPEN:
        return spool_open(client, err);
    case MSG_SPOOL_AWAIT_LOG:
        spool_await_log(client, message->spool_await_log.job);
        return true;
    case MSG_SPOOL_DONE:
        return spool_done(client, &message->spool_done, err);
    case MSG_EXPLAIN_JOB:
        explain_job(client, message->explain_job.job);
        return true;
    case MSG_SUBMIT_CHECK:
        intake_check(client, message->submit_check.nonce);
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct client *client = context;
    if (intake_is_receiving(client)) {
        intake_receive(client, message);
        return true;
    }
    if (client->kind)
        return error_set(err, ERROR_INVALID, "a request came before the last one was answered");
    if (message->type == MSG_MACHINE_HELLO) {
        if (!machines_greet(client->access->machines, conn, &message->machine_hello, err))
            return false;
        client_remove(client);
    } else if (!start_request(client, message, err)) {
        client_finish(client, MSG_FAILURE_OF(err));
    }
    return true;
}

static void on_drained(struct conn *conn, void *context)
{
    (void)conn;
    struct client *client = context;
    if (client->kind && client->kind->resume)
        client->kind->resume(client->request);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn, (void)why;
    struct client *client = context;
    client->conn = NULL;
    if (!client->kind || !client->kind->outlives_client)
        client_remove(client);
}

static void on_open(struct conn *conn, void *context)
{
    static const struct conn_handler handler = {
        .on_message = on_message, .on_drained = on_drained, .on_close = on_close};
    const struct clients *clients = context;
    AUTO_FREE char *user = owner_of(conn_peer(conn), clients->access);
    struct client *client = clients_add_own(clients->access, user);
    client->conn = conn;
    conn_set_handler(conn, &handler, client);
}

bool clients_listen(struct clients *clients, struct error *err)
{
    static const struct conn_handler handler = {.on_open = on_open};
    return net_listen(clients->access->service->net, &handler, clients, err);
}

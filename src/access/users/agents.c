#include "access/users/agents.h"

#include <openssl/hmac.h>

#include "access/journal.h"
#include "access/lifecycle.h"
#include "access/placing/attempt.h"
#include "access/placing/machines.h"
#include "access/placing/match_expansion.h"
#include "access/users/outbox.h"
#include "access/users/spool.h"
#include "access/users/turns.h"
#include "base/file.h"
#include "base/log.h"
#include "protocol/transfer_ticket.h"
#include "service/agent_use.h"

struct agent {
    struct access *access;
    uint64_t id;
    struct owner *owner;
    struct conn *conn;
    struct agent_use use;
    VEC(uint64_t) publishing; /* keys of jobs */
};

static void end_publishing(struct agent *agent, uint64_t key)
{
    bool still_going = false, ended = false;
    for (size_t i = agent->publishing.count; i--;) {
        if (agent->publishing.items[i] != key)
            continue;
        still_going = ended;
        if (!ended)
            VEC_SWAP_REMOVE(&agent->publishing, i);
        ended = true;
    }
    struct job *job = ended && !still_going ? queue_find(agent->access->queue, key) : NULL;
    if (job) {
        job->publishing = false;
        job_settle(agent->access, job);
    }
}

static struct job *job_of(const struct agent *agent, uint64_t key)
{
    struct job *job = queue_find(agent->access->queue, key);
    return job && job->cluster->owner == agent->owner ? job : NULL;
}

/* A job that is being held may still say its last words, and save its work for when it is released. */
static bool is_wanted(const struct job *job, const struct msg_transfer_ask *ask)
{
    const struct attempt *attempt = job->attempt;
    if (!attempt || attempt->number != ask->attempt || !text_equal(attempt->machine->name, ask->machine))
        return false;
    return !attempt->abandoned || ask->purpose == PURPOSE_STREAM ||
           (ask->purpose == PURPOSE_SAVE && job->status != JOB_REMOVED);
}

static void refuse(struct access *access, uint64_t agent_id, uint64_t ask)
{
    const struct owner *owner = NULL;
    for (size_t at = 0; (owner = strmap_next(queue_owners(access->queue), &at, NULL));)
        if (owner->agent && owner->agent->id == agent_id)
            conn_send(owner->agent->conn, MSG(transfer_answer, .ask = ask, .allowed = false));
}

/* A machine drops a result that is refused, so the end of its attempt must be on disk first. */
static void answer(struct agent *agent, const struct msg_transfer_ask *ask)
{
    struct job *job = job_of(agent, job_id_key(ask->job));
    bool allowed =
        job && (ask->purpose == PURPOSE_SPOOL ? spool_allows(agent->access, ask->machine, job, ask->output)
                                              : is_wanted(job, ask));
    if (allowed && ask->step == TRANSFER_STEP_PLAN) {
        AUTO_AD struct classad *ad = match_expanded_ad(job->ad, &job->cluster->templates);
        conn_send(agent->conn, MSG(transfer_answer, .ask = ask->ask, .allowed = true,
                                   .cluster = job->cluster->ad, .ad = ad));
        return;
    }
    if (!allowed && ask->purpose != PURPOSE_SPOOL) {
        journal_after_commit(agent->access->journal, refuse, agent->id, ask->ask);
        return;
    }
    if (allowed) {
        job->publishing = true;
        VEC_PUSH(&agent->publishing, job_key(job));
    }
    conn_send(agent->conn, MSG(transfer_answer, .ask = ask->ask, .allowed = allowed));
}

/* This is not worth saving. */
static void mark_queued(const struct agent *agent, uint64_t key, bool is_queued)
{
    const struct job *job = job_of(agent, key);
    if (job && is_queued)
        classad_set_bool(job->ad, ATTR("TransferQueued"), true);
    else if (job)
        classad_inherit(job->ad, ATTR("TransferQueued"));
}

static void grant_turn(void *user, uint64_t ask, uint64_t key)
{
    const struct agent *agent = user;
    mark_queued(agent, key, false);
    conn_send(agent->conn, MSG(transfer_answer, .ask = ask, .allowed = true));
}

static void hear_ask(struct agent *agent, const struct msg_transfer_ask *ask)
{
    struct turns *turns = ask->output ? agent->access->downloads : agent->access->uploads;
    uint64_t key = job_id_key(ask->job);
    if (ask->step == TRANSFER_STEP_PUBLISHED) {
        end_publishing(agent, key);
    } else if (ask->step == TRANSFER_STEP_TURN) {
        mark_queued(agent, key, true);
        turns_ask(turns, agent, ask->ask, key);
    } else if (ask->step == TRANSFER_STEP_TURN_OVER) {
        mark_queued(agent, key, false);
        turns_end(turns, agent, ask->ask);
    } else {
        answer(agent, ask);
    }
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct agent *agent = context;
    if (agent_use_hear(&agent->use, agent->access->service, message, err))
        return !agent->use.is_over;
    if (message->type == MSG_TRANSFER_ASK)
        hear_ask(agent, &message->transfer_ask);
    else if (message->type == MSG_SPOOL_FOUND)
        spool_review(agent->access->spool, conn, agent->owner, message->spool_found.jobs);
    else
        return outbox_handle(agent->access->outbox, agent->owner, message, err);
    return true;
}

static void agent_free(struct agent *agent)
{
    agent->owner->agent = NULL;
    VEC_RELEASE(&agent->publishing);
    free(agent);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct agent *agent = context;
    if (!agent->use.is_over)
        log_warning("lost the agent of %s: %s", agent->owner->name, why->text);
    while (agent->publishing.count)
        end_publishing(agent, agent->publishing.items[0]);
    turns_end_all(agent->access->uploads, agent);
    turns_end_all(agent->access->downloads, agent);
    outbox_agent_lost(agent->access->outbox, agent->owner);
    agent_free(agent);
}

struct conn *agents_connection(struct access *access, struct owner *owner)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    if (!owner->agent) {
        struct error err;
        int fd = service_spawn(access->service, HELPER_AGENT, owner->name, &err);
        if (fd < 0) {
            log_error("cannot start an agent for %s: %s", owner->name, err.text);
            return NULL;
        }
        owner->agent = NEW(struct agent);
        *owner->agent = (struct agent){.access = access, .id = ++access->last_agent_id, .owner = owner};
        owner->agent->conn = conn_adopt(access->service->loop, fd, &handler, owner->agent);
        AUTO_FREE char *spool = spool_directory(access->spool, owner);
        conn_send(owner->agent->conn, MSG(spool_place, spool));
    }
    agent_use_note(&owner->agent->use);
    return owner->agent->conn;
}

void agents_configure(struct access *access)
{
    const struct config *config = access->service->config;
    access->uploads = access->uploads ?: turns_new(grant_turn);
    access->downloads = access->downloads ?: turns_new(grant_turn);
    turns_set_limit(access->uploads, (size_t)config_int(config, KNOB_MAX_CONCURRENT_UPLOADS));
    turns_set_limit(access->downloads, (size_t)config_int(config, KNOB_MAX_CONCURRENT_DOWNLOADS));
}

void agents_release(struct access *access)
{
    turns_free(access->uploads);
    turns_free(access->downloads);
    struct owner *owner = NULL;
    for (size_t at = 0; (owner = strmap_next(queue_owners(access->queue), &at, NULL));) {
        if (owner->agent) {
            conn_close(owner->agent->conn);
            agent_free(owner->agent);
        }
    }
}

void agents_make_ticket(const struct access *access, const char *owner, const char *machine,
                        struct buffer *ticket)
{
    AUTO_FREE char *identity = xasprintf("%s %s", owner, machine);
    unsigned char key[TICKET_KEY_BYTES];
    if (!HMAC(EVP_sha256(), access->ticket_secret, sizeof access->ticket_secret,
              (const unsigned char *)identity, strlen(identity), key, NULL))
        abort();
    buffer_add(ticket, key, sizeof key);
    buffer_add_item(ticket, identity);
}

void agents_accept_transfer(int fd, const char *identity, void *context)
{
    struct access *access = context;
    AUTO_FD int connection = fd;
    const char *machine = ticket_machine(identity);
    if (!machine)
        return;
    AUTO_FREE char *name = xstrndup(identity, (size_t)(machine - 1 - identity));
    struct owner *owner = strmap_get(queue_owners(access->queue), name);
    struct conn *agent = owner ? agents_connection(access, owner) : NULL;
    if (!agent)
        return;
    AUTO_BUFFER struct buffer ticket = {0};
    agents_make_ticket(access, name, machine, &ticket);
    conn_send_with_fd(agent, MSG(transfer_connection, .ticket = buffer_bytes(&ticket)), fd_take(&connection));
}

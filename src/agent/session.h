/* session.h: one connection to the file server, and the steps from which its transfers are made. Private to
 * the file server.
 *
 * A session has a thread only while it moves files. The functions named run_* are those that threads call.
 */
#pragma once

#include "agent/file_server.h"
#include "agent/lane.h"
#include "transfer/listing.h"
#include "transfer/shelf.h"
#include "transfer/staging.h"

struct session;
typedef void session_answer_handler(struct session *session, const struct msg_transfer_answer *answer);

struct session {
    struct lane_task task;
    struct file_server *server;
    LIST_ENTRY(session) link;
    struct buffer ticket;
    const char *machine;
    int fd; /* the channel's, to watch between messages */
    struct channel *channel;
    struct event *proof; /* while it is a stranger */
    TAILQ_ENTRY(session) among_strangers;
    int64_t proof_due_at;
    struct event *readable; /* NULL until the machine has proved itself */
    bool is_lost;
    struct error why_lost;

    /* What it does next, when it waits for the peer or for the daemon. */
    void (*on_message)(struct session *session, const struct message *message);
    session_answer_handler *on_answer;

    /* The transfer in hand. */
    struct msg_transfer_begin begin;
    struct transfer transfer;
    struct plan *plan; /* NULL if the transfer is refused */
    uint64_t turn;     /* the ask by which it has one, or waits for one; else 0 */
    void (*run_in_turn)(struct task *task);
    void (*done_in_turn)(struct lane_task *task);
    struct alarm *watchdog; /* while it has its turn */
    size_t progress_seen;

    /* When it sends. */
    struct listing listing;
    struct buffer wanted;
    bool is_paused, needs_turn;

    /* When it receives. */
    uint64_t job_key;
    struct staging *staging;
    struct shelf_draft *draft;
    bool may_publish;
    atomic_bool is_cleared; /* it touches no more files, though the loop may not have heard */
};

struct file_server {
    struct event_base *loop;
    const struct config *config;
    struct conn *daemon; /* NULL once stopped */
    char *spool;         /* "" until the daemon names it */
    int64_t large_bytes;
    struct evaluator *evaluator;
    struct lane *small_inputs, *small_outputs, *large, *publishings;
    TAILQ_HEAD(, session) strangers; /* who have yet to prove themselves, oldest first */
    size_t stranger_count;
    LIST_HEAD(, session) sessions;
    struct intmap asks;      /* sessions, by the number of what they asked */
    struct intmap receiving; /* by job */
    uint64_t last_ask;
};

/* Once the daemon has gone, the answer is a refusal and comes at once. */
void session_ask(struct session *session, enum transfer_step step, session_answer_handler *then);
void session_tell(struct session *session, enum transfer_step step, uint64_t ask);
/* Waits, without a thread, for the peer's next message. Ends the transfer if the connection is lost. */
void session_listen(struct session *session,
                    void (*then)(struct session *session, const struct message *message));

/* Moves about so many bytes on a thread: at once if they are few, and otherwise when the daemon gives it a
 * turn. */
void session_move(struct session *session, int64_t bytes, void (*run)(struct task *task),
                  void (*done)(struct lane_task *task));
void session_end_turn(struct session *session);

void session_refuse(struct session *session, enum error_kind kind, const char *why);
/* Makes the transfer end soon. */
void session_interrupt(struct session *session);
/* The session then serves the next transfer, or is freed. */
void session_end_transfer(struct lane_task *task);

int64_t session_size_limit(const struct session *session, const struct classad *job);

/* The two kinds of transfer. "job" is NULL if it has been refused. */
void giving_start(struct session *session, const struct classad *job);
void taking_start(struct session *session, const struct classad *job);

/* conn_state.h: the inside of a connection, which its traffic, its setting up and the judging of its peer
 * share. Private to this folder. */
#pragma once

#include "net/conn_setup.h"

#define THIS_HOST "this host"

enum conn_state {
    CONN_LOOKING_UP, /* "readable" waits for an errand */
    CONN_SHAKING,
    CONN_PROVED, /* on_open is due */
    CONN_OPEN,
    CONN_ENDING, /* only writes what is left */
};

struct conn {
    struct event_base *loop;
    const struct conn_handler *handler; /* NULL once its owner has let go */
    void *context;
    struct conn_owner listener; /* as it was given, for a connection that opens anew */
    enum conn_state state;
    struct wire wire;
    struct handshake *handshake;
    int errand_fd;
    struct peer peer; /* owns its strings, but for those of the token */
    const struct gate *gate;
    struct token token;   /* a caller's */
    struct strings hosts; /* a remote peer's address and names */
    struct lobby *lobby;  /* while it waits there */
    TAILQ_ENTRY(conn) in_lobby;
    struct pacer *pacer; /* if it is one of a crowd; "readable" is off while it waits there */
    struct paced reading;
    struct event *readable, *writable, *turn, *clock;
    struct error *failure; /* to be reported by the next turn */
    bool is_accepted, is_vouched_for, is_paused, is_blocked;
    bool has_sent;   /* since on_drained */
    bool has_spoken; /* since the last beat, which makes the next needless */
    bool has_more;   /* messages were left for a later turn */
    bool turn_is_due;
    bool yields;       /* what is sent now waits for the next turn of the loop */
    bool cannot_write; /* the reason will come from reading, after the peer's last words */
    int64_t beat_ms, silence_ms, silence_limit_ms;
};

struct conn_list {
    struct conn **items;
    size_t count, capacity;
};

/* conn.c */

struct conn *conn_new(const struct conn_owner *owner, int fd, bool is_remote);
void conn_watch(struct conn *conn, int fd);
/* "err" says why, if the errand has no descriptor. */
void conn_await_errand(struct conn *conn, int fd, const struct error *err);
void conn_request_turn(struct conn *conn);
void conn_set_clock(struct conn *conn, int64_t ms);
/* The first tells the owner at once, and the second at the next turn. */
void conn_end(struct conn *conn, const struct error *why);
void conn_fail_later(struct conn *conn, const struct error *why);
/* The caller releases the list. */
struct conn_list conn_list_all(struct event_base *loop);

/* conn_setup.c */

int64_t conn_beat_interval_ms(const struct config *config);
void conn_leave_lobby(struct conn *conn);

/* conn_peer.c */

/* Once the handshake is over. */
void conn_know_peer(struct conn *conn);
void conn_forget_peer(struct conn *conn);
bool conn_reopen_for(struct conn *conn, const struct msg_vouch *vouch, struct error *err);
/* The permissions that the peer has now. */
unsigned conn_judge(const struct conn *conn);
/* Tells the peer why it is no longer let in, and ends the connection. */
void conn_dismiss(struct conn *conn, const struct error *why);

#include "web/visitors.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/map.h"
#include "net/address.h"

enum {
    MOST_CONNECTIONS = 256,
    MOST_STREAMS = 64,
    MOST_HEADER_BYTES = 32 << 10,
    MOST_UNSENT_BYTES = 1 << 20,
    PATIENCE_SECONDS = 30,
    KEEP_ALIVE_MS = 15 * 1000,
};

struct visitor {
    TAILQ_ENTRY(visitor) link;
    struct visitors *all;
    struct bufferevent *socket;
    struct evhttp_connection *connection;
    bool is_waiting;
    struct evhttp_request *stream;
    int64_t stream_until;
};

struct visitors {
    SSL_CTX *tls;
    TAILQ_HEAD(, visitor) by_age; /* of their last answer */
    struct intmap by_connection;
    size_t streams;
    int64_t spoke_ms;
};

static void on_close(struct evhttp_connection *connection, void *context)
{
    struct visitor *visitor = context;
    struct visitors *all = visitor->all;
    /* When a connection fails, libevent leaves an unfinished request to us. */
    if (visitor->stream && !evhttp_request_get_connection(visitor->stream))
        evhttp_request_free(visitor->stream);
    all->streams -= visitor->stream != NULL;
    (void)intmap_remove(&all->by_connection, (uintptr_t)connection);
    TAILQ_REMOVE(&all->by_age, visitor, link);
    free(visitor);
}

/* The oldest idle one goes, so that idle connections cannot shut anybody out. */
static void make_room(struct visitors *all)
{
    struct visitor *visitor = TAILQ_FIRST(&all->by_age);
    while (visitor && (visitor->is_waiting || visitor->stream))
        visitor = TAILQ_NEXT(visitor, link);
    if (visitor)
        evhttp_connection_free(visitor->connection);
}

/* libevent 2.1 announces no new connection, but by now it has made one the argument of the socket's
 * callbacks. */
static void on_connected(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    (void)what;
    struct visitor *visitor = context;
    struct visitors *all = visitor->all;
    void *connection = NULL;
    bufferevent_getcb(visitor->socket, NULL, NULL, NULL, &connection);
    bufferevent_decref(visitor->socket);
    if (!connection) {
        free(visitor);
        return;
    }
    if (MAP_COUNT(&all->by_connection) >= MOST_CONNECTIONS)
        make_room(all);
    visitor->connection = connection;
    tcp_tune(bufferevent_getfd(visitor->socket));
    evhttp_connection_set_closecb(connection, on_close, visitor);
    intmap_put(&all->by_connection, (uintptr_t)connection, visitor);
    TAILQ_INSERT_TAIL(&all->by_age, visitor, link);
}

static struct bufferevent *make_socket(struct event_base *loop, void *context)
{
    struct visitor *visitor = NEW(struct visitor);
    visitor->all = context;
    SSL_CTX *tls = visitor->all->tls;
    visitor->socket = tls ? bufferevent_openssl_socket_new(loop, -1, SSL_new(tls), BUFFEREVENT_SSL_ACCEPTING,
                                                           BEV_OPT_CLOSE_ON_FREE)
                          : bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    /* Out of memory. Given NULL, libevent would go on without TLS. */
    if (!visitor->socket || event_base_once(loop, -1, EV_TIMEOUT, on_connected, visitor, NULL) < 0)
        abort();
    bufferevent_incref(visitor->socket);
    bufferevent_setwatermark(visitor->socket, EV_READ, 0, MOST_BODY_BYTES + 2 * MOST_HEADER_BYTES);
    return visitor->socket;
}

static SSL_CTX *load_tls(const char *certificate, const char *key, struct error *err)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    if (tls && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
        SSL_CTX_use_certificate_chain_file(tls, certificate) == 1 &&
        SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 && SSL_CTX_check_private_key(tls) == 1)
        return tls;
    unsigned long code = ERR_get_error();
    error_fill(err, ERROR_INVALID, "cannot use the certificate '%s' with the key '%s': %s", certificate, key,
               ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
                                      : ERR_reason_error_string(code) ?: "both must be PEM");
    SSL_CTX_free(tls);
    return NULL;
}

struct visitors *visitors_new(struct evhttp *http, const char *certificate, const char *key,
                              struct error *err)
{
    SSL_CTX *tls = NULL;
    if (*certificate && !(tls = load_tls(certificate, key, err)))
        return NULL;
    struct visitors *all = NEW(struct visitors);
    all->tls = tls;
    TAILQ_INIT(&all->by_age);
    evhttp_set_bevcb(http, make_socket, all);
    evhttp_set_max_headers_size(http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(http, MOST_BODY_BYTES);
    evhttp_set_timeout(http, PATIENCE_SECONDS);
    return all;
}

void visitors_free(struct visitors *visitors)
{
    if (!visitors)
        return;
    intmap_release(&visitors->by_connection);
    SSL_CTX_free(visitors->tls);
    free(visitors);
}

/* NULL if it has hung up. */
static struct visitor *visitor_of(const struct visitors *all, struct evhttp_request *request)
{
    return intmap_get(&all->by_connection, (uintptr_t)evhttp_request_get_connection(request));
}

void visitors_set_waiting(struct visitors *visitors, struct evhttp_request *request, bool is_waiting)
{
    struct visitor *visitor = visitor_of(visitors, request);
    if (!visitor)
        return;
    visitor->is_waiting = is_waiting;
    TAILQ_REMOVE(&visitors->by_age, visitor, link);
    TAILQ_INSERT_TAIL(&visitors->by_age, visitor, link);
}

static void send_chunk(struct evhttp_request *stream, struct bytes text)
{
    struct evbuffer *chunk = evbuffer_new();
    (void)evbuffer_add(chunk, text.data, text.size);
    evhttp_send_reply_chunk(stream, chunk);
    evbuffer_free(chunk);
}

bool visitors_open_stream(struct visitors *visitors, struct evhttp_request *request, struct bytes first,
                          int64_t until)
{
    struct visitor *visitor = visitor_of(visitors, request);
    if (!visitor || visitors->streams == MOST_STREAMS)
        return false;
    visitors->streams++;
    visitor->stream = request;
    visitor->stream_until = until;
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/event-stream");
    evhttp_send_reply_start(request, HTTP_OK, NULL);
    send_chunk(request, first);
    /* Its reader says nothing more, and is read only to learn that it has gone. */
    (void)bufferevent_set_timeouts(visitor->socket, NULL, &(struct timeval){.tv_sec = PATIENCE_SECONDS});
    (void)bufferevent_enable(visitor->socket, EV_READ);
    return true;
}

void visitors_broadcast(struct visitors *visitors, struct bytes events)
{
    if (!events.size && clock_steady_ms() - visitors->spoke_ms >= KEEP_ALIVE_MS)
        events = bytes_of_text(":\n\n");
    if (events.size)
        visitors->spoke_ms = clock_steady_ms();
    for (struct visitor *visitor = TAILQ_FIRST(&visitors->by_age), *next; visitor; visitor = next) {
        next = TAILQ_NEXT(visitor, link);
        if (!visitor->stream)
            continue;
        if (evbuffer_get_length(bufferevent_get_output(visitor->socket)) > MOST_UNSENT_BYTES) {
            evhttp_connection_free(visitor->connection);
        } else if (clock_wall_seconds() >= visitor->stream_until) {
            visitors->streams--;
            evhttp_send_reply_end(TAKE(visitor->stream));
        } else if (events.size) {
            send_chunk(visitor->stream, events);
        }
    }
}

#include "web/server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "net/address.h"
#include "service/alarm.h"
#include "service/workers.h"
#include "web/guard.h"
#include "web/pages.h"
#include "web/routes.h"
#include "web/sampler.h"
#include "web/visitors.h"

enum {
    FIRST_CHOICE_OF_PORT = 9680,
    MOST_CALLS = 64,
    LOOK_EVERY_MS = 1000,
    LOOK_REST = 10, /* times as long as a look took */
    LONGEST_REST_MS = 15 * 1000,
    IDTOKEN_STREAM_SECONDS = 300, /* its reader then shows the token again, which may have been revoked */
    STOP_PATIENCE_MS = 2000,
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct server {
    struct task look; /* first, for its callbacks */
    struct buffer events;
    bool has_looked, was_blind;
    struct error look_failure;
    int64_t look_began_ms;
    struct alarm *next_look;

    const struct config *config;
    VEC(struct config *) spare_configs;
    struct sampler *sampler;
    struct event_base *loop;
    struct event *signals[COUNT_OF(stop_signals)];
    struct workers *workers;
    struct evhttp *http;
    struct visitors *visitors;
    struct strings names;
    char *url;
    char token[LINK_TOKEN_DIGITS + 1];
    size_t calls;
    bool is_stopping;
};

struct exchange {
    struct task task;
    struct server *server;
    struct evhttp_request *request;
    const struct route_row *route;
    struct call call;
};

static void set_header(struct evhttp_request *request, const char *name, const char *value)
{
    (void)evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static void restrict_browser(struct evhttp_request *request)
{
    set_header(
        request, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; font-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    set_header(request, "X-Content-Type-Options", "nosniff");
    set_header(request, "Referrer-Policy", "same-origin");
    set_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    set_header(request, "Cross-Origin-Opener-Policy", "same-origin");
    set_header(request, "Cache-Control", "no-store");
}

static void reply(struct evhttp_request *request, enum http_status status, const char *type,
                  struct bytes content)
{
    if (status == STATUS_UNAUTHORIZED)
        set_header(request, "WWW-Authenticate", "Bearer");
    set_header(request, "Content-Type", type);
    (void)evbuffer_add(evhttp_request_get_output_buffer(request), content.data, content.size);
    evhttp_send_reply(request, (int)status, NULL, NULL);
}

static void reply_with_json(struct evhttp_request *request, enum http_status status, const json_t *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    json_print(answer, &text);
    buffer_add_char(&text, '\n');
    reply(request, status, "application/json", buffer_bytes(&text));
}

static void refuse(struct evhttp_request *request, enum http_status status, const char *reason)
{
    json_auto_t *answer = json_object();
    put_text(answer, "error", reason);
    reply_with_json(request, status, answer);
}

static void run_exchange(struct task *task)
{
    struct exchange *exchange = (struct exchange *)task;
    struct call *call = &exchange->call;
    call_serve(call, exchange->route->handler);
    if (call->status != STATUS_OK || exchange->route->form == ANSWER_JSON) {
        json_print(call->answer, &call->text);
        buffer_add_char(&call->text, '\n');
    }
}

static void exchange_free(struct exchange *exchange)
{
    if (exchange->call.config)
        VEC_PUSH(&exchange->server->spare_configs, exchange->call.config);
    call_release(&exchange->call);
    free(exchange);
}

static void on_exchange_done(struct task *task)
{
    struct exchange *exchange = (struct exchange *)task;
    struct server *server = exchange->server;
    struct evhttp_request *request = exchange->request;
    const struct call *call = &exchange->call;
    struct bytes text = buffer_bytes(&call->text);
    int64_t until = call->idtoken ? MIN(call->token.expires_at, clock_wall_seconds() + IDTOKEN_STREAM_SECONDS)
                                  : INT64_MAX;
    server->calls--;
    visitors_set_waiting(server->visitors, request, false);
    if (call->status != STATUS_OK || exchange->route->form == ANSWER_JSON)
        reply(request, call->status, "application/json", text);
    else if (exchange->route->form == ANSWER_METRICS)
        reply(request, call->status, "text/plain; version=0.0.4; charset=utf-8", text);
    else if (!visitors_open_stream(server->visitors, request, text, until))
        refuse(request, STATUS_UNAVAILABLE, "too many streams of events are open; close one");
    exchange_free(exchange);
}

static bool is_link_token(const struct server *server, const char *token)
{
    return strlen(token) == LINK_TOKEN_DIGITS && CRYPTO_memcmp(token, server->token, LINK_TOKEN_DIGITS) == 0;
}

/* Copies all that the thread needs. */
static bool fill_call(struct server *server, struct evhttp_request *request, const char *token,
                      struct call *call, struct error *err)
{
    if (evhttp_parse_query_str(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)) ?: "",
                               &call->parameters) < 0)
        return error_set(err, ERROR_INVALID, "the query must be of the form NAME=VALUE&NAME=VALUE");
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    buffer_add(&call->content, evbuffer_pullup(body, -1), evbuffer_get_length(body));
    char *address = NULL;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &address, &(ev_uint16_t){0});
    call->address = xstrdup(address);
    call->idtoken = is_link_token(server, token) ? NULL : xstrdup(token);
    call->sampler = server->sampler;
    call->config = server->spare_configs.count ? server->spare_configs.items[--server->spare_configs.count]
                                               : config_copy(server->config, err);
    return call->config;
}

static void start_exchange(struct server *server, struct evhttp_request *request,
                           const struct route_row *route, const char *subject)
{
    const char *token = text_after_nocase(header_of(request, "Authorization") ?: "", "Bearer ");
    if (!token) {
        refuse(request, STATUS_UNAUTHORIZED,
               "send 'Authorization: Bearer TOKEN', or open the link that 'kuntur web' printed");
        return;
    }
    if (server->calls == MOST_CALLS || server->is_stopping) {
        refuse(request, STATUS_UNAVAILABLE, "the server is busy; try again");
        return;
    }
    struct exchange *exchange = NEW(struct exchange);
    *exchange = (struct exchange){{.run = run_exchange, .done = on_exchange_done},
                                  server,
                                  request,
                                  route,
                                  {.subject = xstrdup(subject)}};
    struct error err;
    if (!fill_call(server, request, token, &exchange->call, &err)) {
        refuse(request, STATUS_BAD_REQUEST, err.text);
        exchange_free(exchange);
        return;
    }
    server->calls++;
    visitors_set_waiting(server->visitors, request, true);
    workers_start(server->workers, &exchange->task);
}

static void dispatch(struct server *server, struct evhttp_request *request, const char *method,
                     const char *path)
{
    const char *allowed = NULL;
    for (const struct route_row *route = routes; route->method; route++) {
        AUTO_FREE char *subject = NULL;
        if (!route_matches(route, path, &subject))
            continue;
        if (text_equal(route->method, method)) {
            start_exchange(server, request, route, subject);
            return;
        }
        allowed = route->method;
    }
    if (allowed) {
        set_header(request, "Allow", allowed);
        refuse(request, STATUS_BAD_METHOD, "this path does not take that method");
    } else {
        refuse(request, STATUS_NOT_FOUND, "there is no such path; /openapi.json lists them");
    }
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
    bool is_get = evhttp_request_get_command(request) == EVHTTP_REQ_GET;
    const struct page *page = is_get ? page_find(path) : NULL;
    const struct provenance from = {header_of(request, "Host"), header_of(request, "Origin"),
                                    header_of(request, "Sec-Fetch-Site"),
                                    header_of(request, "Sec-Fetch-Mode")};
    struct error err;
    restrict_browser(request);
    if (!guard_admit(&from, &server->names, page != NULL, &err))
        refuse(request, STATUS_FORBIDDEN, err.text);
    else if (page)
        reply(request, STATUS_OK, page_media_type(page), page->content);
    else
        dispatch(server, request, is_get ? "GET" : "POST", path);
}

static void run_look(struct task *task)
{
    struct server *server = (struct server *)task;
    server->has_looked = sampler_look(server->sampler, &server->events, &server->look_failure);
}

static void on_looked(struct task *task)
{
    struct server *server = (struct server *)task;
    if (!server->has_looked && !server->was_blind)
        log_warning("%s", server->look_failure.text);
    server->was_blind = !server->has_looked;
    visitors_broadcast(server->visitors, buffer_bytes(&server->events));
    buffer_release(&server->events);
    int64_t rest = MIN(LOOK_REST * (clock_steady_ms() - server->look_began_ms), LONGEST_REST_MS);
    alarm_within(server->next_look, server->has_looked ? MAX(LOOK_EVERY_MS, rest) : LOOK_EVERY_MS);
}

static void start_look(void *context)
{
    struct server *server = context;
    server->look_began_ms = clock_steady_ms();
    if (!server->is_stopping)
        workers_start(server->workers, &server->look);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    ((struct server *)context)->is_stopping = true;
}

static struct evconnlistener *bind_port(struct server *server, const char *number, int port,
                                        struct error *err)
{
    AUTO_FREE char *service = xasprintf("%d", port);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(number, service, &hints, &found) != 0) {
        error_fill(err, ERROR_INVALID, "'%s' is not an address, such as 127.0.0.1 or ::", number);
        return NULL;
    }
    struct evconnlistener *listener = evconnlistener_new_bind(
        server->loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        SOMAXCONN, found->ai_addr, (int)found->ai_addrlen);
    if (!listener)
        error_fill_from_errno(err, "cannot listen on port %d of %s", port, number);
    freeaddrinfo(found);
    return listener;
}

static bool start_listening(struct server *server, const struct server_options *options, struct error *err)
{
    bool is_free_to_choose = options->port == USUAL_PORT, has_tls = *options->certificate;
    struct address address = {0};
    (void)snprintf(address.host, sizeof address.host, "%s", options->address);
    bool is_loopback = address_is_loopback(&address);
    if (!is_loopback && !has_tls)
        return error_set(
            err, ERROR_INVALID,
            "'%s' is not a loopback address, so tokens would cross the network: add --tls-cert and "
            "--tls-key, or use an SSH tunnel",
            options->address);
    struct evconnlistener *listener =
        bind_port(server, options->address, is_free_to_choose ? FIRST_CHOICE_OF_PORT : options->port, err);
    if (!listener && is_free_to_choose)
        listener = bind_port(server, options->address, 0, err);
    if (!listener)
        return false;
    struct sockaddr_in6 bound = {0}; /* the port is in the same place in both families */
    if (!evhttp_bind_listener(server->http, listener) ||
        getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) <
            0)
        return error_from_errno(err, "cannot listen on %s", options->address);

    /* The first name goes into the link. */
    AUTO_FREE char *own = xasprintf(strchr(options->address, ':') ? "[%s]" : "%s", options->address);
    strings_split(&server->names, options->names, " ");
    if (!is_loopback)
        strings_add(&server->names, config_string(server->config, KNOB_FULL_HOSTNAME));
    strings_add(&server->names, own);
    strings_split(&server->names, "localhost 127.0.0.1 [::1]", " ");
    server->url =
        xasprintf("%s://%s:%d", has_tls ? "https" : "http", server->names.items[0], ntohs(bound.sin6_port));
    return true;
}

struct server *server_new(const struct config *config, const struct server_options *options,
                          struct error *err)
{
    CLEANUP(server_free) struct server *server = NEW(struct server);
    server->config = config;
    server->look = (struct task){.run = run_look, .done = on_looked};
    if (!(server->loop = event_base_new()) || !(server->http = evhttp_new(server->loop))) {
        error_fill_from_errno(err, "cannot make an event loop");
        return NULL;
    }
    server->workers = workers_new(server->loop);
    server->next_look = alarm_new(server->loop, start_look, server);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_gencb(server->http, on_request, server);
    if (!secret_draw_digits(server->token, LINK_TOKEN_DIGITS, err) ||
        !(server->visitors = visitors_new(server->http, options->certificate, options->key, err)) ||
        !start_listening(server, options, err) || !(server->sampler = sampler_new(config, err)))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction inherited = {0};
        (void)sigaction(stop_signals[i], NULL, &inherited);
        if (inherited.sa_handler == SIG_IGN) /* as by nohup */
            continue;
        server->signals[i] = evsignal_new(server->loop, stop_signals[i], on_signal, server);
        (void)evsignal_add(server->signals[i], NULL);
    }
    return TAKE(server);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    workers_free(server->workers);
    if (server->http)
        evhttp_free(server->http);
    visitors_free(server->visitors);
    alarm_free(server->next_look);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (server->signals[i])
            event_free(server->signals[i]);
    if (server->loop)
        event_base_free(server->loop);
    sampler_free(server->sampler);
    VEC_FOREACH (config, &server->spare_configs)
        config_free(*config);
    VEC_RELEASE(&server->spare_configs);
    strings_release(&server->names);
    free(server->url);
    free(server);
}

const char *server_url(const struct server *server)
{
    return server->url;
}

const char *server_token(const struct server *server)
{
    return server->token;
}

bool server_run(struct server *server)
{
    start_look(server);
    while (!server->is_stopping)
        (void)event_base_loop(server->loop, EVLOOP_ONCE);
    struct timeval patience = timeval_of_ms(STOP_PATIENCE_MS);
    (void)event_base_loopexit(server->loop, &patience);
    while (workers_are_busy(server->workers) && !event_base_got_exit(server->loop))
        (void)event_base_loop(server->loop, EVLOOP_ONCE);
    return !workers_are_busy(server->workers);
}

/* visitors.h: the server's connections: their TLS, their number, and those that are streams of events. */
#pragma once

#include <event2/http.h>

#include "base/buffer.h"

enum {
    MOST_BODY_BYTES = 1 << 20
};

struct visitors;

/* Both files are PEM, or "" for no TLS. Free the evhttp first. */
struct visitors *visitors_new(struct evhttp *http, const char *certificate, const char *key,
                              struct error *err);
void visitors_free(struct visitors *visitors);

/* A connection that awaits its answer is not closed to make room for a new one. */
void visitors_set_waiting(struct visitors *visitors, struct evhttp_request *request, bool is_waiting);

/* Answers with a stream, which ends at that time on the wall clock. False if there are too many. */
bool visitors_open_stream(struct visitors *visitors, struct evhttp_request *request, struct bytes first,
                          int64_t until);
/* Call it regularly, even with no events. A reader that has fallen far behind is dropped. */
void visitors_broadcast(struct visitors *visitors, struct bytes events);

/* call.h: one request to the API, on a thread of its own. All that it asks of the pool, it asks as its
 * caller, so the daemons decide what the caller may do. */
#pragma once

#include <event2/keyvalq_struct.h>

#include "client/client.h"
#include "net/token.h"
#include "web/json.h"

enum http_status {
    STATUS_OK = 200,
    STATUS_CREATED = 201,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_BAD_METHOD = 405,
    STATUS_CONFLICT = 409,
    STATUS_FAULT = 500,
    STATUS_UNAVAILABLE = 503,
};

/* What one daemon makes of the caller. */
struct standing {
    struct channel *channel;
    char *identity;
    unsigned permissions;
};

struct call {
    struct config *config;   /* borrowed, and this call's alone */
    struct sampler *sampler; /* borrowed */
    char *subject;           /* what stands for the braces in the route's path */
    struct evkeyvalq parameters;
    struct buffer content;
    char *address;
    char *idtoken; /* NULL if the caller has shown the link's token, and so is the account that we run as */

    struct token token;
    struct standing standings[ROLE_COUNT];
    json_t *body;

    enum http_status status; /* 0 leaves it to the outcome */
    json_t *answer;          /* an object, for the handler to fill */
    struct buffer text;      /* in place of that, for a route that is not JSON */
};

typedef bool call_handler(struct call *call, struct error *err);

/* Checks the token and the body, and runs the handler. Afterwards there is a status, and an answer or text.
 */
void call_serve(struct call *call, call_handler *handler);
void call_release(struct call *call);

/* Borrowed, and opened at the first use. The role is the access point or the manager. */
struct channel *call_channel(struct call *call, enum role role, struct error *err);
/* For what is answered from the server's own memory. */
bool call_may_read(struct call *call, enum role role, struct error *err);

/* NULL if it is absent or empty. */
const char *call_parameter(const struct call *call, const char *name);
/* These leave the result as it is if the parameter is absent. */
bool call_number(const struct call *call, const char *name, int64_t most, int64_t *number, struct error *err);
/* Finds the word, which may be NULL, in a list that ends with NULL. */
bool choose_word(const char *name, const char *word, const char *const *choices, size_t *chosen,
                 struct error *err);
/* Takes the body apart, as json_unpack does. */
bool call_unpack(const struct call *call, struct error *err, const char *format, ...);
/* The subject, which may be a whole cluster. */
bool call_job_id(const struct call *call, struct job_id *id, struct error *err);

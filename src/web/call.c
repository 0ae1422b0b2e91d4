#include "web/call.h"

#include <event2/http.h>
#include <openssl/crypto.h>

#include "net/keyring.h"
#include "net/trust.h"

static const struct message *introduce(const struct call *call, struct channel *channel, struct error *err)
{
    if (!call->idtoken)
        return client_call(channel, MSG(ping), MSG_PONG, err);
    return client_vouch(
        channel, (struct msg_vouch){.claims = bytes_of_text(call->token.claims), .address = call->address},
        err);
}

struct channel *call_channel(struct call *call, enum role role, struct error *err)
{
    struct standing *standing = &call->standings[role];
    if (standing->channel)
        return standing->channel;
    AUTO_CHANNEL struct channel *channel = call->idtoken
                                               ? client_open_as_daemon(call->config, role, err)
                                               : client_open_daemon(call->config, role, NULL, NULL, err);
    const struct message *answer = channel ? introduce(call, channel, err) : NULL;
    if (!answer)
        return NULL;
    *standing =
        (struct standing){TAKE(channel), xstrdup(answer->pong.identity), (unsigned)answer->pong.permissions};
    return standing->channel;
}

bool call_may_read(struct call *call, enum role role, struct error *err)
{
    if (!call_channel(call, role, err))
        return false;
    const struct standing *standing = &call->standings[role];
    if (standing->permissions & PERMISSION_BIT(READ))
        return true;
    permission_explain(PERMISSION_READ, standing->identity, call->token.scope, "looking at the pool", err);
    return false;
}

/* A stranger learns nothing of the keys from the refusal. */
static bool check_idtoken(struct call *call, struct error *err)
{
    AUTO_TOKEN struct token shown = {0};
    if (!token_parse(call->idtoken, &shown, err) ||
        !keyring_complete(call->config, bytes_of_text(shown.claims), &call->token, err) ||
        CRYPTO_memcmp(&shown.signature, &call->token.signature, sizeof shown.signature) != 0) {
        call->status = STATUS_UNAUTHORIZED;
        return error_set(err, ERROR_DENIED,
                         "the token is wrong or has expired, or this server cannot read its signing key; use "
                         "the link that 'kuntur web' printed");
    }
    if (call_channel(call, ROLE_ACCESS, err))
        return true;
    if (err->kind == ERROR_DENIED)
        call->status = STATUS_UNAUTHORIZED;
    return false;
}

static bool read_body(struct call *call, struct error *err)
{
    json_error_t fault = {0};
    call->body = call->content.size
                     ? json_loadb(call->content.data, call->content.size, JSON_REJECT_DUPLICATES, &fault)
                     : json_object();
    return call->body ||
           error_set(err, ERROR_INVALID, "the body is not JSON: line %d: %s", fault.line, fault.text);
}

static enum http_status status_of(enum error_kind kind)
{
    switch (kind) {
    case ERROR_NOT_FOUND:
        return STATUS_NOT_FOUND;
    case ERROR_DENIED:
        return STATUS_FORBIDDEN;
    case ERROR_UNAVAILABLE:
        return STATUS_UNAVAILABLE;
    case ERROR_SYSTEM:
        return STATUS_FAULT;
    default:
        return STATUS_BAD_REQUEST;
    }
}

void call_serve(struct call *call, call_handler *handler)
{
    struct error err;
    call->answer = json_object();
    if ((!call->idtoken || check_idtoken(call, &err)) && read_body(call, &err) && handler(call, &err)) {
        call->status = call->status ?: STATUS_OK;
        return;
    }
    call->status = call->status ?: status_of(err.kind);
    json_object_clear(call->answer);
    put_text(call->answer, "error", err.text);
}

void call_release(struct call *call)
{
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        channel_close(call->standings[role].channel);
        free(call->standings[role].identity);
    }
    free(call->subject);
    evhttp_clear_headers(&call->parameters);
    buffer_release(&call->content);
    free(call->address);
    free(call->idtoken);
    token_release(&call->token);
    json_decref(call->body);
    json_decref(call->answer);
    buffer_release(&call->text);
}

const char *call_parameter(const struct call *call, const char *name)
{
    const char *value = evhttp_find_header(&call->parameters, name);
    return value && *value ? value : NULL;
}

bool call_number(const struct call *call, const char *name, int64_t most, int64_t *number, struct error *err)
{
    const char *text = call_parameter(call, name);
    return !text || (text_to_int(text, number) && *number >= 1 && *number <= most) ||
           error_set(err, ERROR_INVALID, "%s must be a number from 1 to %lld", name, (long long)most);
}

bool choose_word(const char *name, const char *word, const char *const *choices, size_t *chosen,
                 struct error *err)
{
    AUTO_BUFFER struct buffer listed = {0};
    for (size_t i = 0; word && choices[i]; i++) {
        if (text_equal(word, choices[i])) {
            *chosen = i;
            return true;
        }
        buffer_printf(&listed, "%s%s", i ? ", " : "", choices[i]);
    }
    return !word || error_set(err, ERROR_INVALID, "%s must be one of %s", name, buffer_text(&listed));
}

bool call_unpack(const struct call *call, struct error *err, const char *format, ...)
{
    json_error_t fault;
    va_list places;
    va_start(places, format);
    int result = json_vunpack_ex(call->body, &fault, JSON_STRICT, format, places);
    va_end(places);
    return result == 0 ||
           error_set(err, ERROR_INVALID, "the body is not as /openapi.json describes it: %s", fault.text);
}

bool call_job_id(const struct call *call, struct job_id *id, struct error *err)
{
    return job_id_parse(call->subject, id) ||
           error_set(err, ERROR_INVALID, "'%.100s' is not a job's id, such as 12.0", call->subject);
}

#include "protocol/message.h"

#include "classad/codec.h"

static void put_BOOL(struct buffer *out, bool value)
{
    pack_uint(out, value);
}

static void put_JOB(struct buffer *out, struct job_id id)
{
    pack_int(out, id.cluster);
    pack_int(out, id.proc);
}

#define put_UINT pack_uint
#define put_INT pack_int
#define put_TEXT pack_text
#define put_BYTES pack_bytes
#define put_AD(out, ad) classad_encode(ad, out)

void message_encode(const struct message *message, struct buffer *out)
{
    pack_uint(out, message->type);
    switch (message->type) {
#define FIELD(kind, name) put_##kind(out, body->name);
#define MESSAGE(number, type, name, permission, fields)                         \
    case MSG_##type: {                                                          \
        __attribute__((unused)) const struct msg_##name *body = &message->name; \
        fields break;                                                           \
    }
#include "protocol/messages/all.def"
#undef MESSAGE
#undef FIELD
    }
}

struct decoder {
    struct unpacker in;
    struct error *err;
    bool bad_ad;
};

static uint64_t get_UINT(struct decoder *decoder)
{
    return unpacker_has_more(&decoder->in) ? unpack_uint(&decoder->in) : 0;
}

static int64_t get_INT(struct decoder *decoder)
{
    return unpacker_has_more(&decoder->in) ? unpack_int(&decoder->in) : 0;
}

static bool get_BOOL(struct decoder *decoder)
{
    return get_UINT(decoder) != 0;
}

static const char *get_TEXT(struct decoder *decoder)
{
    return unpacker_has_more(&decoder->in) ? unpack_text(&decoder->in) : "";
}

static struct bytes get_BYTES(struct decoder *decoder)
{
    return unpacker_has_more(&decoder->in) ? unpack_bytes(&decoder->in) : (struct bytes){"", 0};
}

static struct job_id get_JOB(struct decoder *decoder)
{
    int32_t cluster = (int32_t)get_INT(decoder);
    return (struct job_id){cluster, (int32_t)get_INT(decoder)};
}

static struct classad *get_AD(struct decoder *decoder)
{
    if (!unpacker_has_more(&decoder->in))
        return classad_new(NULL);
    struct classad *ad = classad_decode(&decoder->in, NULL, decoder->err);
    if (!ad) {
        decoder->bad_ad = true;
        unpacker_fail(&decoder->in);
    }
    return ad;
}

static const struct {
    const char *name;
    enum permission permission;
} rows[] = {
#define MESSAGE(number, type, name, permission, fields) [number] = {#name, PERMISSION_##permission},
#include "protocol/messages/all.def"
#undef MESSAGE
};

static bool read_type(struct unpacker *in, enum message_type *type, struct error *err)
{
    uint64_t number = unpack_uint(in);
    if (number >= COUNT_OF(rows) || !rows[number].name)
        return error_set(err, ERROR_UNSUPPORTED, "unknown message %llu; the other side may be a newer Kuntur",
                         (unsigned long long)number);
    *type = (enum message_type)number;
    return true;
}

bool message_peek_type(struct bytes input, enum message_type *type, struct error *err)
{
    struct unpacker in = unpacker_of(input);
    return read_type(&in, type, err);
}

bool message_decode(struct bytes input, struct message *message, struct error *err)
{
    struct decoder decoder = {unpacker_of(input), err, false};
    struct message decoded;
    if (!read_type(&decoder.in, &decoded.type, err))
        return false;
    switch (decoded.type) {
#define FIELD(kind, name) body->name = get_##kind(&decoder);
#define MESSAGE(number, type, name, permission, fields)                  \
    case MSG_##type: {                                                   \
        __attribute__((unused)) struct msg_##name *body = &decoded.name; \
        fields break;                                                    \
    }
#include "protocol/messages/all.def"
#undef MESSAGE
#undef FIELD
    }
    if (!decoder.in.failed) {
        *message = decoded;
        return true;
    }
    message_release(&decoded);
    if (!decoder.bad_ad)
        error_set(err, ERROR_INVALID, "it is cut short or damaged");
    return error_prefix(err, "bad message '%s'", message_name(decoded.type));
}

static void release_ad(void *field)
{
    classad_unref(TAKE(*(struct classad **)field));
}

static void release_nothing(void *field)
{
    (void)field;
}

void message_release(struct message *message)
{
    switch (message->type) {
#define FIELD(kind, name) _Generic(body->name, field_AD : release_ad, default : release_nothing)(&body->name);
#define MESSAGE(number, type, name, permission, fields)                   \
    case MSG_##type: {                                                    \
        __attribute__((unused)) struct msg_##name *body = &message->name; \
        fields break;                                                     \
    }
#include "protocol/messages/all.def"
#undef MESSAGE
#undef FIELD
    }
}

const char *message_name(enum message_type type)
{
    return rows[type].name;
}

enum permission message_permission(enum message_type type)
{
    return rows[type].permission;
}

bool message_unexpected(const struct message *message, struct error *err)
{
    if (message->type != MSG_FAILURE)
        return error_set(err, ERROR_INVALID, "unexpected message '%s'", message_name(message->type));
    const struct msg_failure *failure = &message->failure;
    error_set(err, failure->kind <= ERROR_UNAVAILABLE ? (enum error_kind)failure->kind : ERROR_SYSTEM, "%s",
              failure->text);
    err->os_errno = (int)failure->os_errno;
    return false;
}

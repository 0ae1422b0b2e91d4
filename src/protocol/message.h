/* message.h: everything that Kuntur's processes say to one another, as C structs.
 *
 * Each message is one row in messages/:
 *     MESSAGE(number, TYPE, name, permission that the sender needs, FIELD(KIND, field)...)
 * On the wire it is its number and then its fields, packed in order. Fields that are missing at the end read
 * as zero and extra ones are ignored, so versions can mix as long as rows only grow at the end.
 */
#pragma once

#include "base/job.h"
#include "classad/classad.h"
#include "protocol/terms.h"

enum {
    MESSAGE_MAX_BYTES = 16 << 20,
    SPOOL_DONE_MAX_BYTES = 8192, /* of its list of jobs, so that it takes only a moment */
};

/* In a decoded message no TEXT or AD is NULL. When sending, NULL means an empty one. An AD travels without
 * its parent: only what it sets or deletes itself. */
typedef bool field_BOOL;
typedef uint64_t field_UINT;
typedef int64_t field_INT;
typedef const char *field_TEXT;
typedef struct bytes field_BYTES;
typedef struct job_id field_JOB;
typedef struct classad *field_AD;

#define FIELD(kind, name) field_##kind name;
#define MESSAGE(number, type, name, permission, fields) \
    struct msg_##name {                                 \
        fields                                          \
    };
#include "protocol/messages/all.def"
#undef MESSAGE
#undef FIELD

enum message_type {
#define MESSAGE(number, type, name, permission, fields) MSG_##type = number,
#include "protocol/messages/all.def"
#undef MESSAGE
};

/* The names of the types as the rows spell them, for MSG(). */
enum {
#define MESSAGE(number, type, name, permission, fields) MSG_TYPE_OF_##name = number,
#include "protocol/messages/all.def"
#undef MESSAGE
};

struct message {
    enum message_type type;
    union {
#define MESSAGE(number, type, name, permission, fields) struct msg_##name name;
#include "protocol/messages/all.def"
#undef MESSAGE
    };
};

/* A message for the length of a call: conn_send(conn, MSG(claim_release, .claim = id)). */
#define MSG(name, ...) \
    (&(struct message){.type = (enum message_type)MSG_TYPE_OF_##name, .name = {__VA_ARGS__}})
/* The same from a whole struct msg_NAME. */
#define MSG_FROM(name, body) \
    (&(struct message){.type = (enum message_type)MSG_TYPE_OF_##name, .name = (body)})
#define MSG_FAILURE_OF(err) \
    MSG(failure, .kind = (err)->kind, .os_errno = (err)->os_errno, .text = (err)->text)

void message_encode(const struct message *message, struct buffer *out);

/* Reads only the type, so that permission can be checked before anything costly is decoded. */
bool message_peek_type(struct bytes input, enum message_type *type, struct error *err);
/* Text and bytes point into "input". Ads belong to the message: take a reference to keep one. */
bool message_decode(struct bytes input, struct message *message, struct error *err);
/* Only for a decoded message. */
void message_release(struct message *message);

const char *message_name(enum message_type type);
enum permission message_permission(enum message_type type);

/* Returns false, and fills "err" with what the message says if it is a failure, else with its name. */
bool message_unexpected(const struct message *message, struct error *err);

#include "cedar/offer.h"

#include "base/text.h"

enum {
    MOST_ATTRIBUTES = 100
};

static const char *const names[OFFER_FIELD_COUNT] = {
    [OFFER_COMMAND] = "Command",
    [OFFER_COMMAND_IN_QUESTION] = "AuthCommand",
    [OFFER_VERSION] = "RemoteVersion",
    [OFFER_METHODS] = "AuthMethods",
    [OFFER_CIPHERS] = "CryptoMethods",
    [OFFER_AUTHENTICATION] = "Authentication",
    [OFFER_ENCRYPTION] = "Encryption",
    [OFFER_PUBLIC_KEY] = "ECDHPublicKey",
    [OFFER_DURATION] = "SessionDuration",
    [OFFER_USE_SESSION] = "UseSession",
    [OFFER_SESSION] = "Sid",
    [OFFER_WANTS_RESUME_REPLY] = "ResumeResponse",
};

void offer_release(struct offer *offer)
{
    for (size_t i = 0; i < OFFER_FIELD_COUNT; i++)
        buffer_release(&offer->fields[i]);
}

static void note(struct offer *offer, const char *line)
{
    for (size_t i = 0; i < OFFER_FIELD_COUNT; i++) {
        const char *rest = text_after_nocase(line, names[i]), *value = rest ? text_after(rest, " = ") : NULL;
        if (value) {
            value += *value == '"';
            buffer_truncate(&offer->fields[i], 0);
            buffer_add(&offer->fields[i], value, strcspn(value, "\""));
        }
    }
}

bool offer_read(struct cedar *stream, struct offer *offer, struct error *err)
{
    int64_t count = cedar_get_int(stream);
    if (count > MOST_ATTRIBUTES)
        return error_set(err, ERROR_LIMIT, "the caller's security policy has more than %d attributes",
                         MOST_ATTRIBUTES);
    AUTO_BUFFER struct buffer line = {0};
    for (; count > 0; count--) {
        buffer_truncate(&line, 0);
        note(offer, cedar_get_text(stream, &line));
    }
    return cedar_finish(stream, err);
}

const char *offer_text(const struct offer *offer, enum offer_field field)
{
    return buffer_text(&offer->fields[field]);
}

bool offer_has(const struct offer *offer, enum offer_field field, const char *word)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, offer_text(offer, field), LIST_SEPARATORS);
    return strings_contain_nocase(&words, word);
}

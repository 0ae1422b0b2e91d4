#include "net/token.h"

#include <jansson.h>
#include <openssl/core_names.h>
#include <sys/random.h>

#include "base/clock.h"
#include "net/openssl.h"

enum {
    ID_DIGITS = 32
};

bool secret_derive(struct bytes material, const char *salt, const char *purpose, struct secret *secret,
                   struct error *err)
{
    return secret_derive_salted(material, bytes_of_text(salt), purpose, secret, err);
}

bool secret_derive_salted(struct bytes material, struct bytes salt, const char *purpose,
                          struct secret *secret, struct error *err)
{
    if (!openssl_load(err))
        return false;
    EVP_KDF *hkdf = openssl.EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *context = openssl.EVP_KDF_CTX_new(hkdf);
    OSSL_PARAM parameters[] = {
        openssl.OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        openssl.OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)material.data, material.size),
        openssl.OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt.data, salt.size),
        openssl.OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)purpose, strlen(purpose)),
        openssl.OSSL_PARAM_construct_end(),
    };
    bool derived = context && openssl.EVP_KDF_derive(context, secret->bytes, SECRET_BYTES, parameters) > 0;
    openssl.EVP_KDF_CTX_free(context);
    openssl.EVP_KDF_free(hkdf);
    return derived || error_set(err, ERROR_SYSTEM, "OpenSSL cannot derive a key with HKDF-SHA256");
}

bool secret_draw_digits(char *digits, size_t count, struct error *err)
{
    if (getrandom(digits, count, 0) != (ssize_t)count)
        return error_from_errno(err, "cannot draw a secret");
    for (size_t i = 0; i < count; i++)
        digits[i] = "0123456789abcdef"[digits[i] & 15];
    digits[count] = '\0';
    return true;
}

/* The unpadded URL-safe Base64 of RFC 7515, which OpenSSL lacks. */
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static void encode(const void *data, size_t size, struct buffer *out)
{
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < size; i++) {
        bits = bits << 8 | ((const unsigned char *)data)[i];
        for (count += 8; count >= 6; count -= 6)
            buffer_add_char(out, alphabet[bits >> (count - 6) & 63]);
    }
    if (count)
        buffer_add_char(out, alphabet[bits << (6 - count) & 63]);
}

static bool decode(struct bytes text, struct buffer *out)
{
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(alphabet, text.data[i], sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (unsigned)(digit - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_add_char(out, (char)(bits >> count));
        }
    }
    return true;
}

static json_t *decode_json(struct bytes text)
{
    AUTO_BUFFER struct buffer json = {0};
    return decode(text, &json) ? json_loadb(buffer_text(&json), json.size, JSON_REJECT_DUPLICATES, NULL)
                               : NULL;
}

void token_release(struct token *token)
{
    free(token->claims);
    free(token->key_name);
    free(token->issuer);
    free(token->user);
    free(token->domain);
    free(token->scope);
    free(token->id);
    free(token->machine);
    free(token->serves);
    explicit_bzero(token, sizeof *token);
}

bool token_parse_claims(struct bytes claims, struct token *token, struct error *err)
{
    if (claims.size > TOKEN_MAX_BYTES)
        return error_set(err, ERROR_LIMIT, "the token is too long: the limit is %d bytes", TOKEN_MAX_BYTES);
    const char *dot = memchr(claims.data, '.', claims.size);
    if (!dot)
        return error_set(err, ERROR_INVALID, "this is not a token");
    size_t first = (size_t)(dot - claims.data);
    json_auto_t *header = decode_json((struct bytes){claims.data, first});
    json_auto_t *payload = decode_json((struct bytes){dot + 1, claims.size - first - 1});
    const char *algorithm = "", *key_name = "POOL", *issuer = "", *subject = "", *scope = NULL;
    const char *id = NULL, *machine = NULL, *serves = NULL;
    json_int_t expires_at = INT64_MAX, issued_at = 0;
    int holds_key = false;
    if (json_unpack(header, "{s:s, s?s}", "alg", &algorithm, "kid", &key_name) < 0 ||
        json_unpack(payload, "{s:s, s:s, s?s, s?I, s?I, s?s, s?s, s?s, s?b}", "iss", &issuer, "sub", &subject,
                    "scope", &scope, "exp", &expires_at, "iat", &issued_at, "jti", &id, "machine", &machine,
                    "serves", &serves, "holds_key", &holds_key) < 0)
        return error_set(err, ERROR_INVALID, "the token is damaged");
    if (!text_equal(algorithm, "HS256"))
        return error_set(err, ERROR_UNSUPPORTED, "the token is not an IDTOKEN: it is not signed with HS256");
    const char *at = strrchr(subject, '@');
    if (!*subject || at == subject)
        return error_set(err, ERROR_INVALID, "the token names no user");
    *token = (struct token){
        .claims = xstrndup(claims.data, claims.size),
        .key_name = xstrdup(key_name),
        .issuer = xstrdup(issuer),
        .user = at ? xstrndup(subject, (size_t)(at - subject)) : xstrdup(subject),
        .domain = xstrdup(at ? at + 1 : issuer),
        .scope = scope ? xstrdup(scope) : NULL,
        .has_domain = at,
        .id = id ? xstrdup(id) : NULL,
        .machine = machine ? xstrdup(machine) : NULL,
        .serves = serves ? xstrdup(serves) : NULL,
        .holds_key = holds_key,
        .issued_at = issued_at,
        .expires_at = expires_at,
    };
    return true;
}

bool token_parse(const char *text, struct token *token, struct error *err)
{
    const char *dot = strrchr(text, '.');
    AUTO_BUFFER struct buffer signature = {0};
    if (!dot || !decode(bytes_of_text(dot + 1), &signature) || signature.size != SECRET_BYTES)
        return error_set(err, ERROR_INVALID, "this is not a token, or it is cut short");
    if (!token_parse_claims((struct bytes){text, (size_t)(dot - text)}, token, err))
        return false;
    memcpy(token->signature.bytes, buffer_text(&signature), SECRET_BYTES);
    return true;
}

static bool encode_json(const json_t *json, struct buffer *out)
{
    AUTO_FREE char *text = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);
    if (text)
        encode(text, strlen(text), out);
    return text;
}

bool token_compose(const struct token_terms *terms, struct token *token, struct error *err)
{
    char id[ID_DIGITS + 1];
    if (!secret_draw_digits(id, ID_DIGITS, err))
        return false;
    json_auto_t *header = json_pack("{s:s, s:s}", "alg", "HS256", "kid", terms->key_name);
    json_auto_t *payload = json_pack(
        "{s:I, s:s, s:s, s:s, s:s*, s:s*, s:s*, s:o*, s:o*}", "iat", (json_int_t)clock_wall_seconds(), "iss",
        terms->issuer, "jti", id, "sub", terms->identity, "scope", terms->scope, "machine", terms->machine,
        "serves", terms->serves, "holds_key", terms->holds_key ? json_true() : NULL, "exp",
        terms->expires_at ? json_integer(terms->expires_at) : NULL);
    AUTO_BUFFER struct buffer claims = {0};
    bool has_header = encode_json(header, &claims);
    buffer_add_char(&claims, '.');
    /* Jansson leaves out an optional string that it cannot encode, and a limit must not vanish so. */
    if (!has_header || !encode_json(payload, &claims) ||
        (terms->machine && !json_object_get(payload, "machine")) ||
        (terms->serves && !json_object_get(payload, "serves")))
        return error_set(err, ERROR_INVALID, "the names in a token must be UTF-8");
    return token_parse_claims(buffer_bytes(&claims), token, err);
}

bool token_sign(struct token *token, const struct secret *key, struct error *err)
{
    if (!openssl_load(err))
        return false;
    return openssl.EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, key->bytes, SECRET_BYTES,
                             (const unsigned char *)token->claims, strlen(token->claims),
                             token->signature.bytes, SECRET_BYTES, NULL) ||
           error_set(err, ERROR_SYSTEM, "OpenSSL cannot sign with HMAC-SHA256");
}

bool token_check_time(const struct token *token, int64_t now, struct error *err)
{
    if (now < token->expires_at)
        return true;
    time_t when = token->expires_at;
    struct tm utc;
    char date[32] = "an impossible date";
    if (gmtime_r(&when, &utc))
        (void)strftime(date, sizeof date, "%F %T UTC", &utc);
    return error_set(err, ERROR_DENIED, "the token of %s@%s expired at %s; ask for a new one", token->user,
                     token->domain, date);
}

char *token_format(const struct token *token)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s.", token->claims);
    encode(token->signature.bytes, SECRET_BYTES, &text);
    return buffer_take(&text);
}

void token_describe(const struct token *token, struct buffer *out)
{
    size_t first = strcspn(token->claims, ".");
    buffer_add_text(out, "Header: ");
    (void)decode((struct bytes){token->claims, first}, out);
    buffer_add_text(out, " Payload: ");
    (void)decode(bytes_of_text(token->claims + first + 1), out);
}

struct classad *token_ad(const struct token *token)
{
    AUTO_FREE char *subject =
        token->has_domain ? xasprintf("%s@%s", token->user, token->domain) : xstrdup(token->user);
    const char *texts[][2] = {{"sub", subject},         {"iss", token->issuer},  {"kid", token->key_name},
                              {"jti", token->id},       {"scope", token->scope}, {"machine", token->machine},
                              {"serves", token->serves}};
    struct classad *ad = classad_new(NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1])
            classad_set_string(ad, attr_of(texts[i][0]), texts[i][1]);
    classad_set_int(ad, ATTR("iat"), token->issued_at);
    if (token->expires_at != INT64_MAX)
        classad_set_int(ad, ATTR("exp"), token->expires_at);
    return ad;
}

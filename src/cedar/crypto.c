#include "cedar/crypto.h"

#include <arpa/inet.h>
#include <openssl/core_names.h>
#include <sys/random.h>

#include "net/openssl.h"

enum {
    POINT_BYTES = 65
};

struct cipher {
    EVP_CIPHER_CTX *context;
    unsigned char iv[GCM_IV_BYTES];
    uint32_t count;
};

static const unsigned char *octets(struct bytes bytes)
{
    return (const unsigned char *)bytes.data;
}

static unsigned char *room(struct buffer *out, size_t size)
{
    return (unsigned char *)buffer_reserve(out, size);
}

struct cipher *cipher_new(const struct secret *key, struct error *err)
{
    if (!openssl_load(err))
        return NULL;
    CLEANUP(cipher_free) struct cipher *cipher = NEW(struct cipher);
    EVP_CIPHER_CTX *context = cipher->context = openssl.EVP_CIPHER_CTX_new();
    if (context && openssl.EVP_CipherInit_ex(context, openssl.EVP_aes_256_gcm(), NULL, NULL, NULL, 1) > 0 &&
        openssl.EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, GCM_IV_BYTES, NULL) > 0 &&
        openssl.EVP_CipherInit_ex(context, NULL, NULL, key->bytes, NULL, 1) > 0)
        return TAKE(cipher);
    error_set(err, ERROR_SYSTEM, "OpenSSL cannot set up AES-256-GCM");
    return NULL;
}

void cipher_free(struct cipher *cipher)
{
    if (cipher)
        openssl.EVP_CIPHER_CTX_free(cipher->context);
    free(cipher);
}

size_t cipher_overhead(const struct cipher *cipher)
{
    return GCM_TAG_BYTES + (cipher->count ? 0 : GCM_IV_BYTES);
}

/* Everything but the tag. It stops before an IV would come round again. */
static bool transform(struct cipher *cipher, bool encrypts, struct bytes bound, struct bytes in,
                      unsigned char *out)
{
    if (cipher->count == UINT32_MAX)
        return false;
    unsigned char iv[GCM_IV_BYTES];
    uint32_t first;
    memcpy(iv, cipher->iv, sizeof iv);
    memcpy(&first, iv, sizeof first);
    first = htonl(ntohl(first) + cipher->count++);
    memcpy(iv, &first, sizeof first);
    int size;
    return openssl.EVP_CipherInit_ex(cipher->context, NULL, NULL, NULL, iv, encrypts) > 0 &&
           openssl.EVP_CipherUpdate(cipher->context, NULL, &size, octets(bound), (int)bound.size) > 0 &&
           openssl.EVP_CipherUpdate(cipher->context, out, &size, octets(in), (int)in.size) > 0;
}

bool cipher_seal(struct cipher *cipher, struct bytes bound, struct bytes plain, struct buffer *out)
{
    size_t size = plain.size + cipher_overhead(cipher);
    unsigned char *at = room(out, size), *tag = at + size - GCM_TAG_BYTES;
    if (!cipher->count) {
        if (getrandom(cipher->iv, GCM_IV_BYTES, 0) != GCM_IV_BYTES)
            return false;
        at = mempcpy(at, cipher->iv, GCM_IV_BYTES);
    }
    bool ok = transform(cipher, true, bound, plain, at) &&
              openssl.EVP_CipherFinal_ex(cipher->context, tag, &(int){0}) > 0 &&
              openssl.EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_GET_TAG, GCM_TAG_BYTES, tag) > 0;
    buffer_commit(out, ok ? size : 0);
    return ok;
}

bool cipher_open(struct cipher *cipher, struct bytes bound, struct bytes sealed, struct buffer *out)
{
    if (sealed.size < cipher_overhead(cipher))
        return false;
    size_t size = sealed.size - cipher_overhead(cipher);
    const char *tag = sealed.data + sealed.size - GCM_TAG_BYTES;
    if (!cipher->count)
        memcpy(cipher->iv, sealed.data, GCM_IV_BYTES);
    unsigned char *at = room(out, size);
    bool ok =
        transform(cipher, false, bound, (struct bytes){tag - size, size}, at) &&
        openssl.EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_SET_TAG, GCM_TAG_BYTES, (void *)tag) > 0 &&
        openssl.EVP_CipherFinal_ex(cipher->context, at + size, &(int){0}) > 0;
    buffer_commit(out, ok ? size : 0);
    return ok;
}

struct exchange {
    EVP_PKEY *own;
};

struct exchange *exchange_new(struct buffer *public_key, struct error *err)
{
    if (!openssl_load(err))
        return NULL;
    CLEANUP(exchange_free) struct exchange *exchange = NEW(struct exchange);
    exchange->own = openssl.EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    unsigned char point[POINT_BYTES];
    size_t size;
    if (!exchange->own ||
        openssl.EVP_PKEY_get_octet_string_param(exchange->own, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point,
                                                sizeof point, &size) <= 0) {
        error_set(err, ERROR_SYSTEM, "OpenSSL cannot make a key on P-256");
        return NULL;
    }
    base64_encode((struct bytes){(const char *)point, size}, public_key);
    return TAKE(exchange);
}

bool exchange_finish(const struct exchange *exchange, const char *peers_key, struct secret *key,
                     struct error *err)
{
    AUTO_BUFFER struct buffer point = {0};
    EVP_PKEY *peer = openssl.EVP_PKEY_new();
    EVP_PKEY_CTX *context = openssl.EVP_PKEY_CTX_new(exchange->own, NULL);
    struct secret shared;
    bool agreed =
        peer && context && base64_decode(peers_key, &point) && point.size == POINT_BYTES &&
        openssl.EVP_PKEY_copy_parameters(peer, exchange->own) > 0 &&
        openssl.EVP_PKEY_set1_encoded_public_key(peer, octets(buffer_bytes(&point)), point.size) > 0 &&
        openssl.EVP_PKEY_derive_init(context) > 0 && openssl.EVP_PKEY_derive_set_peer(context, peer) > 0 &&
        openssl.EVP_PKEY_derive(context, shared.bytes, &(size_t){SECRET_BYTES}) > 0;
    openssl.EVP_PKEY_CTX_free(context);
    openssl.EVP_PKEY_free(peer);
    openssl.ERR_clear_error();
    return agreed ? secret_derive(secret_bytes(&shared), "htcondor", "keygen", key, err)
                  : error_set(err, ERROR_INVALID, "the caller's ECDHPublicKey is not a point on P-256");
}

void exchange_free(struct exchange *exchange)
{
    if (exchange)
        openssl.EVP_PKEY_free(exchange->own);
    free(exchange);
}

bool sha256(struct bytes text, struct buffer *out)
{
    size_t size = 0;
    bool ok =
        openssl.EVP_Q_digest(NULL, "SHA256", NULL, text.data, text.size, room(out, SHA256_BYTES), &size);
    buffer_commit(out, size);
    return ok;
}

bool hmac_sha1(const struct secret *key, struct bytes text, struct buffer *out)
{
    size_t size = 0;
    bool ok = openssl.EVP_Q_mac(NULL, "HMAC", NULL, "SHA1", NULL, key->bytes, SECRET_BYTES, octets(text),
                                text.size, room(out, SHA1_BYTES), SHA1_BYTES, &size) != NULL;
    buffer_commit(out, size);
    return ok;
}

void base64_encode(struct bytes data, struct buffer *out)
{
    int size = openssl.EVP_EncodeBlock(room(out, (data.size + 2) / 3 * 4), octets(data), (int)data.size);
    buffer_commit(out, (size_t)size);
}

bool base64_decode(const char *text, struct buffer *out)
{
    struct bytes digits = bytes_of_text(text);
    int size = openssl.EVP_DecodeBlock(room(out, digits.size), octets(digits), (int)digits.size);
    /* OpenSSL counts the padding. */
    if (size > 0)
        size -= (text[digits.size - 1] == '=') + (text[digits.size - 2] == '=');
    buffer_commit(out, (size_t)MAX(size, 0));
    return size > 0;
}

bool proofs_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && openssl.CRYPTO_memcmp(a.data, b.data, a.size) == 0;
}

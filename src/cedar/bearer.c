/* The exchange is AKEP2. The caller sends its name, the token's claims and a nonce; we answer with a nonce
 * and a proof over both; it answers with a proof over ours. Only the claims say who it is. */
#include "cedar/bearer.h"

#include <sys/random.h>

#include "base/file.h"
#include "base/text.h"
#include "cedar/frames.h"
#include "net/keyring.h"
#include "net/trust.h"

enum {
    NONCE_BYTES = 256,
    STATUS_OK = 0,
    STATUS_ERROR = -1
};

/* A constant of the protocol. */
static const unsigned char seed[] = {
    62,  74,  80,  32,  71,  213, 244, 229, 220, 124, 105, 187, 82,  16,  203, 182, 22,  122, 221, 128,
    132, 247, 221, 158, 243, 173, 44,  202, 113, 210, 131, 221, 17,  74,  79,  187, 123, 30,  233, 10,
    223, 168, 98,  196, 67,  4,   222, 84,  115, 163, 23,  47,  115, 92,  44,  187, 110, 119, 91,  93,
    64,  211, 159, 172, 232, 115, 24,  37,  35,  249, 37,  43,  98,  59,  224, 212, 177, 103, 163, 168,
    4,   12,  172, 254, 233, 238, 61,  160, 44,  10,  187, 244, 217, 216, 177, 31,  137, 0,   76,  148,
    57,  35,  206, 93,  149, 8,   187, 63,  4,   188, 102, 163, 250, 32,  161, 58,  65,  108, 94,  111,
    78,  13,  49,  135, 212, 95,  199, 131, 53,  197, 228, 133, 219, 44,  90,  55,  23,  151, 12,  194,
    110, 123, 107, 157, 25,  101, 180, 122, 103, 223, 119, 163, 31,  34,  240, 138, 108, 11,  165, 112,
    151, 162, 26,  156, 167, 198, 4,   36,  247, 39,  57,  171, 92,  185, 21,  164, 24,  91,  209, 9,
    130, 142, 53,  228, 33,  8,   171, 133, 28,  8,   163, 223, 253, 224, 227, 176, 111, 61,  57,  56,
    205, 173, 109, 246, 239, 154, 111, 109, 194, 203, 116, 240, 34,  133, 18,  235, 122, 61,  104, 35,
    1,   6,   132, 176, 21,  193, 42,  195, 1,   76,  79,  159, 147, 142, 56,  77,  173, 30,  59,  215,
    69,  255, 140, 20,  31,  215, 11,  70,  91,  168, 175, 93,  27,  152, 180, 177};

struct login {
    struct buffer their_name, our_name, their_nonce, our_nonce, our_proof;
    struct secret key;
};

static void login_release(struct login *login)
{
    buffer_release(&login->their_name);
    buffer_release(&login->our_name);
    buffer_release(&login->their_nonce);
    buffer_release(&login->our_nonce);
    buffer_release(&login->our_proof);
    explicit_bzero(&login->key, sizeof login->key);
}

void bearer_list_keys(const struct config *config, struct buffer *out)
{
    buffer_add_text(out, "POOL");
    AUTO_STRINGS struct strings names = {0};
    (void)directory_list(config_string(config, KNOB_SEC_PASSWORD_DIRECTORY), &names);
    VEC_FOREACH (name, &names)
        if (**name != '.' && !text_equal(*name, "POOL"))
            buffer_printf(out, ",%s", *name);
}

static bool derive_proof_key(const struct token *token, struct secret *key, struct error *err)
{
    AUTO_BUFFER struct buffer salt = {0};
    buffer_add(&salt, seed, sizeof seed);
    buffer_add_text(&salt, token->claims);
    return secret_derive_salted(secret_bytes(&token->signature), buffer_bytes(&salt), "master ka", key, err);
}

static void get_name(struct cedar *stream, struct buffer *out)
{
    (void)cedar_get_int(stream);
    (void)cedar_get_text(stream, out);
}

static void put_name(struct cedar *stream, const struct buffer *name)
{
    cedar_put_int(stream, (int64_t)name->size);
    cedar_put_text(stream, buffer_text(name));
}

static void get_field(struct cedar *stream, struct buffer *out)
{
    size_t size = (size_t)cedar_get_int(stream);
    if (size > NONCE_BYTES || cedar_get_bytes(stream, size, out) != size)
        frames_fail(stream, ERROR_INVALID, "IDTOKENS: a nonce or a proof has the wrong size");
}

static void put_field(struct cedar *stream, const struct buffer *field)
{
    cedar_put_int(stream, (int64_t)field->size);
    cedar_put_bytes(stream, buffer_bytes(field));
}

static bool prove(const struct login *login, bool is_ours, struct buffer *proof, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, buffer_text(&login->their_name));
    if (is_ours)
        buffer_printf(&text, " %s", buffer_text(&login->our_name));
    buffer_add_char(&text, '\0');
    if (is_ours)
        buffer_add(&text, login->their_nonce.data, login->their_nonce.size);
    buffer_add(&text, login->our_nonce.data, login->our_nonce.size);
    return hmac_sha1(&login->key, buffer_bytes(&text), proof) ||
           error_set(err, ERROR_SYSTEM, "OpenSSL cannot compute HMAC-SHA1");
}

static bool take_claims(struct cedar *stream, const struct config *config, struct login *login,
                        struct token *token, struct error *err)
{
    AUTO_BUFFER struct buffer claims = {0};
    int64_t status = cedar_get_int(stream);
    get_name(stream, &login->their_name);
    (void)cedar_get_text(stream, &claims);
    get_field(stream, &login->their_nonce);
    if (!cedar_finish(stream, err))
        return false;
    if (status != STATUS_OK || login->their_nonce.size != NONCE_BYTES)
        return error_set(err, ERROR_DENIED, "the caller has no token of the trust domain %s",
                         config_string(config, KNOB_TRUST_DOMAIN));
    if (getrandom(buffer_reserve(&login->our_nonce, NONCE_BYTES), NONCE_BYTES, 0) != NONCE_BYTES)
        return error_from_errno(err, "cannot draw a nonce");
    buffer_commit(&login->our_nonce, NONCE_BYTES);
    buffer_printf(&login->our_name, POOL_USER "@%s", config_string(config, KNOB_TRUST_DOMAIN));
    return keyring_complete(config, buffer_bytes(&claims), token, err) &&
           derive_proof_key(token, &login->key, err) && prove(login, true, &login->our_proof, err);
}

bool bearer_log_in(struct cedar *stream, const struct config *config, struct token *token, struct error *err)
{
    __attribute__((cleanup(login_release))) struct login login = {0};
    bool is_known = take_claims(stream, config, &login, token, err);
    cedar_put_int(stream, is_known ? STATUS_OK : STATUS_ERROR);
    put_name(stream, &login.their_name);
    put_name(stream, &login.our_name);
    put_field(stream, &login.their_nonce);
    put_field(stream, &login.our_nonce);
    put_field(stream, &login.our_proof);
    (void)cedar_send(stream, err);

    AUTO_BUFFER struct buffer echoes = {0}, proof = {0}, expected = {0};
    int64_t status = cedar_get_int(stream);
    get_name(stream, &echoes);
    get_field(stream, &echoes);
    get_field(stream, &proof);
    if (!cedar_finish(stream, err) || !is_known || !prove(&login, false, &expected, err))
        return false;
    if (status == STATUS_OK && proofs_equal(buffer_bytes(&proof), buffer_bytes(&expected)))
        return true;
    error_set(err, ERROR_DENIED, "the token of %s@%s was not signed with this pool's key %s", token->user,
              token->domain, token->key_name);
    /* A caller that believes itself accepted would wait for us, and we for it. */
    if (status == STATUS_OK)
        frames_fail(stream, err->kind, "%s", err->text);
    return false;
}

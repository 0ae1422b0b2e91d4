#include "net/tls.h"

#include <pthread.h>

#include "net/openssl.h"

/* What OpenSSL's own macros expand to. */
#define BIO_clear_flags openssl.BIO_clear_flags
#define BIO_set_flags openssl.BIO_set_flags
#define SSL_CTX_ctrl openssl.SSL_CTX_ctrl
#define SSL_get_ex_data openssl.SSL_get_ex_data
#define SSL_set_ex_data openssl.SSL_set_ex_data

#define CIPHER_NAME "TLS_AES_128_GCM_SHA256"
static const unsigned char cipher_id[] = {0x13, 0x01};

enum {
    UNSEAL_STEP = 2048
};

struct tls {
    SSL *ssl;
    /* Lent for the length of one call. */
    struct bytes input;
    struct buffer *output;
    struct error *err;

    char *identity; /* a client's */
    struct secret key;
    tls_key_finder *find;
    void *context;
    bool key_refused;
};

static int bio_read(BIO *bio, char *out, size_t room, size_t *size)
{
    struct tls *tls = openssl.BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *size = MIN(room, tls->input.size);
    if (!*size) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, tls->input.data, *size);
    tls->input = (struct bytes){tls->input.data + *size, tls->input.size - *size};
    return 1;
}

/* While unsealing there is no output: all that OpenSSL writes then is an alert, before we hang up. */
static int bio_write(BIO *bio, const char *data, size_t size, size_t *written)
{
    struct tls *tls = openssl.BIO_get_data(bio);
    if (tls->output)
        buffer_add(tls->output, data, size);
    *written = size;
    return 1;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static SSL_SESSION *session_of_key(SSL *ssl, const struct secret *key)
{
    SSL_SESSION *session = openssl.SSL_SESSION_new();
    if (session && openssl.SSL_SESSION_set1_master_key(session, key->bytes, SECRET_BYTES) &&
        openssl.SSL_SESSION_set_cipher(session, openssl.SSL_CIPHER_find(ssl, cipher_id)) &&
        openssl.SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    openssl.SSL_SESSION_free(session);
    return NULL;
}

static int use_key(SSL *ssl, const EVP_MD *digest, const unsigned char **identity, size_t *size,
                   SSL_SESSION **session)
{
    (void)digest;
    struct tls *tls = SSL_get_app_data(ssl);
    *identity = (const unsigned char *)tls->identity;
    *size = strlen(tls->identity);
    *session = session_of_key(ssl, &tls->key);
    return *session != NULL;
}

/* Never passes an identity over, so the one that was last found is the one that the client proved. */
static int find_key(SSL *ssl, const unsigned char *identity, size_t size, SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    tls->key_refused =
        !tls->find((struct bytes){(const char *)identity, size}, &tls->key, tls->context, tls->err);
    *session = tls->key_refused ? NULL : session_of_key(ssl, &tls->key);
    return *session != NULL;
}

/* Made on first use, which spares most commands OpenSSL's start-up, and never changed. */
static struct {
    pthread_once_t once;
    SSL_CTX *context;
    BIO_METHOD *method;
} shared = {.once = PTHREAD_ONCE_INIT};

static void make_shared(void)
{
    SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_method());
    BIO_METHOD *method = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers");
    if (!context || !method || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !openssl.SSL_CTX_set_ciphersuites(context, CIPHER_NAME) ||
        !openssl.SSL_CTX_set_num_tickets(context, 0) || !openssl.BIO_meth_set_read_ex(method, bio_read) ||
        !openssl.BIO_meth_set_write_ex(method, bio_write) ||
        !openssl.BIO_meth_set_ctrl(method, bio_control)) {
        openssl.SSL_CTX_free(context);
        openssl.BIO_meth_free(method);
        return;
    }
    (void)SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    (void)SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    (void)openssl.SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
#if !OPENSSL_VERSION_PREREQ(3, 5) /* which begins with a quick post-quantum exchange */
    /* As strong as the cipher, and ten times as quick as the P-384 that some systems put first. Where the
     * library does not offer it, as in FIPS mode, the system's list stays. */
    if (!SSL_CTX_set1_groups_list(context, "X25519:P-256:P-384"))
        openssl.ERR_clear_error();
#endif
    shared.context = context;
    shared.method = method;
}

static bool fail(struct error *err, const char *what)
{
    const char *reason = openssl.ERR_reason_error_string(openssl.ERR_peek_error());
    openssl.ERR_clear_error();
    return error_set(err, ERROR_UNAVAILABLE, "%s: %s", what, reason ?: "the peer ended it");
}

static struct tls *tls_new(struct error *err)
{
    if (!openssl_load(err))
        return NULL;
    pthread_once(&shared.once, make_shared);
    SSL *ssl = shared.context ? openssl.SSL_new(shared.context) : NULL;
    BIO *bio = ssl ? openssl.BIO_new(shared.method) : NULL;
    if (!bio) {
        openssl.SSL_free(ssl);
        fail(err, "cannot start TLS");
        return NULL;
    }
    struct tls *tls = NEW(struct tls);
    tls->ssl = ssl;
    openssl.BIO_set_data(bio, tls);
    openssl.BIO_set_init(bio, 1);
    openssl.SSL_set_bio(ssl, bio, bio);
    (void)SSL_set_app_data(ssl, tls);
    return tls;
}

struct tls *tls_new_client(const char *identity, const struct secret *key, struct error *err)
{
    struct tls *tls = tls_new(err);
    if (tls) {
        tls->identity = xstrdup(identity);
        tls->key = *key;
        openssl.SSL_set_psk_use_session_callback(tls->ssl, use_key);
        /* No authority is loaded, so a server that answers with a certificate fails. */
        openssl.SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, NULL);
        openssl.SSL_set_connect_state(tls->ssl);
    }
    return tls;
}

struct tls *tls_new_server(tls_key_finder *find, void *context, struct error *err)
{
    struct tls *tls = tls_new(err);
    if (tls) {
        tls->find = find;
        tls->context = context;
        openssl.SSL_set_psk_find_session_callback(tls->ssl, find_key);
        openssl.SSL_set_accept_state(tls->ssl);
    }
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    openssl.SSL_free(tls->ssl);
    free(tls->identity);
    explicit_bzero(&tls->key, sizeof tls->key);
    free(tls);
}

static void lend(struct tls *tls, struct bytes input, struct buffer *output, struct error *err)
{
    tls->input = input;
    tls->output = output;
    tls->err = err;
}

bool tls_shake(struct tls *tls, struct bytes *input, struct buffer *output, bool *done, struct error *err)
{
    lend(tls, *input, output, err);
    int result = openssl.SSL_do_handshake(tls->ssl);
    *input = tls->input;
    *done = result == 1 && openssl.SSL_session_reused(tls->ssl);
    if (*done || openssl.SSL_get_error(tls->ssl, result) == SSL_ERROR_WANT_READ)
        return true;
    bool wrong_key = ERR_GET_REASON(openssl.ERR_peek_error()) == SSL_R_BINDER_DOES_NOT_VERIFY;
    if (!tls->key_refused)
        fail(err, "the TLS handshake failed");
    if (wrong_key)
        error_set(err, ERROR_DENIED,
                  "the caller's token, signing key, ticket or invitation is not this pool's");
    openssl.ERR_clear_error();
    err->kind = ERROR_DENIED;
    return false;
}

bool tls_seal(struct tls *tls, struct bytes clear, struct buffer *sealed, struct error *err)
{
    lend(tls, (struct bytes){0}, sealed, err);
    size_t written;
    return openssl.SSL_write_ex(tls->ssl, clear.data, clear.size, &written) || fail(err, "cannot encrypt");
}

bool tls_unseal(struct tls *tls, struct bytes sealed, struct buffer *clear, struct error *err)
{
    lend(tls, sealed, NULL, err);
    for (;;) {
        size_t room = MAX(tls->input.size, UNSEAL_STEP), size;
        if (!openssl.SSL_read_ex(tls->ssl, buffer_reserve(clear, room), room, &size))
            return openssl.SSL_get_error(tls->ssl, 0) == SSL_ERROR_WANT_READ ||
                   fail(err, "the TLS connection broke");
        buffer_commit(clear, size);
    }
}

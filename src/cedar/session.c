#include "cedar/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pack.h"
#include "cedar/crypto.h"
#include "net/keyring.h"

#define KEY_FILE "session_key"
/* Changes with the record's layout. */
#define RECORD_KIND "kuntur session 1"

/* Whoever knows the key can be anyone, so one that others could have read or written is replaced. */
static bool read_or_make_key(const char *path, struct secret *key, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        return error_from_errno(err, "cannot read '%s'", path);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && file.st_uid == geteuid() &&
        !(file.st_mode & (S_IRWXG | S_IRWXO)) && read(fd, key->bytes, SECRET_BYTES) == SECRET_BYTES)
        return true;
    if (getrandom(key->bytes, SECRET_BYTES, 0) != SECRET_BYTES)
        return error_from_errno(err, "cannot draw a key");
    return file_replace(path, secret_bytes(key), 0600, err);
}

static struct cipher *sealing_cipher(const struct config *config, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_FREE char *path = path_join(config_string(config, KNOB_SPOOL), KEY_FILE);
    struct secret key;
    (void)pthread_mutex_lock(&lock);
    bool has_key = read_or_make_key(path, &key, err);
    (void)pthread_mutex_unlock(&lock);
    return has_key ? cipher_new(&key, err) : NULL;
}

bool session_seal(const struct config *config, const struct session *session,
                  const struct cedar_caller *caller, struct buffer *id, struct error *err)
{
    CLEANUP(cipher_free) struct cipher *cipher = sealing_cipher(config, err);
    if (!cipher)
        return false;
    AUTO_BUFFER struct buffer record = {0}, sealed = {0};
    pack_int(&record, caller->command);
    pack_int(&record, session->expires_at);
    pack_bytes(&record, secret_bytes(&session->key));
    pack_bytes(&record, secret_bytes(&session->signature));
    pack_uint(&record, caller->uid);
    pack_text(&record, caller->account);
    pack_text(&record, caller->claims);
    pack_text(&record, caller->version);
    if (!cipher_seal(cipher, bytes_of_text(RECORD_KIND), buffer_bytes(&record), &sealed))
        return error_set(err, ERROR_SYSTEM, "OpenSSL cannot seal a session");
    base64_encode(buffer_bytes(&sealed), id);
    return true;
}

static void unpack_secret(struct unpacker *in, struct secret *secret)
{
    struct bytes bytes = unpack_bytes(in);
    if (bytes.size == SECRET_BYTES)
        memcpy(secret->bytes, bytes.data, SECRET_BYTES);
    else
        unpacker_fail(in);
}

static char *unpack_optional_text(struct unpacker *in)
{
    const char *text = unpack_text(in);
    return *text ? xstrdup(text) : NULL;
}

static bool check_token(const struct config *config, const char *claims, const struct secret *signature,
                        struct error *err)
{
    AUTO_TOKEN struct token token = {0};
    return keyring_complete(config, bytes_of_text(claims), &token, err) &&
           (proofs_equal(secret_bytes(&token.signature), secret_bytes(signature)) ||
            error_set(err, ERROR_DENIED, "the key that signed the token of %s@%s has been replaced",
                      token.user, token.domain));
}

bool session_open(const struct config *config, const char *id, struct session *session,
                  struct cedar_caller *caller, struct error *err)
{
    CLEANUP(cipher_free) struct cipher *cipher = sealing_cipher(config, err);
    if (!cipher)
        return false;
    AUTO_BUFFER struct buffer sealed = {0}, record = {0};
    if (!base64_decode(id, &sealed) ||
        !cipher_open(cipher, bytes_of_text(RECORD_KIND), buffer_bytes(&sealed), &record))
        return error_set(err, ERROR_DENIED, "the caller's session is not one of this host's");
    struct unpacker in = unpacker_of(buffer_bytes(&record));
    int64_t command = unpack_int(&in);
    session->expires_at = unpack_int(&in);
    unpack_secret(&in, &session->key);
    unpack_secret(&in, &session->signature);
    caller->uid = (uid_t)unpack_uint(&in);
    caller->account = unpack_optional_text(&in);
    caller->claims = unpack_optional_text(&in);
    free(caller->version);
    caller->version = xstrdup(unpack_text(&in));
    if (in.failed || command != caller->command)
        return error_set(err, ERROR_DENIED, "the caller's session is not for command %d", caller->command);
    if (clock_wall_seconds() >= session->expires_at)
        return error_set(err, ERROR_DENIED, "the caller's session has expired");
    return !caller->claims || check_token(config, caller->claims, &session->signature, err);
}

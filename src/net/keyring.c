#include "net/keyring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/trust.h"

enum {
    NEW_KEY_BYTES = 64,
    MAX_KEY_BYTES = 4096,
    MAX_TOKEN_FILE_BYTES = 1 << 20
};

/* HTCondor's key files are masked with these bytes. */
static const unsigned char mask[] = {0xDE, 0xAD, 0xBE, 0xEF};

bool keyring_create(const struct config *config, struct error *err)
{
    const char *path = config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE);
    if (access(path, F_OK) == 0 || errno == EACCES)
        return true;
    char key[NEW_KEY_BYTES];
    if (getrandom(key, sizeof key, 0) != sizeof key)
        return error_from_errno(err, "cannot draw a signing key");
    AUTO_FREE char *copy = xstrdup(path);
    return directory_make(dirname(copy), 0700, err) &&
           file_replace(path, (struct bytes){key, sizeof key}, 0600, err);
}

static bool read_key_file(const char *path, struct buffer *key, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0) {
        error_from_errno(err, "cannot read the signing key '%s'", path);
        err->kind = err->os_errno == ENOENT ? ERROR_NOT_FOUND : ERROR_DENIED;
        return false;
    }
    if (file.st_mode & S_IRWXO)
        return error_set(err, ERROR_DENIED,
                         "the signing key '%s' is open to every user: run 'chmod 600' on it", path);
    if (!fd_read_all(fd, path, MAX_KEY_BYTES, key, err))
        return false;
    if (!key->size)
        return error_set(err, ERROR_DENIED, "the signing key '%s' is empty: copy it from the manager's host",
                         path);
    for (size_t i = 0; i < key->size; i++)
        key->data[i] = (char)(key->data[i] ^ mask[i % sizeof mask]);
    return true;
}

bool keyring_signing_key(const struct config *config, const char *name, struct secret *key, struct error *err)
{
    if (!*name || *name == '.' || strchr(name, '/'))
        return error_set(err, ERROR_NOT_FOUND, "'%.100s' is not the name of a signing key", name);
    bool is_pools = text_equal(name, "POOL");
    AUTO_FREE char *path = is_pools ? xstrdup(config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE))
                                    : path_join(config_string(config, KNOB_SEC_PASSWORD_DIRECTORY), name);
    AUTO_BUFFER struct buffer material = {0};
    if (!read_key_file(path, &material, err))
        return false;
    if (is_pools) { /* HTCondor uses this one key twice over. */
        size_t size = material.size;
        char *end = buffer_reserve(&material, size);
        memcpy(end, material.data, size);
        buffer_commit(&material, size);
    }
    bool derived = secret_derive(buffer_bytes(&material), "htcondor", "master jwt", key, err);
    explicit_bzero(material.data, material.size);
    return derived;
}

/* Says in "refusal" why each token that it passes over is of no use, so the last one's reason stays. */
static bool find_in_file(const char *path, const char *issuer, struct token *token, struct error *refusal)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(path, MAX_TOKEN_FILE_BYTES, &text, refusal))
        return false;
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, text_after(buffer_text(&text), "\xEF\xBB\xBF") ?: buffer_text(&text), "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        if (lines.items[i][0] == '#')
            continue;
        if (token_parse(lines.items[i], token, refusal) &&
            token_check_time(token, clock_wall_seconds(), refusal)) {
            if (text_equal(token->issuer, issuer))
                return true;
            error_set(refusal, ERROR_DENIED, "the token is for the trust domain '%s'", token->issuer);
        }
        error_prefix(refusal, "'%s'", path);
        token_release(token);
    }
    return false;
}

static int is_token_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_name[strlen(entry->d_name) - 1] != '~';
}

static bool find_in_directory(const char *directory, const char *issuer, struct token *token,
                              struct error *refusal)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_token_file, alphasort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = path_join(directory, entries[i]->d_name);
        found = found || find_in_file(path, issuer, token, refusal);
        free(entries[i]);
    }
    return found;
}

static char *user_token_directory(const struct config *config)
{
    const char *chosen = config_string(config, KNOB_SEC_TOKEN_DIRECTORY);
    return *chosen ? xstrdup(chosen) : path_join(getenv("HOME") ?: "/", ".condor/tokens.d");
}

static bool mint(const struct config *config, const char *user, struct token *token, struct error *err)
{
    struct secret key;
    AUTO_FREE char *identity = xasprintf("%s@%s", user, config_string(config, KNOB_UID_DOMAIN));
    /* It never leaves this process, so it needs no expiry, and hosts need not agree on the time. */
    return keyring_signing_key(config, "POOL", &key, err) &&
           token_compose(config_string(config, KNOB_TRUST_DOMAIN), identity, SCOPE_ALL, INT64_MAX, token,
                         err) &&
           token_sign(token, &key, err);
}

bool keyring_choose(const struct config *config, const char *trust_domain, const char *user, bool is_daemon,
                    struct token *token, struct error *err)
{
    const char *systems = config_string(config, KNOB_SEC_TOKEN_SYSTEM_DIRECTORY);
    AUTO_FREE char *users = is_daemon ? NULL : user_token_directory(config);
    struct error refusal = {.text = ""}, no_key;
    /* A token of another pool comes before our key, which that pool would not know. */
    bool is_foreign = !text_equal(trust_domain, config_string(config, KNOB_TRUST_DOMAIN));
    if ((users && find_in_directory(users, trust_domain, token, &refusal)) ||
        (is_foreign && find_in_directory(systems, trust_domain, token, &refusal)) ||
        mint(config, user, token, &no_key) ||
        (!is_foreign && find_in_directory(systems, trust_domain, token, &refusal)))
        return true;
    return error_set(err, ERROR_DENIED,
                     "no credentials: put a token for the trust domain '%.200s' in '%s', or "
                     "copy the manager's signing key (%s%s%s)",
                     trust_domain, users ?: systems, no_key.text, *refusal.text ? "; " : "", refusal.text);
}

bool keyring_complete(const struct config *config, struct bytes claims, struct token *token,
                      struct error *err)
{
    struct secret key;
    if (!token_parse_claims(claims, token, err) || !token_check_time(token, clock_wall_seconds(), err))
        return false;
    if (!keyring_signing_key(config, token->key_name, &key, err))
        return error_prefix(err, "the daemon cannot check the token");
    return token_sign(token, &key, err);
}

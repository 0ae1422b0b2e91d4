#include "net/keyring.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/account.h"

enum {
    NEW_KEY_DIGITS = 64,
    MAX_KEY_BYTES = 4096,
    MAX_TOKEN_FILE_BYTES = 1 << 20
};

/* HTCondor's key files are masked with these bytes. */
static const unsigned char mask[] = {0xDE, 0xAD, 0xBE, 0xEF};

static void apply_mask(struct buffer *key)
{
    for (size_t i = 0; i < key->size; i++)
        key->data[i] = (char)(key->data[i] ^ mask[i % sizeof mask]);
}

bool keyring_store_key(const char *path, struct bytes key, struct error *err)
{
    AUTO_BUFFER struct buffer masked = {0};
    buffer_add(&masked, key.data, key.size);
    apply_mask(&masked);
    AUTO_FREE char *copy = xstrdup(path);
    return directory_make(dirname(copy), 0700, err) && file_replace(path, buffer_bytes(&masked), 0600, err);
}

bool keyring_hand_over(const struct config *config, const char *path, struct error *err)
{
    struct account pool;
    return geteuid() != 0 || (account_of_pool(config, &pool, err) &&
                              (lchown(path, pool.uid, pool.gid) == 0 ||
                               error_from_errno(err, "cannot give '%s' to %s", path, pool.name)));
}

bool keyring_create(const struct config *config, struct error *err)
{
    const char *path = config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE);
    char key[NEW_KEY_DIGITS + 1];
    return access(path, F_OK) == 0 || errno == EACCES ||
           (secret_draw_digits(key, NEW_KEY_DIGITS, err) &&
            keyring_store_key(path, (struct bytes){key, NEW_KEY_DIGITS}, err));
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
    return true;
}

bool keyring_export(const struct config *config, struct buffer *contents, struct error *err)
{
    return read_key_file(config_string(config, KNOB_SEC_TOKEN_POOL_SIGNING_KEY_FILE), contents, err);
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
    apply_mask(&material);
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

bool keyring_issue(const struct config *config, struct token_terms terms, struct token *token,
                   struct error *err)
{
    struct secret key;
    terms.key_name = terms.key_name ?: config_string(config, KNOB_SEC_TOKEN_ISSUER_KEY);
    terms.issuer = terms.issuer ?: config_string(config, KNOB_TRUST_DOMAIN);
    return keyring_signing_key(config, terms.key_name, &key, err) && token_compose(&terms, token, err) &&
           token_sign(token, &key, err);
}

static bool visit_file(const char *path, token_visitor *visit, void *context)
{
    struct error fault;
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read(path, MAX_TOKEN_FILE_BYTES, &text, &fault))
        return visit(path, NULL, &fault, context);
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, text_without_mark(buffer_text(&text)), "\r\n");
    VEC_FOREACH (line, &lines) {
        AUTO_TOKEN struct token token = {0};
        if (**line == '#')
            continue;
        bool is_token = token_parse(*line, &token, &fault) || error_prefix(&fault, "'%s'", path);
        if (!visit(path, is_token ? &token : NULL, &fault, context))
            return false;
    }
    return true;
}

void keyring_visit(const char *directory, token_visitor *visit, void *context)
{
    AUTO_STRINGS struct strings names = {0};
    (void)directory_list(directory, &names);
    VEC_FOREACH (name, &names) {
        bool is_hidden_or_backup = **name == '.' || (*name)[strlen(*name) - 1] == '~';
        AUTO_FREE char *path = path_join(directory, *name);
        if (!is_hidden_or_backup && !visit_file(path, visit, context))
            return;
    }
}

char *keyring_user_directory(const struct config *config)
{
    const char *chosen = config_string(config, KNOB_SEC_TOKEN_DIRECTORY);
    return *chosen ? xstrdup(chosen) : path_join(getenv("HOME") ?: "/", ".condor/tokens.d");
}

struct search {
    const char *issuer;
    struct token *found;
    bool has_expired;     /* a token of that issuer */
    struct error refusal; /* why that one, or else the last, is of no use */
};

static bool consider(const char *path, struct token *token, const struct error *fault, void *context)
{
    struct search *search = context;
    if (token && text_equal(token->issuer, search->issuer)) {
        if (token_check_time(token, clock_wall_seconds(), &search->refusal)) {
            *search->found = *token;
            *token = (struct token){0};
            return false;
        }
        search->has_expired = true;
        error_prefix(&search->refusal, "'%s'", path);
    } else if (token && !search->has_expired) {
        error_set(&search->refusal, ERROR_DENIED, "'%s': the token is for the trust domain '%s'", path,
                  token->issuer);
    } else if (!search->has_expired) {
        search->refusal = *fault;
    }
    return true;
}

static bool find_in(const char *directory, struct search *search)
{
    keyring_visit(directory, consider, search);
    return search->found->claims;
}

/* It never leaves this process, so it needs no expiry, and hosts need not agree on the time. */
static bool mint(const struct config *config, const char *user, struct token *token, struct error *err)
{
    AUTO_FREE char *identity = xasprintf("%s@%s", user, config_string(config, KNOB_UID_DOMAIN));
    return keyring_issue(config, (struct token_terms){.identity = identity, .holds_key = true}, token, err);
}

bool keyring_choose(const struct config *config, const char *trust_domain, const char *user, bool is_daemon,
                    struct token *token, struct error *err)
{
    const char *systems = config_string(config, KNOB_SEC_TOKEN_SYSTEM_DIRECTORY);
    AUTO_FREE char *users = is_daemon ? NULL : keyring_user_directory(config);
    struct search search = {.issuer = trust_domain, .found = token};
    struct error no_key;
    /* A token of another pool comes before our key, which that pool would not know. */
    bool is_foreign = !text_equal(trust_domain, config_string(config, KNOB_TRUST_DOMAIN));
    if ((users && find_in(users, &search)) || (is_foreign && find_in(systems, &search)))
        return true;
    if (!search.has_expired &&
        (mint(config, user, token, &no_key) || (!is_foreign && find_in(systems, &search))))
        return true;
    if (search.has_expired)
        return error_set(err, ERROR_DENIED, "%s", search.refusal.text);
    return error_set(
        err, ERROR_NOT_FOUND, "no credentials: put a token for the trust domain '%.200s' in '%s'%s (%s%s%s)",
        trust_domain, users ?: systems, is_daemon ? ", as 'kuntur invite' on the manager arranges" : "",
        no_key.text, *search.refusal.text ? "; " : "", search.refusal.text);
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

#include "net/trust.h"

#include <sys/stat.h>
#include <unistd.h>

#include "net/account.h"

/* Where jobs run under the pool's account, to submit one is to hold all that it holds: others only read. */
#define PERMISSIONS_OF_GUEST (PERMISSION_BIT(NONE) | PERMISSION_BIT(READ))

static bool is_us_or_root(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

unsigned trust_local_client(uid_t uid)
{
    if (is_us_or_root(uid))
        return PERMISSIONS_ALL;
    return PERMISSIONS_OF_GUEST | (account_can_switch() ? PERMISSION_BIT(WRITE) : 0);
}

/* An execute machine's scopes imply no right to submit or administer. */
static const struct {
    const char *scope;
    unsigned more_permissions;
} scopes[] = {
    {"condor:/READ", 0},
    {"condor:/WRITE", PERMISSION_BIT(WRITE)},
    {"condor:/ADMINISTRATOR", PERMISSION_BIT(WRITE) | PERMISSION_BIT(ADMINISTRATOR)},
    {"condor:/DAEMON", PERMISSION_BIT(DAEMON)},
    {"condor:/ADVERTISE_MASTER", PERMISSION_BIT(DAEMON)},
    {"condor:/ADVERTISE_SCHEDD", PERMISSION_BIT(DAEMON)},
    {"condor:/ADVERTISE_STARTD", PERMISSION_BIT(DAEMON)},
};

unsigned trust_token(const struct token *token)
{
    if (!token->scope) {
        bool is_pools = text_equal(token->user, "condor") || text_equal(token->user, "kuntur");
        return is_pools ? PERMISSIONS_ALL : PERMISSIONS_OF_GUEST;
    }
    AUTO_STRINGS struct strings granted = {0};
    strings_split(&granted, token->scope, LIST_SEPARATORS);
    unsigned permissions = PERMISSION_BIT(NONE);
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (strings_contain_nocase(&granted, scopes[i].scope))
            permissions |= PERMISSIONS_OF_GUEST | scopes[i].more_permissions;
    return permissions;
}

/* Whoever may write the configuration could send us anywhere in any case. */
static bool owns_configuration(uid_t uid)
{
    const char *path = getenv("CONDOR_CONFIG");
    struct stat file;
    return path && stat(path, &file) == 0 && file.st_uid == uid;
}

bool trust_local_server(const struct config *config, uid_t uid)
{
    if (is_us_or_root(uid))
        return true;
    if (config_is_personal(config) && geteuid() != 0)
        return false;
    struct account pool;
    struct error ignored;
    return owns_configuration(uid) || (account_of_pool(config, &pool, &ignored) && pool.uid == uid);
}

const char *permission_name(enum permission permission)
{
    static const char *const names[] = {"NONE", "READ", "WRITE", "ADMINISTRATOR", "DAEMON"};
    return names[permission];
}

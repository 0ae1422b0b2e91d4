#include "net/trust.h"

#include <sys/stat.h>
#include <unistd.h>

#include "net/account.h"
#include "protocol/message.h"

enum {
    READER_MAX_MESSAGE_BYTES = 1 << 20
};

#define SCOPE_PREFIX "condor:/"

static const struct {
    const char *name;
    enum permission implies;
} levels[] = {
    [PERMISSION_NONE] = {"ALLOW", PERMISSION_NONE},
    [PERMISSION_READ] = {"READ", PERMISSION_NONE},
    [PERMISSION_WRITE] = {"WRITE", PERMISSION_READ},
    [PERMISSION_ADMINISTRATOR] = {"ADMINISTRATOR", PERMISSION_WRITE},
    [PERMISSION_DAEMON] = {"DAEMON", PERMISSION_WRITE},
    [PERMISSION_NEGOTIATOR] = {"NEGOTIATOR", PERMISSION_READ},
    [PERMISSION_ADVERTISE_STARTD] = {"ADVERTISE_STARTD", PERMISSION_READ},
    [PERMISSION_ADVERTISE_SCHEDD] = {"ADVERTISE_SCHEDD", PERMISSION_READ},
    [PERMISSION_ADVERTISE_MASTER] = {"ADVERTISE_MASTER", PERMISSION_READ},
    [PERMISSION_ADVERTISE] = {"ADVERTISE", PERMISSION_READ},
};

const char *permission_name(enum permission permission)
{
    return levels[permission].name;
}

bool permission_parse(const char *name, enum permission *level, struct error *err)
{
    for (enum permission each = 0; each < LEVEL_COUNT; each++) {
        if (text_equal_nocase(text_after_nocase(name, SCOPE_PREFIX) ?: name, levels[each].name)) {
            *level = each;
            return true;
        }
    }
    return error_set(err, ERROR_INVALID,
                     "'%.100s' is not a level: they are READ, WRITE, ADMINISTRATOR, DAEMON, NEGOTIATOR, "
                     "ADVERTISE_STARTD, ADVERTISE_SCHEDD and ADVERTISE_MASTER",
                     name);
}

unsigned permission_with_implied(enum permission level)
{
    return 1U << level | (level == PERMISSION_NONE ? 0 : permission_with_implied(levels[level].implies));
}

char *scope_of_levels(unsigned chosen)
{
    struct buffer scope = {0};
    for (enum permission level = 0; level < LEVEL_COUNT; level++)
        if (chosen & 1U << level)
            buffer_printf(&scope, "%s" SCOPE_PREFIX "%s", scope.size ? " " : "", levels[level].name);
    return scope.data;
}

size_t message_limit_for(unsigned permissions)
{
    return permissions < PERMISSION_BIT(WRITE) ? READER_MAX_MESSAGE_BYTES : MESSAGE_MAX_BYTES;
}

unsigned scope_limit(const char *scope, enum role role)
{
    if (!scope)
        return PERMISSIONS_ALL;
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, scope, LIST_SEPARATORS);
    unsigned limit = PERMISSION_BIT(NONE);
    VEC_FOREACH (item, &items) {
        enum permission level;
        if (!text_after_nocase(*item, SCOPE_PREFIX) || !permission_parse(*item, &level, &(struct error){0}))
            continue;
        /* A machine may see the pool, but not the jobs that run elsewhere. */
        bool is_kept_from_queue = role == ROLE_ACCESS && 1U << level & PERMISSIONS_OF_MACHINE;
        limit |= is_kept_from_queue ? 1U << level : permission_with_implied(level);
    }
    return limit & PERMISSION_BIT(DAEMON) ? limit | PERMISSIONS_TO_ADVERTISE : limit;
}

void permission_explain(enum permission level, const char *identity, const char *scope, const char *deed,
                        struct error *err)
{
    AUTO_FREE char *cause =
        scope_limit(scope, ROLE_ACCESS) & 1U << level
            ? xasprintf("the daemon's ALLOW_%s and DENY_* decide that", levels[level].name)
            : xasprintf("its token is limited to '%.300s'", scope);
    error_set(err, ERROR_DENIED, "permission denied: '%s' needs %s permission, which %s lacks; %s", deed,
              levels[level].name, identity, cause);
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
    if (uid == 0 || uid == geteuid())
        return true;
    if (config_is_personal(config) && geteuid() != 0)
        return false;
    struct account pool;
    struct error ignored;
    return owns_configuration(uid) || (account_of_pool(config, &pool, &ignored) && pool.uid == uid);
}

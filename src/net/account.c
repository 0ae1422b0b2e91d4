#include "net/account.h"

#include <grp.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 16384
};

/* By name, or if that is NULL by number. */
static bool look_up(const char *name, uid_t uid, struct account *account)
{
    char storage[ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    if (name)
        (void)getpwnam_r(name, &entry, storage, sizeof storage, &found);
    else
        (void)getpwuid_r(uid, &entry, storage, sizeof storage, &found);
    if (!found)
        return false;
    *account = (struct account){found->pw_uid, found->pw_gid, ""};
    (void)snprintf(account->name, sizeof account->name, "%s", found->pw_name);
    return true;
}

struct account account_of_uid(uid_t uid)
{
    struct account account = {uid, NOBODY_ID, ""};
    if (!look_up(NULL, uid, &account))
        (void)snprintf(account.name, sizeof account.name, "%u", uid);
    return account;
}

static bool parse_ids(const char *text, struct account *account, struct error *err)
{
    AUTO_STRINGS struct strings parts = {0};
    strings_split(&parts, text, ".");
    int64_t uid = 0, gid = 0;
    if (parts.count != 2 || !text_to_int(parts.items[0], &uid) || !text_to_int(parts.items[1], &gid) ||
        uid <= 0 || gid <= 0 || uid >= UINT32_MAX || gid >= UINT32_MAX)
        return error_set(err, ERROR_INVALID,
                         "CONDOR_IDS is '%s', but must be UID.GID, neither of them root's", text);
    *account = account_of_uid((uid_t)uid);
    account->gid = (gid_t)gid;
    return true;
}

bool account_of_pool(const struct config *config, struct account *account, struct error *err)
{
    if (!config_is_personal(config)) {
        const char *ids = getenv("CONDOR_IDS") ?: config_string(config, KNOB_CONDOR_IDS);
        if (*ids)
            return parse_ids(ids, account, err);
        if ((look_up("kuntur", 0, account) || look_up("condor", 0, account)) && account->uid)
            return true;
    }
    if (!look_up(NOBODY, 0, account) || !account->uid)
        *account = account_of_uid(NOBODY_ID);
    return true;
}

/* The caller owns the result. */
static gid_t *list_groups(const char *name, gid_t gid, size_t *count)
{
    int found = NGROUPS_MAX;
    gid_t *groups = xcalloc(NGROUPS_MAX, sizeof *groups);
    groups[0] = gid;
    *count = name && getgrouplist(name, gid, groups, &found) > 0 ? (size_t)found : 1;
    return groups;
}

bool account_is_in_group(const struct account *account, gid_t group)
{
    size_t count = 0;
    AUTO_FREE gid_t *groups = list_groups(account->name, account->gid, &count);
    while (count && groups[count - 1] != group)
        count--;
    return count;
}

bool account_enter_groups(const char *name, gid_t gid, struct error *err)
{
    size_t count = 0, kept = 0;
    AUTO_FREE gid_t *groups = list_groups(name, gid, &count);
    for (size_t i = 0; i < count; i++)
        if (groups[i])
            groups[kept++] = groups[i];
    (void)syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    return (setgroups(kept, groups) == 0 && setresgid(gid, gid, gid) == 0) ||
           error_from_errno(err, "cannot take on the groups of '%s'", name ?: NOBODY);
}

bool account_can_switch(void)
{
    return getenv(WARDEN_VARIABLE);
}

#include "net/account.h"

#include <pwd.h>
#include <stdio.h>

enum {
    ENTRY_BYTES = 16384,
    NOBODY_ID = 65534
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
    if (!look_up("nobody", 0, account) || !account->uid)
        *account = account_of_uid(NOBODY_ID);
    return true;
}

#include "manager/match/accounts.h"

#include <math.h>

#include "classad/eval.h"

static const double BEST_PRIORITY = 0.5, LARGEST_VALUE = 1e100;

enum {
    LONGEST_NAME = 1024
};

static const struct {
    const char *noun, *value, *before_lease, *lease_ends;
} setting_names[SETTING_COUNT] = {
    [SETTING_FACTOR] = {"priority factor", "PriorityFactor", "PriorityFactorPreLeaseValue",
                        "PriorityFactorLeaseExpiration"},
    [SETTING_FLOOR] = {"floor", "Floor", "FloorPreLeaseValue", "FloorLeaseExpiration"},
    [SETTING_CEILING] = {"ceiling", "Ceiling", "CeilingPreLeaseValue", "CeilingLeaseExpiration"},
};

static void account_free(struct account *account)
{
    free(account->name);
    free(account);
}

void accounts_release(struct accounts *accounts)
{
    struct account *account = NULL;
    for (size_t at = 0; (account = journal_next(&accounts->all, &at));)
        account_free(account);
    journal_release(&accounts->all);
    strmap_release(&accounts->by_name);
    strmap_release(&accounts->unsaved);
}

static int64_t accounts_wall_time(const struct accounts *accounts)
{
    return (accounts->now + accounts->wall_offset_ms) / 1000;
}

static void forget_everything(struct account *account)
{
    account->real_priority = BEST_PRIORITY;
    account->slot_seconds = account->weighted_seconds = 0;
    account->began_at = account->last_used_at = 0;
    for (size_t id = 0; id < SETTING_COUNT; id++)
        account->settings[id] = (struct setting){.value = NAN};
}

struct account *accounts_hold(struct accounts *accounts, const char *name)
{
    struct account *account = strmap_get(&accounts->by_name, name);
    if (!account) {
        account = NEW(struct account);
        account->name = xstrdup(name);
        account->stamp = journal_add(&accounts->all, account);
        account->accrued_at = accounts->now;
        forget_everything(account);
        strmap_put(&accounts->by_name, name, account);
    }
    account->references++;
    return account;
}

bool account_is_blank(const struct account *account)
{
    for (size_t id = 0; id < SETTING_COUNT; id++)
        if (!isnan(account->settings[id].value) || account->settings[id].lease_ends)
            return false;
    return !account->began_at && !account->last_used_at && account->weighted_seconds == 0 &&
           account->real_priority == BEST_PRIORITY;
}

void accounts_let_go(struct accounts *accounts, struct account *account)
{
    if (--account->references || !account_is_blank(account))
        return;
    strmap_remove(&accounts->by_name, account->name);
    journal_remove(&accounts->all, &account->stamp);
    account_free(account);
}

static void mark_unsaved(struct accounts *accounts, const struct account *account)
{
    strmap_put(&accounts->unsaved, account->name, accounts);
}

void account_accrue(struct accounts *accounts, struct account *account)
{
    double ms = (double)(accounts->now - account->accrued_at);
    if (ms <= 0)
        return;
    account->accrued_at = accounts->now;
    double kept = accounts->halflife_ms ? exp2(-ms / (double)accounts->halflife_ms) : 0;
    double weight = accounts->halflife_ms ? account->weight : 0;
    account->real_priority = fmax(weight + kept * (account->real_priority - weight), BEST_PRIORITY);
    if (!account->slots)
        return;
    account->slot_seconds += (double)account->slots * ms / 1000;
    account->weighted_seconds += account->weight * ms / 1000;
    account_use(accounts, account, 0, 0);
}

void account_use(struct accounts *accounts, struct account *account, int64_t slots, double weight)
{
    account_accrue(accounts, account);
    account->slots += slots;
    account->weight += weight;
    account->last_used_at = accounts_wall_time(accounts);
    if (!account->began_at)
        account->began_at = account->last_used_at;
    mark_unsaved(accounts, account);
}

double account_setting(const struct account *account, enum setting_id id, double fallback)
{
    return isnan(account->settings[id].value) ? fallback : account->settings[id].value;
}

static void note_lease(struct accounts *accounts, int64_t ends)
{
    if (ends && (!accounts->first_lease_end || ends < accounts->first_lease_end))
        accounts->first_lease_end = ends;
}

static void end_lease(struct setting *setting)
{
    *setting = (struct setting){.value = setting->before_lease};
}

bool accounts_end_leases(struct accounts *accounts)
{
    int64_t now = accounts_wall_time(accounts);
    if (!accounts->first_lease_end || accounts->first_lease_end > now)
        return false;
    accounts->first_lease_end = 0;
    struct account *account = NULL;
    for (size_t at = 0; (account = journal_next(&accounts->all, &at));) {
        for (struct setting *it = account->settings; it < account->settings + SETTING_COUNT; it++) {
            if (it->lease_ends && it->lease_ends <= now) {
                end_lease(it);
                mark_unsaved(accounts, account);
            }
            note_lease(accounts, it->lease_ends);
        }
    }
    return true;
}

static bool read_value(const struct msg_account_edit *edit, double least, double *value, struct error *err)
{
    char *end = NULL;
    double number = strtod(edit->value, &end);
    if (end == edit->value || *end || !(number >= least && number <= LARGEST_VALUE))
        return error_set(err, ERROR_INVALID, "the value must be a number that is %g or more, not '%.100s'",
                         least, edit->value);
    *value = number;
    return true;
}

static bool read_time(const struct msg_account_edit *edit, int64_t *time, struct error *err)
{
    double seconds = 0;
    if (!read_value(edit, 0, &seconds, err))
        return false;
    *time = (int64_t)fmin(seconds, 1e11);
    return true;
}

/* A value set for good takes the place of any lease. */
static bool set(struct accounts *accounts, struct account *account, enum setting_id id,
                const struct msg_account_edit *edit, struct error *err)
{
    static const double least[SETTING_COUNT] = {[SETTING_FACTOR] = 1, [SETTING_CEILING] = -1};
    struct setting *setting = &account->settings[id];
    double value = 0;
    if (!read_value(edit, least[id], &value, err))
        return false;
    if (edit->seconds && setting->lease_ends)
        return error_set(err, ERROR_INVALID, "the %s of %s has a lease already; cancel that first",
                         setting_names[id].noun, account->name);
    bool clears = id == SETTING_CEILING ? value < 0 : value == 0;
    int64_t ends = edit->seconds ? accounts_wall_time(accounts) + (int64_t)MIN(edit->seconds, INT32_MAX) : 0;
    *setting = (struct setting){clears ? NAN : value, setting->value, ends};
    note_lease(accounts, ends);
    return true;
}

static bool cancel_lease(struct account *account, enum setting_id id, struct error *err)
{
    if (!account->settings[id].lease_ends)
        return error_set(err, ERROR_NOT_FOUND, "the %s of %s has no lease", setting_names[id].noun,
                         account->name);
    end_lease(&account->settings[id]);
    return true;
}

static void reset_usage(struct accounts *accounts, struct account *account)
{
    account_accrue(accounts, account);
    account->slot_seconds = account->weighted_seconds = 0;
    account->began_at = accounts_wall_time(accounts);
    mark_unsaved(accounts, account);
}

static bool edit_account(struct accounts *accounts, struct account *account,
                         const struct msg_account_edit *edit, struct error *err)
{
    switch (edit->action) {
    case ACCOUNT_SET_FACTOR:
    case ACCOUNT_SET_FLOOR:
    case ACCOUNT_SET_CEILING:
        return set(accounts, account, (enum setting_id)(edit->action - ACCOUNT_SET_FACTOR), edit, err);
    case ACCOUNT_END_FACTOR_LEASE:
    case ACCOUNT_END_FLOOR_LEASE:
    case ACCOUNT_END_CEILING_LEASE:
        return cancel_lease(account, (enum setting_id)(edit->action - ACCOUNT_END_FACTOR_LEASE), err);
    case ACCOUNT_SET_PRIORITY:
        return read_value(edit, BEST_PRIORITY, &account->real_priority, err);
    case ACCOUNT_SET_USAGE:
        return read_value(edit, 0, &account->weighted_seconds, err);
    case ACCOUNT_SET_BEGIN:
        return read_time(edit, &account->began_at, err);
    case ACCOUNT_SET_LAST:
        return read_time(edit, &account->last_used_at, err);
    case ACCOUNT_RESET_USAGE:
        reset_usage(accounts, account);
        return true;
    case ACCOUNT_DELETE:
        forget_everything(account);
        return true;
    default:
        return error_set(err, ERROR_UNSUPPORTED, "this manager does not know that change to an account");
    }
}

bool accounts_edit(struct accounts *accounts, const struct msg_account_edit *edit, struct error *err)
{
    struct account *account = NULL;
    if (edit->action == ACCOUNT_RESET_ALL) {
        for (size_t at = 0; (account = journal_next(&accounts->all, &at));)
            if (!account_is_blank(account))
                reset_usage(accounts, account);
        return true;
    }
    if (strlen(edit->name) > LONGEST_NAME)
        return error_set(err, ERROR_LIMIT, "a submitter's name has at most %d bytes", LONGEST_NAME);
    bool needs_record = edit->action == ACCOUNT_RESET_USAGE || edit->action == ACCOUNT_DELETE;
    if (!strmap_get(&accounts->by_name, edit->name) && (needs_record || !strchr(edit->name, '@')))
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no submitter '%s'; give the full name, as in user@domain, that "
                         "'condor_userprio -allusers -flat' shows",
                         edit->name);
    account = accounts_hold(accounts, edit->name);
    account_accrue(accounts, account);
    bool ok = edit_account(accounts, account, edit, err);
    if (ok)
        mark_unsaved(accounts, account);
    accounts_let_go(accounts, account);
    return ok;
}

static void describe_value(struct classad *ad, const char *name, double value)
{
    if (!isnan(value))
        classad_set_real(ad, attr_of(name), value);
}

void account_describe(struct accounts *accounts, struct account *account, struct classad *ad)
{
    account_accrue(accounts, account);
    classad_set_int(ad, ATTR("LastUpdate"), accounts_wall_time(accounts));
    classad_set_real(ad, ATTR("RealPriority"), account->real_priority);
    classad_set_real(ad, ATTR("AccumulatedUsage"), account->slot_seconds);
    classad_set_real(ad, ATTR("WeightedAccumulatedUsage"), account->weighted_seconds);
    classad_set_int(ad, ATTR("BeginUsageTime"), account->began_at);
    classad_set_int(ad, ATTR("LastUsageTime"), account->last_used_at);
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &account->settings[id];
        describe_value(ad, setting_names[id].value, setting->value);
        if (setting->lease_ends) {
            describe_value(ad, setting_names[id].before_lease, setting->before_lease);
            classad_set_int(ad, attr_of(setting_names[id].lease_ends), setting->lease_ends);
        }
    }
}

void accounts_restore(struct accounts *accounts, const char *name, const struct classad *ad)
{
    struct account *account = accounts_hold(accounts, name);
    double age = (double)accounts_wall_time(accounts) - classad_get_real(ad, ATTR("LastUpdate"), 0);
    account->accrued_at = accounts->now - (int64_t)(1000 * fmin(fmax(age, 0), 1e11));
    account->real_priority = classad_get_real(ad, ATTR("RealPriority"), BEST_PRIORITY);
    account->slot_seconds = classad_get_real(ad, ATTR("AccumulatedUsage"), 0);
    account->weighted_seconds = classad_get_real(ad, ATTR("WeightedAccumulatedUsage"), 0);
    account->began_at = classad_get_int(ad, ATTR("BeginUsageTime"), 0);
    account->last_used_at = classad_get_int(ad, ATTR("LastUsageTime"), 0);
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        account->settings[id] =
            (struct setting){classad_get_real(ad, attr_of(setting_names[id].value), NAN),
                             classad_get_real(ad, attr_of(setting_names[id].before_lease), NAN),
                             classad_get_int(ad, attr_of(setting_names[id].lease_ends), 0)};
        note_lease(accounts, account->settings[id].lease_ends);
    }
    accounts_let_go(accounts, account);
}

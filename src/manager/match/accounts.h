/* accounts.h: what each submitter and group has used, and what an administrator has set for it.
 *
 * Usage is brought up to date only when an account is read or its rate changes, so idle accounts cost
 * nothing.
 */
#pragma once

#include "base/map.h"
#include "manager/journal.h"
#include "protocol/message.h"

enum setting_id {
    SETTING_FACTOR,
    SETTING_FLOOR,
    SETTING_CEILING,
    SETTING_COUNT,
};

struct setting {
    double value; /* NAN if it is not set */
    double before_lease;
    int64_t lease_ends; /* on the wall clock; 0 without a lease */
};

struct account {
    char *name;
    size_t references;
    uint64_t stamp;

    int64_t slots; /* in use now */
    double weight;
    int64_t accrued_at;

    double real_priority;
    double slot_seconds, weighted_seconds;
    int64_t began_at, last_used_at; /* on the wall clock; 0 is never */
    struct setting settings[SETTING_COUNT];
};

/* A zeroed one is empty. */
struct accounts {
    struct strmap by_name;
    struct journal all;
    struct strmap unsaved; /* names, as a set */
    int64_t halflife_ms;
    int64_t now, wall_offset_ms;
    int64_t first_lease_end; /* no later than that of any lease; 0 if there is none */
};

void accounts_release(struct accounts *accounts);

/* An account lasts for as long as it is held or has anything to remember. */
struct account *accounts_hold(struct accounts *accounts, const char *name);
void accounts_let_go(struct accounts *accounts, struct account *account);
bool account_is_blank(const struct account *account);

void account_accrue(struct accounts *accounts, struct account *account);
/* Adds to what is in use from now on. */
void account_use(struct accounts *accounts, struct account *account, int64_t slots, double weight);
/* "fallback" if it is not set. */
double account_setting(const struct account *account, enum setting_id id, double fallback);

bool accounts_edit(struct accounts *accounts, const struct msg_account_edit *edit, struct error *err);
/* Returns whether any lease has ended. */
bool accounts_end_leases(struct accounts *accounts);

/* All that outlives the manager, as attributes of the account's ad; and the way back. */
void account_describe(struct accounts *accounts, struct account *account, struct classad *ad);
void accounts_restore(struct accounts *accounts, const char *name, const struct classad *ad);

/* accounting.h: the matchmaker's accounts, as administrators and the disk see them. */
#pragma once

#include "manager/match/matchmaker.h"

bool accounting_edit(struct matchmaker *matchmaker, const struct msg_account_edit *edit, struct error *err);

/* A visit of the accounting ads that survives any change. */
struct accounting_tour;

struct accounting_tour *accounting_tour_new(struct matchmaker *matchmaker);
void accounting_tour_free(struct accounting_tour *tour);
/* The caller owns the ad. NULL at the end. */
struct classad *accounting_tour_next(struct accounting_tour *tour);

struct accounting_saver {
    /* The ad is NULL if the account is gone. Without this function accounts are left for a later call. */
    void (*account)(const char *name, const struct classad *ad, void *context);
    /* Whether the next manager must wait for it: see matchmaker_expect_machine. */
    void (*machine)(const char *name, bool is_expected, void *context);
};

/* Reports what has changed since the last call, usage up to now included. */
void accounting_save(struct matchmaker *matchmaker, const struct accounting_saver *saver, void *context);
bool accounting_has_unsaved_usage(const struct matchmaker *matchmaker);
bool accounting_has_unsaved_machines(const struct matchmaker *matchmaker);
/* Before any demand or claim. */
void accounting_restore(struct matchmaker *matchmaker, const char *name, const struct classad *ad);

/* For each round. Lets priorities follow usage, and leases end. Returns when there is more to do. */
int64_t accounting_tick(struct matchmaker *matchmaker);

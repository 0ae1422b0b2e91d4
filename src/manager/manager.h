/* manager.h: the daemon. It keeps the pool's ads, answers queries of them, and runs the matchmaker. */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "manager/board.h"
#include "manager/match/matchmaker.h"
#include "manager/quarantine.h"
#include "manager/registry.h"
#include "service/alarm.h"
#include "service/service.h"

struct manager {
    struct service *service;
    struct registry *registry;
    struct board *board;
    struct advertiser *self;
    struct matchmaker *matchmaker;
    struct alarm *round;
    struct bookkeeper *bookkeeper;
    struct quarantine *quarantine;
    struct alarm *quarantine_check;
    int64_t interrupted_at;   /* when a round last had to stop unfinished; 0 if it finished */
    size_t significant_count; /* of the names that access points have been told */
    struct relay *relay;
    LIST_HEAD(, caller) callers;
    struct strmap members[ROLE_COUNT]; /* the callers that have joined, by name */
};

/* Before the matchmaker is told or asked anything that involves usage. */
void manager_note_time(struct manager *manager);

extern const struct service_hooks manager_hooks;

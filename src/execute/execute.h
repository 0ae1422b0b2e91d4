/* execute.h: the execute daemon, which divides a machine into slots and runs jobs in them.
 *
 * It only decides: keepers start and watch the jobs, and agents move their files. A job outlives this daemon,
 * and the next one takes it over from its record.
 */
#pragma once

#include "classad/eval.h"
#include "execute/machine/health.h"
#include "execute/machine/inventory.h"
#include "execute/machine/load.h"
#include "execute/slots/drain_cost.h"
#include "net/splice.h"
#include "service/service.h"

struct execute {
    struct service *service;
    struct evaluator *evaluator;
    struct inventory inventory;
    struct classad *ad;       /* what is true of the whole machine; the ancestor of every slot's */
    uint64_t ads_version;     /* rises when slots' ads change in anything but their claims and jobs */
    VEC(struct slot *) slots; /* static and partitionable, in order of id */
    struct intmap claims;     /* by id */
    int64_t last_serial;
    char *boot_id;

    struct health health;
    struct drain_cost drain_cost;
    struct job_load load;
    int64_t load_averaged_at;

    struct job_site *site;
    struct statistics *statistics;
    struct disk_guard *disk_guard;
    struct cron *cron;
    struct monitor *monitor;
    struct advert *advert;
    struct links *links;
    struct keepers *keepers;
    struct agents *agents;
    struct plugins *plugins;
    struct runtimes *runtimes;
    struct splices splices;

    struct alarm *tick;
    struct alarm *review;  /* of policy, drains and stopping */
    bool has_cgroup_fault; /* the last job to start got no cgroup, although there is a place for them */
    bool is_stopping;
    int64_t stop_by; /* once its jobs have ended: how long it waits for their results to be taken */
};

extern const struct service_hooks execute_hooks;

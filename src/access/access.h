/* access.h: the access point, which owns jobs from submission to history.
 *
 * The queue lives in memory and is changed only on the event loop. The journal makes each change durable on
 * another thread; whatever others may act upon (a reply, a launch, an event in a log) waits for that.
 */
#pragma once

#include "base/map.h"
#include "classad/eval.h"
#include "net/splice.h"
#include "service/service.h"
#include "store/store.h"

struct access {
    struct service *service;
    struct evaluator *evaluator;
    struct expr *memory_usage;    /* every job's MemoryUsage */
    struct classad *first_counts; /* see tally.c */
    const char *account;          /* that the daemon runs as */
    char ticket_secret[STORE_SECRET_BYTES];
    uint64_t last_agent_id;

    int64_t arriving; /* the sum of its owners' */

    struct site_rules *site_rules;
    struct queue *queue;
    struct journal *journal;
    struct outbox *outbox;
    struct classes *classes;
    struct demand *demand;
    struct machines *machines;
    struct watch *watch;
    struct black_holes *black_holes;
    struct failed_starts *failed_starts;
    struct local_jobs *local_jobs;
    struct notifications *notifications;
    struct materializers *materializers;
    struct nonces *nonces;
    struct clients *clients;
    struct spool *spool;
    struct turns *uploads, *downloads;
    struct history_reader *history;
    struct history_file *history_file;
    struct workflows *workflows;
    struct records_reader *records;
    struct intmap awaited_streams;
    struct splices splices;

    struct alarm *stop_check;
    int64_t stop_by; /* 0 until it is told to stop */
};

/* What runs later keeps an id, and looks its object up again. */
typedef void access_callback(struct access *access, uint64_t id, uint64_t detail);

extern const struct service_hooks access_hooks;

#include "access/placing/machines.h"

#include "access/placing/attempt.h"
#include "access/placing/claims.h"
#include "access/placing/demand.h"
#include "access/placing/local_jobs.h"
#include "access/requests/streams.h"
#include "access/users/spool.h"
#include "base/clock.h"
#include "base/log.h"
#include "classad/eval.h"
#include "config/local_universe.h"
#include "protocol/claim_traffic.h"
#include "service/alarm.h"

enum {
    /* Time for the kill itself, and for clocks that run at slightly different rates. */
    LEASE_MARGIN_MS = 2000,
    LEASE_MARGIN_DIVISOR = 1000,
    FIRST_SUMMONS_PAUSE_MS = 250,
    LONGEST_SUMMONS_PAUSE_MS = 30000,
    LONGEST_NAME = 300
};

struct machines {
    struct access *access;
    struct strmap by_name;
    struct intmap by_id;
    uint64_t last_id;
};

struct machines *machines_new(struct access *access)
{
    struct machines *machines = NEW(struct machines);
    machines->access = access;
    return machines;
}

static void machine_free(struct machine *machine)
{
    claims_drop_all(machine);
    while (!LIST_EMPTY(&machine->attempts))
        attempt_free(LIST_FIRST(&machine->attempts));
    if (machine->conn)
        conn_close(machine->conn);
    alarm_free(machine->lease_check);
    free(machine->name);
    free(machine);
}

void machines_free(struct machines *machines)
{
    struct machine *machine = NULL;
    for (size_t at = 0; (machine = intmap_next(&machines->by_id, &at));)
        machine_free(machine);
    strmap_release(&machines->by_name);
    intmap_release(&machines->by_id);
    free(machines);
}

static int64_t lease_left(const struct attempt *attempt, int64_t now)
{
    return attempt->machine->last_heard + attempt->lease_ms + attempt->lease_ms / LEASE_MARGIN_DIVISOR +
           LEASE_MARGIN_MS - now;
}

/* A summons may go to a daemon that is dying, so it is repeated, ever less often. */
static void summon_if_absent(const struct machine *machine)
{
    if (machine->is_local) {
        local_jobs_review(machine->access->local_jobs);
    } else if (!machine->conn && !LIST_EMPTY(&machine->attempts)) {
        int64_t absent_ms = clock_steady_ms() - machine->last_heard;
        demand_summon(machine->access->demand, machine->name);
        alarm_within(machine->lease_check,
                     MAX(MIN(absent_ms / 4, LONGEST_SUMMONS_PAUSE_MS), FIRST_SUMMONS_PAUSE_MS));
    }
}

static void check_leases(void *context)
{
    struct machine *machine = context;
    int64_t now = clock_steady_ms();
    for (struct attempt *attempt = LIST_FIRST(&machine->attempts), *next = NULL; attempt; attempt = next) {
        next = LIST_NEXT(attempt, link);
        if (lease_left(attempt, now) > 0)
            alarm_within(machine->lease_check, lease_left(attempt, now));
        else
            attempt_write_off(machine->access, attempt,
                              "the machine was silent until the job's lease ran out");
    }
    if (!machine->is_local)
        summon_if_absent(machine);
    if (machine->conn || !LIST_EMPTY(&machine->attempts))
        return;
    struct machines *machines = machine->access->machines;
    strmap_remove(&machines->by_name, machine->name);
    intmap_remove(&machines->by_id, machine->id);
    machine_free(machine);
}

struct machine *machines_get(struct machines *machines, const char *name)
{
    struct machine *machine = strmap_get(&machines->by_name, name);
    if (machine)
        return machine;
    machine = NEW(struct machine);
    *machine = (struct machine){.access = machines->access,
                                .name = xstrdup(name),
                                .is_local = text_equal(name, LOCAL_MACHINE_NAME),
                                .last_heard = clock_steady_ms(),
                                .id = ++machines->last_id};
    TAILQ_INIT(&machine->held_back);
    machine->lease_check = alarm_new(machines->access->service->loop, check_leases, machine);
    strmap_put(&machines->by_name, name, machine);
    intmap_put(&machines->by_id, machine->id, machine);
    return machine;
}

struct machine *machines_find(const struct machines *machines, uint64_t id)
{
    return intmap_get(&machines->by_id, id);
}

struct machine *machines_local(const struct machines *machines)
{
    return strmap_get(&machines->by_name, LOCAL_MACHINE_NAME);
}

void machine_add_attempt(struct machine *machine, struct attempt *attempt)
{
    attempt->machine = machine;
    LIST_INSERT_HEAD(&machine->attempts, attempt, link);
    alarm_within(machine->lease_check, lease_left(attempt, clock_steady_ms()));
}

static void write_off_unlisted(struct machine *machine)
{
    for (struct attempt *attempt = LIST_FIRST(&machine->attempts), *next = NULL; attempt; attempt = next) {
        next = LIST_NEXT(attempt, link);
        if (!attempt->claim)
            attempt_write_off(machine->access, attempt, "the machine no longer has the job");
    }
}

static bool take_slot(struct machine *machine, struct classad *slot, bool is_difference, struct error *err)
{
    return slot_restore(slot, is_difference, &machine->base_slot, err) &&
           peer_check_ad(conn_peer(machine->conn), classad_get_string(slot, ATTR("Name"), ""), slot, err);
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct machine *machine = context;
    machine->last_heard = clock_steady_ms();
    switch (message->type) {
    case MSG_JOB_REPORT:
        claims_report(machine, &message->job_report);
        return true;
    case MSG_CLAIM_OFFER:
        return take_slot(machine, message->claim_offer.slot, message->claim_offer.is_difference, err) &&
               claims_offer(machine, &message->claim_offer, err);
    case MSG_CLAIM_UPDATE:
        if (!take_slot(machine, message->claim_update.slot, message->claim_update.is_difference, err))
            return false;
        claims_update(machine, &message->claim_update);
        return true;
    case MSG_STREAM_REFUSED:
        streams_hear_refusal(machine, &message->stream_refused);
        return true;
    case MSG_LEASE_RENEWAL:
        conn_send(conn, message);
        return true;
    case MSG_CLAIMS_LISTED:
        write_off_unlisted(machine);
        if (machine->is_local)
            local_jobs_review(machine->access->local_jobs);
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct machine *machine = context;
    if (!LIST_EMPTY(&machine->attempts))
        log_warning("lost %s, whose jobs may run on until their leases end: %s", machine->name, why->text);
    machine->conn = NULL;
    claims_drop_all(machine);
    summon_if_absent(machine);
    alarm_soon(machine->lease_check);
}

bool machines_greet(struct machines *machines, struct conn *conn, const struct msg_machine_hello *hello,
                    struct error *err)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    if (!*hello->name || strlen(hello->name) > LONGEST_NAME)
        return error_set(err, ERROR_INVALID, "a machine's name must have from 1 to %d characters",
                         LONGEST_NAME);
    if (*hello->name == SPOOL_CLIENT_MARK)
        return error_set(err, ERROR_INVALID, "a machine's name must not begin with '%c'", SPOOL_CLIENT_MARK);
    if (!peer_check_daemon(conn_peer(conn), ROLE_EXECUTE, hello->name, err))
        return false;
    if (text_equal(hello->name, LOCAL_MACHINE_NAME) &&
        !(conn_peer(conn)->is_local && conn_peer(conn)->is_pools_own))
        return error_set(err, ERROR_DENIED, "'%s' is the name of this access point's own daemon",
                         hello->name);
    struct machine *machine = machines_get(machines, hello->name);
    if (machine->conn && !peer_may_replace(conn_peer(conn), conn_peer(machine->conn)))
        return error_set(err, ERROR_DENIED, "the machine '%s' is connected already, under another identity",
                         hello->name);
    if (machine->conn)
        conn_close(machine->conn);
    claims_drop_all(machine);
    machine->conn = conn;
    machine->last_heard = clock_steady_ms();
    conn_set_handler(conn, &handler, machine);
    conn_send(conn, MSG(lease_renewal, .sent_at = hello->sent_at));
    return true;
}

void machines_summon_absent(struct machines *machines)
{
    const struct machine *machine = NULL;
    for (size_t at = 0; (machine = intmap_next(&machines->by_id, &at));)
        summon_if_absent(machine);
}

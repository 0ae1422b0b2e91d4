/* A machine's connection to an access point. */
#include "base/clock.h"
#include "simulator.h"

void link_send(const struct link *link, const struct message *message)
{
    if (link->conn)
        conn_send(link->conn, message);
}

static void report_usage(void *context)
{
    struct link *link = context;
    link->usage_sent_at = clock_steady_ms();
    struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&link->claims, &at));)
        if (claim->owes_report)
            claim_report(claim);
}

void link_report_usage_soon(struct link *link)
{
    alarm_within(link->usage, MAX(link->usage_sent_at + USAGE_PAUSE_MS - clock_steady_ms(), 0));
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    struct link *link = context;
    struct claim *claim = NULL;
    switch (message->type) {
    case MSG_RUN_JOB:
        cluster_note_carried(&message->run_job, &link->cluster);
        if ((claim = intmap_get(&link->claims, message->run_job.claim)))
            claim_take_job(claim, &message->run_job);
        else
            conn_send(conn, MSG(job_report, .claim = message->run_job.claim, .job = message->run_job.job,
                                .attempt = message->run_job.attempt, .outcome = OUTCOME_REFUSED));
        return true;
    case MSG_STOP_JOB:
        if ((claim = intmap_get(&link->claims, message->stop_job.claim)))
            claim_end_job(claim, OUTCOME_EVICTED);
        return true;
    case MSG_CLAIM_RELEASE:
        if ((claim = intmap_get(&link->claims, message->claim_release.claim)))
            claim_release(claim);
        return true;
    case MSG_LEASE_RENEWAL:
        link->is_confirmed = true;
        link->pause_ms = 0;
        return true;
    case MSG_JOB_UPDATE:
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    struct link *link = context;
    link->conn = NULL;
    VEC_FOREACH (claim, &link->machine->claims) {
        if (!*claim || (*claim)->link != link || (*claim)->report.attempt)
            continue;
        if (!link->is_confirmed)
            uplink_send(link->machine->uplink,
                        MSG(grant_undelivered, .grant = (*claim)->grant, .reason = why->text));
        claim_release(*claim);
    }
    link->is_confirmed = false;
    link->pause_ms = redial_pause_ms(link->pause_ms);
    alarm_within(link->alarm, link->pause_ms);
}

static void dial(struct link *link)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    const struct service *service = &link->machine->service;
    classad_unref(TAKE(link->base_slot));
    link->conn = net_dial(service->net, link->address, ROLE_ACCESS, &handler, link);
    conn_send(link->conn, MSG(machine_hello, .name = service->name, .sent_at = clock_steady_ms()));
    struct claim *claim = NULL;
    for (size_t at = 0; (claim = intmap_next(&link->claims, &at));)
        claim_offer(claim);
    conn_send(link->conn, MSG(claims_listed));
    alarm_within(link->alarm, LEASE_RENEWAL_MS);
}

static void attend(void *context)
{
    struct link *link = context;
    if (link->conn) {
        conn_send(link->conn, MSG(lease_renewal, .sent_at = clock_steady_ms()));
        alarm_within(link->alarm, LEASE_RENEWAL_MS);
    } else if (MAP_COUNT(&link->claims)) {
        dial(link);
    }
}

struct link *link_to(struct machine *machine, const char *name, const char *address)
{
    struct link *link = NULL;
    VEC_FOREACH (each, &machine->links)
        if (text_equal((*each)->name, name))
            link = *each;
    if (!link) {
        link = NEW(struct link);
        *link = (struct link){.machine = machine, .name = xstrdup(name)};
        link->alarm = alarm_new(machine->service.loop, attend, link);
        link->usage = alarm_new(machine->service.loop, report_usage, link);
        VEC_PUSH(&machine->links, link);
    }
    free(link->address);
    link->address = xstrdup(address);
    if (!link->conn)
        dial(link);
    return link;
}

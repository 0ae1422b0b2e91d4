#include "execute/links.h"

#include "base/clock.h"
#include "base/log.h"
#include "execute/advert.h"
#include "execute/claims.h"
#include "execute/jobs/run.h"
#include "execute/jobs/streams.h"
#include "execute/local.h"
#include "protocol/claim_traffic.h"
#include "service/alarm.h"

enum {
    SILENCE_MS = 60000, /* after which an access point that keeps its connection open loses it */
    UNUSED_MS = 120000
};

struct links {
    struct execute *execute;
    struct strmap by_name;
};

struct links *links_new(struct execute *execute)
{
    struct links *links = NEW(struct links);
    links->execute = execute;
    return links;
}

static void link_free(struct link *link)
{
    if (link->conn)
        conn_close(link->conn);
    alarm_free(link->alarm);
    alarm_free(link->usage);
    classad_unref(link->base_slot);
    classad_unref(link->cluster);
    free(link->name);
    free(link->address);
    free(link);
}

void links_free(struct links *links)
{
    struct link *link = NULL;
    for (size_t at = 0; (link = strmap_next(&links->by_name, &at, NULL));)
        link_free(link);
    strmap_release(&links->by_name);
    free(links);
}

void link_send(struct link *link, const struct message *message)
{
    if (link->conn)
        conn_send(link->conn, message);
}

static void report_usage(void *context)
{
    struct link *link = context;
    link->usage_sent_at = clock_steady_ms();
    struct claim *claim = NULL;
    LIST_FOREACH (claim, &link->claims, in_link)
        if (claim->run && claim->run->owes_report)
            claim_report(claim);
}

void link_report_usage_soon(struct link *link)
{
    alarm_within(link->usage, MAX(link->usage_sent_at + USAGE_PAUSE_MS - clock_steady_ms(), 0));
}

static void renew_leases(struct link *link, int64_t sent_at)
{
    link->is_confirmed = true;
    link->pause_ms = 0;
    link->confirmed_at = MAX(link->confirmed_at, MIN(sent_at, clock_steady_ms()));
    struct claim *claim = NULL;
    LIST_FOREACH (claim, &link->claims, in_link)
        if (claim->run)
            run_renew_lease(claim->run, link->confirmed_at);
}

static struct claim *claim_on(const struct link *link, uint64_t id)
{
    struct claim *claim = intmap_get(&link->execute->claims, id);
    return claim && claim->link == link && !claim->is_released ? claim : NULL;
}

static bool on_message(struct conn *conn, const struct message *message, void *context, struct error *err)
{
    (void)conn;
    struct link *link = context;
    struct claim *claim = NULL;
    switch (message->type) {
    case MSG_RUN_JOB:
        claim = execute_is_local(link->execute) ? local_claim(link, message->run_job.claim)
                                                : claim_on(link, message->run_job.claim);
        claim_take_job(claim, link, &message->run_job);
        return true;
    case MSG_STOP_JOB:
        if ((claim = claim_on(link, message->stop_job.claim)))
            claim_stop_job(claim, &message->stop_job);
        return true;
    case MSG_JOB_UPDATE:
        if ((claim = claim_on(link, message->job_update.claim)))
            claim_update_job(claim, &message->job_update);
        return true;
    case MSG_CLAIM_RELEASE:
        if ((claim = claim_on(link, message->claim_release.claim)))
            claim_release(claim);
        return true;
    case MSG_STREAM_WANTED:
        streams_open(claim_on(link, message->stream_wanted.claim), link, &message->stream_wanted);
        return true;
    case MSG_LEASE_RENEWAL:
        renew_leases(link, message->lease_renewal.sent_at);
        return true;
    default:
        return message_unexpected(message, err);
    }
}

static void lose(struct link *link, const char *why)
{
    if (!LIST_EMPTY(&link->claims) && !link->pause_ms)
        log_warning("%s the access point %s at %s: %s", link->is_confirmed ? "lost" : "cannot reach",
                    link->name, link->address, why);
    link->conn = NULL;
    for (struct claim *claim = LIST_FIRST(&link->claims), *next = NULL; claim; claim = next) {
        next = LIST_NEXT(claim, in_link);
        if (claim->run)
            continue;
        if (!link->is_confirmed)
            advert_send(link->execute->advert, MSG(grant_undelivered, .grant = claim->grant, .reason = why));
        claim_release(claim);
    }
    link->is_confirmed = false;
    link->pause_ms = redial_pause_ms(link->pause_ms);
    alarm_within(link->alarm, link->pause_ms);
}

static void on_close(struct conn *conn, const struct error *why, void *context)
{
    (void)conn;
    lose(context, why->text);
}

void link_connect(struct link *link)
{
    static const struct conn_handler handler = {.on_message = on_message, .on_close = on_close};
    if (link->conn)
        return;
    const struct service *service = link->execute->service;
    link->dialled_at = clock_steady_ms();
    classad_unref(TAKE(link->base_slot));
    classad_unref(TAKE(link->cluster));
    link->conn = net_dial(service->net, link->address, ROLE_ACCESS, &handler, link);
    conn_send(link->conn, MSG(machine_hello, .name = service->name, .sent_at = link->dialled_at));
    struct claim *claim = NULL;
    LIST_FOREACH (claim, &link->claims, in_link)
        if (claim->run && !claim->is_released)
            claim_offer(claim);
    conn_send(link->conn, MSG(claims_listed));
    alarm_within(link->alarm, LEASE_RENEWAL_MS);
}

static void attend(void *context)
{
    struct link *link = context;
    int64_t now = clock_steady_ms();
    if (!LIST_EMPTY(&link->claims))
        link->used_at = now;
    if (LIST_EMPTY(&link->claims) && !execute_is_local(link->execute) &&
        (!link->conn || now - link->used_at > UNUSED_MS)) {
        link_free(strmap_remove(&link->execute->links->by_name, link->name));
    } else if (!link->conn) {
        link_connect(link);
    } else if (now - MAX(link->confirmed_at, link->dialled_at) > SILENCE_MS) {
        conn_close(link->conn);
        lose(link, "it has stopped answering");
    } else {
        conn_send(link->conn, MSG(lease_renewal, .sent_at = now));
        alarm_within(link->alarm, LEASE_RENEWAL_MS);
    }
}

struct link *links_get(struct links *links, const char *name, const char *address)
{
    struct link *link = strmap_get(&links->by_name, name);
    if (!link) {
        link = NEW(struct link);
        *link = (struct link){.execute = links->execute, .name = xstrdup(name)};
        link->alarm = alarm_new(links->execute->service->loop, attend, link);
        link->usage = alarm_new(links->execute->service->loop, report_usage, link);
        alarm_within(link->alarm, 0);
        strmap_put(&links->by_name, name, link);
    }
    free(link->address);
    link->address = xstrdup(address);
    link->used_at = clock_steady_ms();
    return link;
}

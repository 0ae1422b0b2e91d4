#include "execute/advert.h"

#include "base/clock.h"
#include "base/log.h"
#include "classad/references.h"
#include "execute/claims.h"
#include "execute/links.h"
#include "execute/slots/retirement.h"
#include "execute/slots/slot_orders.h"
#include "execute/slots/slot_rollup.h"
#include "protocol/advert_traffic.h"
#include "service/alarm.h"
#include "service/uplink.h"

struct settlement {
    uint64_t grant;
    char *refusal; /* NULL if it was accepted */
};

struct advert {
    struct execute *execute;
    struct uplink *uplink;
    TAILQ_HEAD(, slot) changed; /* a dynamic slot that is new comes after its parent */
    VEC(struct settlement) settlements;
    struct alarm *flush, *rollup, *leisure;
    int64_t flushed_at, leisure_ms;
};

void advert_send(struct advert *advert, const struct message *message)
{
    uplink_send(advert->uplink, message);
}

static void send_slot(struct advert *advert, struct slot *slot)
{
    struct msg_advertise message = {.ad_type = "Machine", .name = slot->name, .replace = true};
    AUTO_AD struct classad *changes = NULL;
    slot->has_drifted = false;
    if (slot->parent) {
        message.parent = slot->parent->name;
        message.ad = slot->ad;
    } else if (!slot->advertised) {
        message.ad = slot->advertised = classad_flat_copy(slot->ad);
    } else {
        message.ad = changes = advert_catch_up(slot->advertised, slot->ad);
        message.replace = false;
    }
    if (message.ad)
        advert_send(advert, MSG_FROM(advertise, message));
}

static void drop_settlements(struct advert *advert)
{
    VEC_FOREACH (settlement, &advert->settlements)
        free(settlement->refusal);
    advert->settlements.count = 0;
}

static void flush(void *context)
{
    struct advert *advert = context;
    advert->flushed_at = clock_steady_ms();
    for (struct slot *slot = NULL; (slot = TAILQ_FIRST(&advert->changed));) {
        TAILQ_REMOVE(&advert->changed, slot, changed_link);
        slot->is_changed = false;
        if (uplink_is_joined(advert->uplink))
            send_slot(advert, slot);
    }
    VEC_FOREACH (settlement, &advert->settlements)
        advert_send(advert, MSG(grant_settled, .grant = settlement->grant, .accepted = !settlement->refusal,
                                .reason = settlement->refusal));
    drop_settlements(advert);
}

static struct advert *note_change(struct slot *slot)
{
    struct advert *advert = slot->execute->advert;
    if (!slot->is_changed)
        TAILQ_INSERT_TAIL(&advert->changed, slot, changed_link);
    slot->is_changed = true;
    return advert;
}

void advert_now(struct slot *slot)
{
    alarm_soon(note_change(slot)->flush);
}

void advert_soon(struct slot *slot)
{
    if (slot->is_changed)
        return;
    struct advert *advert = note_change(slot);
    alarm_within(advert->flush, advert->flushed_at + ADVERT_PAUSE_MS - clock_steady_ms());
}

static void send_drifted(void *context)
{
    const struct advert *advert = context;
    VEC_FOREACH (slot, &advert->execute->slots) {
        if ((*slot)->has_drifted)
            advert_soon(*slot);
        CHILDREN_FOREACH (child, *slot)
            if (child->has_drifted)
                advert_soon(child);
    }
}

/* Whether the slot's own policy for matching reads an attribute with this in its name. */
static bool policy_reads(const struct slot *slot, const char *word)
{
    AUTO_REFERENCES struct references found = {0};
    references_of_attr(&found, ATTR("Requirements"), slot->ad);
    references_of_attr(&found, ATTR("Rank"), slot->ad);
    VEC_FOREACH (attr, &found.my)
        if (strcasestr(attr_name(*attr), word))
            return true;
    return found.is_open;
}

/* Matching waits for what an idle slot says. But the load of a machine with jobs moves every second. */
static bool may_drift(const struct slot *slot)
{
    return slot->claim || (slot->child_count && !policy_reads(slot, "Load") && !policy_reads(slot, "Clock"));
}

void advert_at_leisure(struct slot *slot)
{
    struct advert *advert = slot->execute->advert;
    if (advert->leisure_ms <= ADVERT_PAUSE_MS || !may_drift(slot)) {
        advert_soon(slot);
    } else if (!slot->has_drifted) {
        slot->has_drifted = true;
        alarm_within(advert->leisure, advert->leisure_ms);
    }
}

static void roll_up(void *context)
{
    const struct advert *advert = context;
    VEC_FOREACH (slot, &advert->execute->slots) {
        if (!(*slot)->has_changed_children)
            continue;
        (*slot)->has_changed_children = false;
        slot_rollup_publish(*slot);
        advert_soon(*slot);
    }
}

void advert_children_changed(struct slot *parent)
{
    const struct advert *advert = parent->execute->advert;
    if (parent->has_changed_children)
        return;
    parent->has_changed_children = true;
    bool can_wait = advert->leisure_ms > ROLLUP_PAUSE_MS && !policy_reads(parent, "Child");
    alarm_within(advert->rollup, can_wait ? advert->leisure_ms : ROLLUP_PAUSE_MS);
}

void advert_withdraw(struct slot *slot)
{
    struct advert *advert = slot->execute->advert;
    if (slot->is_changed)
        TAILQ_REMOVE(&advert->changed, slot, changed_link);
    classad_unref(TAKE(slot->advertised));
    advert_send(advert, MSG(withdraw, .ad_type = "Machine", .name = slot->name));
}

static void on_join(void *context)
{
    struct advert *advert = context;
    drop_settlements(advert);
    VEC_FOREACH (slot, &advert->execute->slots) {
        classad_unref(TAKE((*slot)->advertised));
        send_slot(advert, *slot);
        CHILDREN_FOREACH (child, *slot)
            send_slot(advert, child);
    }
    advert_send(advert, MSG(slots_listed));
}

static void take_grant(struct advert *advert, const struct msg_grant *grant)
{
    struct error err;
    advert->leisure_ms = (int64_t)MIN(grant->leisure_ms, INT32_MAX);
    bool accepted = claims_accept_grant(advert->execute, grant, &err);
    if (!accepted)
        log_debug("refused a grant of %s to %s: %s", grant->slot, grant->submitter, err.text);
    VEC_PUSH(&advert->settlements, (struct settlement){grant->grant, accepted ? NULL : xstrdup(err.text)});
    alarm_soon(advert->flush);
}

static void take_recall(const struct execute *execute, const struct msg_recall *recall)
{
    const struct slot *slot = slots_find(execute, recall->slot);
    if (!slot || !slot->claim)
        return;
    slot->claim->is_recalled = true;
    if (recall->cause == RECALL_AFTER_JOB)
        retirement_cancel(slot->claim, RETIRE_FOR_RANK | RETIRE_FOR_PRIORITY);
    else if (text_equal(recall->job, classad_get_string(slot->ad, ATTR("JobId"), "")))
        retirement_begin(slot->claim,
                         recall->cause == RECALL_FOR_RANK ? RETIRE_FOR_RANK : RETIRE_FOR_PRIORITY);
}

/* The answer follows the ads, so that the administrator's next command sees the change. */
static void obey(struct advert *advert, const struct msg_slot_order *order)
{
    struct error err;
    struct msg_slots_ordered answer = slot_orders_obey(advert->execute, order, &err);
    flush(advert);
    if (order->ticket)
        advert_send(advert, MSG_FROM(slots_ordered, answer));
    else if (answer.refusal)
        log_info("refused an order of the manager's: %s", answer.refusal);
}

static bool on_message(const struct message *message, void *context, struct error *err)
{
    struct advert *advert = context;
    struct execute *execute = advert->execute;
    if (message->type == MSG_GRANT) {
        take_grant(advert, &message->grant);
    } else if (message->type == MSG_RECALL) {
        take_recall(execute, &message->recall);
    } else if (message->type == MSG_SLOT_ORDER) {
        obey(advert, &message->slot_order);
    } else if (message->type == MSG_QUARANTINE) {
        health_set(execute, HEALTH_QUARANTINE,
                   *message->quarantine.reason ? message->quarantine.reason : NULL);
    } else if (message->type == MSG_DIAL_ACCESS) {
        link_connect(
            links_get(execute->links, message->dial_access.access_name, message->dial_access.access_address));
    } else {
        return message_unexpected(message, err);
    }
    return true;
}

/* Only the manager would end a quarantine. One that still wants it says so when we rejoin. */
static void on_lost(void *context)
{
    const struct advert *advert = context;
    health_set(advert->execute, HEALTH_QUARANTINE, NULL);
}

struct advert *advert_new(struct execute *execute)
{
    static const struct uplink_handler handler = {
        .on_join = on_join, .on_message = on_message, .on_lost = on_lost};
    struct advert *advert = NEW(struct advert);
    advert->execute = execute;
    TAILQ_INIT(&advert->changed);
    advert->flush = alarm_new(execute->service->loop, flush, advert);
    advert->rollup = alarm_new(execute->service->loop, roll_up, advert);
    advert->leisure = alarm_new(execute->service->loop, send_drifted, advert);
    advert->uplink = uplink_new(execute->service, &handler, advert);
    return advert;
}

void advert_free(struct advert *advert)
{
    if (!advert)
        return;
    uplink_free(advert->uplink);
    alarm_free(advert->flush);
    alarm_free(advert->rollup);
    alarm_free(advert->leisure);
    drop_settlements(advert);
    VEC_RELEASE(&advert->settlements);
    free(advert);
}

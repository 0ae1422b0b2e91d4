#include "execute/claims.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "classad/print.h"
#include "execute/advert.h"
#include "execute/jobs/keepers.h"
#include "execute/jobs/run.h"
#include "execute/jobs/run_record.h"
#include "execute/machine/statistics.h"
#include "execute/slots/retirement.h"
#include "execute/slots/slot_items.h"
#include "execute/slots/slot_job.h"
#include "execute/slots/slot_state.h"
#include "protocol/claim_traffic.h"
#include "service/alarm.h"

static void publish_claim(const struct claim *claim)
{
    struct classad *ad = claim->slot->ad;
    const char *at = strrchr(claim->link->name, '@');
    classad_set_string(ad, ATTR("Submitter"), claim->submitter);
    classad_set_string(ad, ATTR("RemoteUser"), claim->submitter);
    classad_set_string(ad, ATTR("RemoteOwner"), claim->submitter);
    classad_set_string(ad, ATTR("RemoteScheddName"), claim->link->name);
    classad_set_string(ad, ATTR("ClientMachine"), at ? at + 1 : claim->link->name);
    classad_set_int(ad, ATTR("ClaimClassId"), (int64_t)claim->class_id);
    classad_update(ad, claim->terms);
}

static void unpublish_claim(struct classad *ad, const struct classad *terms)
{
    attr_id term = 0;
    for (size_t at = 0; (term = classad_next_own(terms, &at));)
        classad_inherit(ad, term);
    const attr_id attrs[] = {ATTR("Submitter"),        ATTR("RemoteUser"),    ATTR("RemoteOwner"),
                             ATTR("RemoteScheddName"), ATTR("ClientMachine"), ATTR("ClaimClassId"),
                             ATTR("AccountingGroup"),  ATTR("CurrentRank"),   ATTR("AcceptedWhileDraining")};
    for (size_t i = 0; i < COUNT_OF(attrs); i++)
        classad_inherit(ad, attrs[i]);
}

struct claim *claim_new(struct slot *slot, uint64_t id, struct link *link, const char *submitter,
                        uint64_t class_id, struct classad *terms)
{
    struct claim *claim = NEW(struct claim);
    *claim = (struct claim){.id = id,
                            .slot = slot,
                            .link = link,
                            .submitter = xstrdup(submitter),
                            .class_id = class_id,
                            .terms = terms ? classad_ref(terms) : classad_new(NULL),
                            .made_at = clock_steady_ms()};
    LIST_INSERT_HEAD(&link->claims, claim, in_link);
    intmap_put(&slot->execute->claims, id, claim);
    slot->claim = claim;
    publish_claim(claim);
    slot_settle(slot);
    return claim;
}

static void claim_free(struct claim *claim)
{
    struct slot *slot = claim->slot;
    AUTO_AD struct classad *terms = claim->terms;
    intmap_remove(&slot->execute->claims, claim->id);
    LIST_REMOVE(claim, in_link);
    run_free(claim->run);
    classad_unref(claim->cluster);
    buffer_release(&claim->machine_ad);
    free(claim->submitter);
    free(claim);

    slot->claim = NULL;
    if (slot->parent) {
        slot_dissolve(slot);
    } else {
        unpublish_claim(slot->ad, terms);
        slot_settle(slot);
    }
}

void slot_visit_claims(struct slot *slot, void (*visit)(struct claim *claim))
{
    if (slot->claim) {
        visit(slot->claim);
        return;
    }
    CHILDREN_FOREACH (child, slot)
        visit(child->claim);
}

void claims_visit(struct execute *execute, void (*visit)(struct claim *claim))
{
    VEC_FOREACH (slot, &execute->slots)
        slot_visit_claims(*slot, visit);
}

void claims_leave_all(struct execute *execute)
{
    claims_visit(execute, claim_free);
    intmap_release(&execute->claims);
}

static void end(struct claim *claim)
{
    const struct execute *execute = claim->slot->execute;
    if (execute->is_stopping || slot_top(claim->slot)->drain)
        alarm_soon(execute->review);
    keeper_give_back(claim);
    claim_free(claim);
}

void claim_release(struct claim *claim)
{
    claim->is_released = true;
    if (run_is_active(claim->run))
        run_stop(claim->run, &(struct stop_request){.mode = STOP_FAST, .drops_output = true});
    else
        end(claim);
}

bool claims_accept_grant(struct execute *execute, const struct msg_grant *grant, struct error *err)
{
    struct slot *slot = slots_find(execute, grant->slot);
    if (!slot || slot->claim)
        return error_set(err, ERROR_UNAVAILABLE, "the slot is not free");
    if (!eval_match(execute->evaluator, grant->job, slot->ad))
        return error_set(err, ERROR_UNAVAILABLE, "the job and the slot no longer match");
    if (slot->kind == SLOT_PARTITIONABLE && !(slot = slot_carve(slot, grant->job, err)))
        return false;
    struct link *link = links_get(execute->links, grant->access_name, grant->access_address);
    link_connect(link);
    struct claim *claim =
        claim_new(slot, random_u64() ?: 1, link, grant->submitter, grant->class_id, grant->terms);
    claim->grant = grant->grant;
    claim->has_peers = grant->has_peers;
    claim->is_backfill = slot_top(slot)->drain;
    if (claim->is_backfill)
        classad_set_bool(slot->ad, ATTR("AcceptedWhileDraining"), true);
    slot_job_publish_rank(slot, grant->job);
    claim_offer(claim);
    return true;
}

static struct classad *slot_to_send(struct claim *claim)
{
    claim->offered_version = claim->slot->execute->ads_version;
    return slot_abridge(claim->slot->ad, &claim->link->base_slot);
}

void claim_offer(struct claim *claim)
{
    AUTO_AD struct classad *ad = slot_to_send(claim);
    link_send(claim->link,
              MSG(claim_offer, .claim = claim->id, .resumed = claim->run, .grant = claim->grant,
                  .has_peers = claim->has_peers, .class_id = claim->class_id, .submitter = claim->submitter,
                  .slot = ad, .is_difference = classad_parent(ad)));
    if (claim->run)
        claim_report(claim);
}

/* The job that has just ended stands in for the next, which saves most refusals. */
static bool will_take_another_job(const struct claim *claim)
{
    const struct slot *slot = claim->slot;
    int64_t worklife = classad_get_int(slot->ad, ATTR("CLAIM_WORKLIFE"), -1);
    return !claim->is_recalled && !items_are_offline(slot) && !claim->retiring &&
           (worklife < 0 || (clock_steady_ms() - claim->made_at) / 1000 < worklife) &&
           slot_accepts(slot, claim->run->ad);
}

void claim_report(struct claim *claim)
{
    claim->run->owes_report = false;
    if (claim->is_released || !claim->link->conn)
        return;
    struct msg_job_report report = run_report(claim->run);
    report.reusable = report.outcome != OUTCOME_NONE && will_take_another_job(claim);
    if (report.reusable && claim->offered_version != claim->slot->execute->ads_version) {
        AUTO_AD struct classad *ad = slot_to_send(claim);
        link_send(claim->link,
                  MSG(claim_update, .claim = claim->id, .slot = ad, .is_difference = classad_parent(ad)));
    }
    link_send(claim->link, MSG_FROM(job_report, report));
}

void claim_run_ended(struct claim *claim)
{
    const struct execute *execute = claim->slot->execute;
    const struct run *run = claim->run;
    statistics_add(execute->statistics, STATISTIC_BUSY_TIME,
                   (double)(clock_steady_ms() - run->began_at) / 1000);
    if (run->pid)
        statistics_add(execute->statistics, STATISTIC_DURATION, (double)run_running_ms(run) / 1000);
    slot_job_clear(claim->slot);
    if (claim->is_released) {
        end(claim);
        return;
    }
    slot_settle(claim->slot);
    claim_report(claim);
    if (execute->is_stopping)
        alarm_soon(execute->review);
}

static void refuse(struct link *link, const struct msg_run_job *order, const char *reason)
{
    link_send(link, MSG(job_report, .claim = order->claim, .job = order->job, .attempt = order->attempt,
                        .outcome = OUTCOME_REFUSED, .reason = reason));
}

/* The job's own Requirements were checked by the access point, before it recorded this machine in the job. */
void claim_take_job(struct claim *claim, struct link *link, const struct msg_run_job *order)
{
    cluster_note_carried(order, &link->cluster);
    if (!claim || run_is_active(claim->run) || !(order->same_cluster ? claim->cluster : link->cluster)) {
        refuse(link, order, "the claim cannot take a job");
        return;
    }
    run_free(TAKE(claim->run));
    if (!order->same_cluster) {
        classad_unref(claim->cluster);
        claim->cluster = classad_ref(link->cluster);
    }
    classad_set_parent(order->ad, claim->cluster);
    if (claim->retiring || !slot_accepts(claim->slot, order->ad))
        refuse(link, order, "the slot no longer accepts the job");
    else
        run_start(claim, order);
}

void claim_stop_job(struct claim *claim, const struct msg_stop_job *order)
{
    struct run *run = claim->run;
    if (run_is_attempt(run, order->job, order->attempt))
        run_stop(run, &(struct stop_request){.mode = order->mode == STOP_FAST ? STOP_FAST : STOP_GRACEFUL,
                                             .vacate_ms = 1000 * retirement_vacate_seconds(claim),
                                             .status = (enum job_status)order->status,
                                             .drops_output = true});
}

void claim_update_job(struct claim *claim, const struct msg_job_update *update)
{
    struct run *run = claim->run;
    if (!run_is_attempt(run, update->job, update->attempt))
        return;
    bool was_suspended = run_is_suspended_by_user(run);
    classad_update(run->ad, update->ad);
    slot_job_publish_usage(run);
    if (was_suspended == run_is_suspended_by_user(run))
        return;
    struct error err;
    if (!run_record_write(run, false, &err))
        log_warning("%s", err.text);
    run_suspend(run, !was_suspended);
}

struct bytes claim_machine_ad(struct claim *claim)
{
    uint64_t version = claim->slot->execute->ads_version;
    if (!claim->machine_ad.size || claim->printed_version != version) {
        buffer_truncate(&claim->machine_ad, 0);
        classad_print_long(claim->slot->ad, NULL, &claim->machine_ad);
        claim->printed_version = version;
    }
    return buffer_bytes(&claim->machine_ad);
}

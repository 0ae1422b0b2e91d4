/* Claims, and the jobs that they pretend to run. */
#include <stdio.h>

#include "base/clock.h"
#include "simulator.h"

enum {
    FIRST_REPORT_MS = 10,
    FIRST_SAMPLE_MS = 1000,
    REPORT_MS = 3000,
    RESIDENT_KB = 50000,
};

static struct tally *tally_of(const struct claim *claim)
{
    return &claim->link->machine->simulator->tally;
}

bool claim_is_running(const struct claim *claim)
{
    return claim->report.attempt && claim->report.outcome == OUTCOME_NONE;
}

static void publish(struct claim *claim, const char *activity)
{
    classad_set_string(claim->slot, ATTR("Activity"), activity);
    classad_set_int(claim->slot, ATTR("EnteredCurrentActivity"), clock_wall_seconds());
    claim->is_changed = true;
    machine_note_change(claim->link->machine, false);
    machine_note_children(claim->link->machine);
}

/* The job keeps one core busy. */
void claim_report(struct claim *claim)
{
    claim->owes_report = false;
    claim->report.running_ms = clock_steady_ms() - claim->started_at;
    claim->report.user_cpu_us = 1000 * claim->report.running_ms;
    link_send(claim->link, MSG_FROM(job_report, claim->report));
}

static struct classad *slot_to_send(struct claim *claim)
{
    claim->offered_version = claim->link->machine->version;
    return slot_abridge(claim->slot, &claim->link->base_slot);
}

void claim_end_job(struct claim *claim, enum attempt_outcome outcome)
{
    if (!claim_is_running(claim))
        return;
    struct tally *tally = tally_of(claim);
    tally->running--;
    tally->completed += outcome == OUTCOME_EXITED;
    tally->disturbed += outcome != OUTCOME_EXITED;
    alarm_cancel(claim->alarm);
    claim->report.outcome = outcome;
    claim->report.stages |= outcome == OUTCOME_EXITED ? STAGE_EXITED : 0;
    claim->report.reusable = !claim->is_recalled;
    if (claim->report.reusable && claim->offered_version != claim->link->machine->version) {
        AUTO_AD struct classad *ad = slot_to_send(claim);
        link_send(claim->link,
                  MSG(claim_update, .claim = claim->id, .slot = ad, .is_difference = classad_parent(ad)));
    }
    claim_report(claim);
    classad_delete(claim->slot, ATTR("JobId"));
    publish(claim, "Idle");
}

static void attend(void *context)
{
    struct claim *claim = context;
    int64_t now = clock_steady_ms();
    if (now >= claim->ends_at) {
        claim_end_job(claim, OUTCOME_EXITED);
        return;
    }
    int64_t age = now - claim->started_at;
    claim->owes_report = true;
    if (age < USAGE_PAUSE_MS)
        claim_report(claim);
    else
        link_report_usage_soon(claim->link);
    classad_set_real(claim->slot, ATTR("CpusUsage"), 1 - 1 / (double)(age + 1));
    machine_note_drift(claim);
    alarm_within(claim->alarm,
                 MIN(age < FIRST_SAMPLE_MS ? FIRST_SAMPLE_MS - age : REPORT_MS, claim->ends_at - now));
}

void claim_take_job(struct claim *claim, const struct msg_run_job *order)
{
    if (!order->same_cluster) {
        classad_unref(claim->cluster);
        claim->cluster = classad_ref(claim->link->cluster);
    }
    classad_set_parent(order->ad, claim->cluster);
    int64_t lasts_ms = classad_get_int(order->ad, ATTR("SimulatedMs"), INT64_MAX / 4);
    if (!claim->report.attempt)
        machine_note_refill(claim->link->machine);
    claim->report = (struct msg_job_report){.claim = claim->id,
                                            .job = order->job,
                                            .attempt = order->attempt,
                                            .stages = STAGE_EXECUTING,
                                            .scratch_dir = "/var/lib/kuntur/execute/dir_1",
                                            .resident_kb = RESIDENT_KB,
                                            .image_kb = RESIDENT_KB,
                                            .disk_kb = 1};
    claim->started_at = clock_steady_ms();
    claim->ends_at = claim->started_at + lasts_ms;
    tally_of(claim)->started++;
    tally_of(claim)->running++;

    char id[32];
    (void)snprintf(id, sizeof id, JOB_ID_FORMAT, JOB_ID_ARGS(order->job));
    classad_set_string(claim->slot, ATTR("JobId"), id);
    classad_set_int(claim->slot, ATTR("JobStart"), clock_wall_seconds());
    classad_copy_attr(claim->slot, ATTR("GlobalJobId"), order->ad, ATTR("GlobalJobId"));
    publish(claim, "Busy");
    alarm_within(claim->alarm, MIN(FIRST_REPORT_MS, lasts_ms));
}

void claim_offer(struct claim *claim)
{
    AUTO_AD struct classad *ad = slot_to_send(claim);
    link_send(claim->link,
              MSG(claim_offer, .claim = claim->id, .resumed = claim->report.attempt, .grant = claim->grant,
                  .has_peers = claim->has_peers, .class_id = claim->class_id,
                  .submitter = classad_get_string(ad, ATTR("Submitter"), ""), .slot = ad,
                  .is_difference = classad_parent(ad)));
    if (claim->report.attempt)
        link_send(claim->link, MSG_FROM(job_report, claim->report));
}

static void describe(const struct claim *claim, const struct msg_grant *grant)
{
    struct classad *ad = claim->slot;
    AUTO_FREE char *name = xasprintf("slot1_%zu@%s", claim->number, claim->link->machine->service.name);
    classad_set_string(ad, ATTR("Name"), name);
    classad_set_int(ad, ATTR("DSlotId"), (int64_t)claim->number);
    classad_set_string(ad, ATTR("Submitter"), grant->submitter);
    classad_set_string(ad, ATTR("RemoteUser"), grant->submitter);
    classad_set_string(ad, ATTR("RemoteOwner"), grant->submitter);
    classad_set_string(ad, ATTR("RemoteScheddName"), grant->access_name);
    classad_set_int(ad, ATTR("ClaimClassId"), (int64_t)grant->class_id);
    classad_set_int(ad, ATTR("EnteredCurrentState"), clock_wall_seconds());
    classad_update(ad, grant->terms);
}

bool claim_accept_grant(struct machine *machine, const struct msg_grant *grant)
{
    AUTO_AD struct classad *slot = classad_new(machine->ad);
    classad_update(slot, machine->simulator->busy_slot);
    if (!machine_carve(machine, grant->job, slot))
        return false;
    size_t index = 0;
    while (index < machine->claims.count && machine->claims.items[index])
        index++;
    if (index == machine->claims.count)
        VEC_PUSH(&machine->claims, NULL);
    struct claim *claim = machine->claims.items[index] = NEW(struct claim);
    *claim = (struct claim){.link = link_to(machine, grant->access_name, grant->access_address),
                            .id = ++machine->simulator->last_claim,
                            .grant = grant->grant,
                            .class_id = grant->class_id,
                            .number = index + 1,
                            .has_peers = grant->has_peers,
                            .slot = TAKE(slot),
                            .alarm = alarm_new(machine->service.loop, attend, claim)};
    intmap_put(&claim->link->claims, claim->id, claim);
    machine_count_slot(machine, claim->slot, -1);
    describe(claim, grant);
    publish(claim, "Idle");
    claim_offer(claim);
    return true;
}

void claim_release(struct claim *claim)
{
    struct machine *machine = claim->link->machine;
    tally_of(claim)->running -= claim_is_running(claim);
    tally_of(claim)->disturbed += claim_is_running(claim);
    uplink_send(machine->uplink, MSG(withdraw, "Machine", classad_get_string(claim->slot, ATTR("Name"), "")));
    machine_count_slot(machine, claim->slot, 1);
    machine->claims.items[claim->number - 1] = NULL;
    intmap_remove(&claim->link->claims, claim->id);
    alarm_free(claim->alarm);
    classad_unref(claim->slot);
    classad_unref(claim->cluster);
    free(claim);
}

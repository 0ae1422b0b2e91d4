/* simulator.h: execute machines that say to a real manager and real access points what kuntur-execute would,
 * as often as it would, and only pretend to run jobs. Each has connections of its own.
 *
 * A job lasts for its attribute SimulatedMs, and without that for ever.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "classad/eval.h"
#include "protocol/claim_traffic.h"
#include "service/alarm.h"
#include "service/uplink.h"

enum {
    RESOURCE_KINDS = 4 /* cores, memory, disk and GPUs */
};

struct tally {
    int64_t joined, claims, claimed_cores, running;
    int64_t joins, started, completed;
    int64_t disturbed; /* jobs that were stopped before their time */
    int64_t refused;   /* grants and jobs */
    /* Jobs that were ended on request, and how long each slot then took to start another. The manager may
     * keep room for a wide job where it has recalled a claim, so slots on such machines are counted apart. */
    int64_t freed, freed_beside_recall, prompt_beside_recall;
    VEC(int64_t) refill_ms;
};

struct simulator {
    struct service service;
    struct evaluator *evaluator;
    struct classad *busy_slot; /* what a real dynamic slot with a job has beyond its parent */
    VEC(struct machine *) machines;
    uint64_t last_claim;
    unsigned short dice[3];
    struct tally tally;
};

struct vacancy {
    int64_t since;
    bool is_beside_recall;
};

/* It has one partitionable slot. */
struct machine {
    struct simulator *simulator;
    struct service service;
    struct uplink *uplink;
    struct classad *ad, *advertised;
    VEC(struct claim *) claims; /* by the number of the dynamic slot, less 1; NULL where there is none */
    VEC(struct link *) links;
    VEC(struct msg_grant_settled) settlements;
    VEC(struct vacancy) vacancies;
    bool has_had_recall;
    struct alarm *flush, *rollup, *leisure, *sample;
    int64_t leisure_ms;
    uint64_t version; /* rises with each change of its load or clock */
};

/* To one access point. */
struct link {
    struct machine *machine;
    char *name, *address;
    struct conn *conn;
    bool is_confirmed;
    struct alarm *alarm, *usage;
    int64_t pause_ms, usage_sent_at;
    struct classad *base_slot, *cluster; /* the last that the connection carried whole */
    struct intmap claims;
};

struct claim {
    struct link *link;
    uint64_t id, grant, class_id, offered_version;
    size_t number;
    bool has_peers, is_recalled, is_changed, has_drifted;
    struct classad *slot, *cluster;
    struct msg_job_report report; /* of the latest attempt, if "attempt" is not 0 */
    int64_t started_at, ends_at;
    bool owes_report;
    struct alarm *alarm;
};

struct machine *machine_new(struct simulator *simulator, struct classad *ad);
/* The manager hears of it at the end of this turn of the loop, or after the usual pause. */
void machine_note_change(struct machine *machine, bool is_urgent);
void machine_note_children(struct machine *machine);
/* The usage in the claim's slot has changed. */
void machine_note_drift(struct claim *claim);
/* Adds the resources of the dynamic slot to the machine's, or with -1 takes them away. */
void machine_count_slot(struct machine *machine, const struct classad *slot, int sign);
void machine_note_vacancy(struct machine *machine);
void machine_note_refill(struct machine *machine);
bool machine_carve(const struct machine *machine, const struct classad *job, struct classad *slot);

struct link *link_to(struct machine *machine, const char *name, const char *address);
void link_report_usage_soon(struct link *link);
void link_send(const struct link *link, const struct message *message);

bool claim_accept_grant(struct machine *machine, const struct msg_grant *grant);
void claim_offer(struct claim *claim);
void claim_take_job(struct claim *claim, const struct msg_run_job *order);
void claim_report(struct claim *claim);
bool claim_is_running(const struct claim *claim);
void claim_end_job(struct claim *claim, enum attempt_outcome outcome);
void claim_release(struct claim *claim);

/* matchmaker.h: decides which slot serves whom. It is told what changed and what time it is, and returns
 * decisions: it has no socket and reads no clock. Times are steady milliseconds.
 *
 * Reporting a change is cheap. The work happens in matchmaker_run, in pieces of bounded size.
 */
#pragma once

#include "manager/match/rules.h"
#include "protocol/message.h"

struct matchmaker;
struct machine;      /* an execute daemon */
struct access_point; /* a source of demand */

struct match_policy {
    struct expr *pre_job_rank, *post_job_rank; /* either may be NULL */
    int64_t recheck_ms;                        /* of expressions that read the clock */
    int64_t reservation_ms; /* the longest that room is gathered for a job; 0 gathers none */
    size_t window;          /* the most grants that may be on their way at once; 0 is any number */
    bool packs;             /* the fullest machine goes first, and not the least busy */
    bool preempts;
};

/* Grants are numbered from "first_grant", so that those of an earlier manager are not taken for ours. */
struct matchmaker *matchmaker_new(const struct match_policy *policy, uint64_t first_grant);
/* Only once every machine and access point has been removed. */
void matchmaker_free(struct matchmaker *matchmaker);
void matchmaker_set_policy(struct matchmaker *matchmaker, const struct match_policy *policy);
/* Takes the rules. Until then the pool is shared equally. */
void matchmaker_set_rules(struct matchmaker *matchmaker, struct sharing_rules rules);
/* Dates the changes that are reported from here on, for accounting. A run moves "now" on as well. */
void matchmaker_set_clock(struct matchmaker *matchmaker, int64_t now, int64_t wall_ms);
/* Nothing is granted under any quota or limit until this machine has reported, or its time is up. */
void matchmaker_expect_machine(struct matchmaker *matchmaker, const char *name);

/* "owner" comes back in the decisions that concern the machine. Unless "serves" is NULL, only that user's
 * jobs match there; it is borrowed until the machine is removed. */
struct machine *machine_add(struct matchmaker *matchmaker, void *owner, const char *serves);
void machine_remove(struct machine *machine);
/* All its slots have been put. From here on, its claims count for a while after it is removed. */
void machine_has_reported(struct machine *machine, const char *name);
/* Whenever a slot appears or changes. "parent" is "" unless the slot is dynamic. Keeps a reference to the ad.
 */
void machine_put_slot(struct machine *machine, const char *name, const char *parent, struct classad *ad);
/* Dynamic slots go with their parent. */
void machine_drop_slot(struct machine *machine, const char *name);
void machine_settled(struct machine *machine, uint64_t grant_id, bool accepted, int64_t now);
void machine_could_not_deliver(struct machine *machine, uint64_t grant_id, int64_t now);
/* Whether it reaches the access point, and one of its slots would match the job if nothing else ran there. */
bool machine_could_run(const struct machine *machine, const struct access_point *access,
                       const struct classad *job);

struct access_point *access_point_add(struct matchmaker *matchmaker, const char *name, const char *address);
void access_point_remove(struct access_point *access);
void access_point_define(struct access_point *access, const struct msg_class_define *definition);
/* Returns false if the class is not defined. */
bool access_point_demand(struct access_point *access, const struct msg_class_demand *demand);
void access_point_forget(struct access_point *access, uint64_t class_id);
/* The class gets nothing on the machine until then. */
void access_point_shun(struct access_point *access, uint64_t class_id, const struct machine *machine,
                       int64_t until);
void access_point_saw_grant(struct access_point *access, uint64_t grant_id);

/* A grant or a recall, to be sent to a machine. */
struct decision {
    void *owner;
    struct message message;
};

/* All that it points to is borrowed until the next call of anything here. */
struct round {
    const struct decision *decisions;
    size_t count;
    bool is_unfinished; /* run again at once */
    int64_t next_at;    /* otherwise, run again by then if nothing changes; INT64_MAX is never */
};

/* "budget" is roughly how many pairs of a class and a slot may be evaluated. */
struct round matchmaker_run(struct matchmaker *matchmaker, int64_t now, int64_t budget);

/* The job attributes that matching reads. The set only grows, and only in matchmaker_run. */
const struct attr_set *matchmaker_significant(const struct matchmaker *matchmaker);
/* All the work done so far, in the unit of a budget. */
uint64_t matchmaker_work(const struct matchmaker *matchmaker);

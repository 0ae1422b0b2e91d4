/* ledger.h: what the engine has yet to make durable. It goes into one commit with the next nodes to be
 * submitted, and nothing that depends on it is begun until then. */
#pragma once

#include "classad/classad.h"
#include "dag/dag.h"

struct engine;

struct ledger {
    struct buffer opening; /* records that go before the nodes' */
    struct buffer events;  /* for the nodes' log */
    VEC(uint32_t) nodes;
    bool *is_noted;        /* by node */
    struct buffer run;     /* its record, as last committed */
    struct classad *edits; /* to the DAG's job, other than its counts */
    int64_t seen;          /* how far the records are known */
    int64_t counts_due;    /* when changed counts alone are next worth a commit */

    /* Of the commit under way, or in doubt. */
    uint64_t mark, commits;
    VEC(uint32_t) submitted;
    struct buffer sent_run;
    struct classad *sent_changes;

    size_t to_go_alone; /* after a refusal, which may be the fault of any one of the nodes */
    int64_t submits_due;
};

void ledger_release(struct ledger *ledger);
void ledger_note_node(struct ledger *ledger, uint32_t node);

/* Submits the nodes that may go now, and commits. If that fails, the link is of no more use, and whether the
 * commit took place must be given to ledger_resolve. */
bool ledger_commit(struct engine *engine, int64_t now, struct error *err);
/* "why" is how the commit failed. Does nothing if there is none in doubt. */
void ledger_resolve(struct engine *engine, struct bytes missed_records, const struct error *why);

/* Whether all but the counts is durable. */
bool ledger_is_settled(const struct engine *engine);
/* When ledger_commit will next have something to do, if no news comes: INT64_MAX is never. */
int64_t ledger_due(const struct engine *engine);

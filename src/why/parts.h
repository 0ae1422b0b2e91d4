/* parts.h: what the parts of an answer share. Nothing outside this folder includes it. */
#pragma once

#include "analysis/match.h"
#include "why/answer.h"

struct inquiry {
    struct channel *manager; /* may be NULL */
    struct job_id id;
    char name[32];         /* the id as text */
    struct classad *job;   /* NULL while it is latent */
    struct classad *facts; /* the access point's: see access/explain.c */
    struct why *why;
};

/* The caller owns the facts. */
struct classad *why_ask(struct channel *channel, const struct message *question, struct error *err);

/* Each concludes the answer. */
bool explain_idle(const struct inquiry *inquiry, struct error *err);
bool explain_running(const struct inquiry *inquiry, struct error *err);
void explain_held(const struct inquiry *inquiry);
void explain_ended(const struct inquiry *inquiry);
void explain_mismatch(const struct inquiry *inquiry, const struct classad *job,
                      const struct analysed_slots *slots, const struct job_analysis *analysis);

/* Why a slot takes no job at all, the most telling first. */
enum closure {
    CLOSURE_UNHEALTHY,
    CLOSURE_DRAINING,
    CLOSURE_PROBE,
    CLOSURE_OWNER,
    CLOSURE_OTHER,
    CLOSURE_NONE,
};

enum closure closure_of(const struct classad *slot);
const char *closure_cause(enum closure closure);
/* As in "is draining: new disks". The caller owns it. */
char *closure_describe(const struct classad *slot);
/* Adds a detail for each of the first few slots that the job wants, and that are closed. */
void detail_closed_slots(struct why *why, const struct classad *job, const struct analysed_slots *slots);

/* match_record.h: what a job takes from the slot that it starts on: its name, its size, and the
 * attributes of job_machine_attrs. */
#pragma once

#include "base/vec.h"
#include "classad/eval.h"
#include "config/config.h"

struct slot_resource {
    attr_id consumption, provisioned;
    int64_t amount;
};

/* A slot's ad, with what is the same for every job that runs there worked out once. */
struct slot_offer {
    struct classad *slot;
    struct classad *record; /* attributes that each job gets */
    bool is_dynamic;
    VEC(struct slot_resource) resources;
    struct attr_set remembered; /* SYSTEM_JOB_MACHINE_ATTRS, if more than the last start is kept */
    int64_t remembered_starts;
};

struct slot_offer slot_offer_of(struct classad *slot, const struct config *config);
void slot_offer_release(struct slot_offer *offer);

/* Whether the two match, and a dynamic slot is also the size that would be carved for this job. */
bool slot_offer_suits(const struct slot_offer *offer, struct evaluator *evaluator, const struct classad *job);

void match_record(const struct slot_offer *offer, struct evaluator *evaluator, struct classad *job);

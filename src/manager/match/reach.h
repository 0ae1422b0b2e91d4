/* reach.h: the attributes of slots and of jobs that some expressions can read, directly or through the
 * definitions in any ad that has been followed. It only grows. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "classad/references.h"

struct reach {
    struct intmap slot_attrs;  /* by key */
    struct attr_set job_attrs; /* not those that a job reaches only from its own expressions */
    bool reads_any_slot_attr, reads_any_job_attr;
    /* When a side's version rises, every ad of that side must be followed again. */
    uint64_t slot_version, job_version;
};

void reach_release(struct reach *reach);

void reach_add_slot_attr(struct reach *reach, attr_id attr);
void reach_add_job_attr(struct reach *reach, attr_id attr);
/* An expression that is evaluated in a slot, with a job as its target. */
void reach_add_slot_expr(struct reach *reach, const struct expr *expr);
bool reach_has_slot_attr(const struct reach *reach, attr_id attr);

void reach_follow_slot(struct reach *reach, const struct classad *slot);
/* Adds to "found" all that is reached in this job. */
void reach_follow_job(struct reach *reach, const struct classad *job, struct references *found);

#include "manager/match/reach.h"

#include "base/vec.h"

void reach_release(struct reach *reach)
{
    intmap_release(&reach->slot_attrs);
    attr_set_release(&reach->job_attrs);
}

void reach_add_slot_attr(struct reach *reach, attr_id attr)
{
    if (!intmap_put(&reach->slot_attrs, attr_key(attr), reach))
        reach->slot_version++;
}

void reach_add_job_attr(struct reach *reach, attr_id attr)
{
    if (attr_set_add(&reach->job_attrs, attr))
        reach->job_version++;
}

bool reach_has_slot_attr(const struct reach *reach, attr_id attr)
{
    return reach->reads_any_slot_attr || intmap_get(&reach->slot_attrs, attr_key(attr));
}

static void add_slot_attrs(struct reach *reach, const struct attr_set *attrs, bool any)
{
    VEC_FOREACH (attr, attrs)
        reach_add_slot_attr(reach, *attr);
    if (any && !reach->reads_any_slot_attr) {
        reach->reads_any_slot_attr = true;
        reach->slot_version++;
    }
}

static void add_found_in_slot(struct reach *reach, const struct references *found)
{
    add_slot_attrs(reach, &found->my, found->is_open);
    VEC_FOREACH (attr, &found->target)
        reach_add_job_attr(reach, *attr);
    if (found->is_open && !reach->reads_any_job_attr) {
        reach->reads_any_job_attr = true;
        reach->job_version++;
    }
}

void reach_add_slot_expr(struct reach *reach, const struct expr *expr)
{
    AUTO_REFERENCES struct references found = {0};
    references_of_expr(&found, expr, NULL);
    add_found_in_slot(reach, &found);
}

void reach_follow_slot(struct reach *reach, const struct classad *slot)
{
    AUTO_REFERENCES struct references found = {0};
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(slot, &at));)
        if (reach_has_slot_attr(reach, attr) && !classad_is_literal(slot, attr))
            references_of_attr(&found, attr, slot);
    add_found_in_slot(reach, &found);
}

void reach_follow_job(struct reach *reach, const struct classad *job, struct references *found)
{
    VEC_FOREACH (attr, &reach->job_attrs)
        if (classad_has(job, *attr))
            references_of_attr(found, *attr, job);
    add_slot_attrs(reach, &found->target, found->is_open);
}

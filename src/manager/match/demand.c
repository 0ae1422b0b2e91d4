#include "manager/match/demand.h"

#include "manager/match/admission.h"
#include "manager/match/charges.h"
#include "manager/match/grants.h"
#include "manager/match/ranking.h"
#include "manager/match/recall.h"
#include "manager/match/reservations.h"
#include "manager/match/terms.h"

enum {
    FOLLOW_COST = 32
};

struct access_point *access_point_add(struct matchmaker *matchmaker, const char *name, const char *address)
{
    struct access_point *access = NEW(struct access_point);
    access->matchmaker = matchmaker;
    access->id = ++matchmaker->last_id;
    access->name = xstrdup(name);
    access->address = xstrdup(address);
    strmap_put(&matchmaker->access_points, name, access);
    return access;
}

static void set_asleep(struct job_class *class, bool is_asleep)
{
    if (is_asleep && !class->is_asleep)
        LIST_INSERT_HEAD(&class->access->matchmaker->asleep, class, asleep_link);
    else if (!is_asleep && class->is_asleep)
        LIST_REMOVE(class, asleep_link);
    class->is_asleep = is_asleep;
}

void class_requeue(struct job_class *class)
{
    if (!class_wanted(class)) {
        set_asleep(class, false);
        admission_forget(class);
    }
    shares_update(&class->place, class->idle > 0,
                  class_wanted(class) && !class->is_asleep && !class->held_at);
    reservations_trim(class);
    recall_track(class);
}

void class_sleep(struct job_class *class)
{
    set_asleep(class, true);
    admission_stop_keeping(class);
    class_requeue(class);
}

void classes_wake(struct matchmaker *matchmaker)
{
    matchmaker->supply_grew = matchmaker->supply_shrank = false;
    for (struct job_class *class; (class = LIST_FIRST(&matchmaker->asleep)); matchmaker->budget--) {
        set_asleep(class, false);
        class_requeue(class);
    }
}

static void note_facts_read(struct job_class *class, const struct attr_set *read)
{
    VEC_FOREACH (attr, read)
        if (terms_describe_submitters(*attr))
            attr_set_add(&class->facts_read, *attr);
}

void class_follow(struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    AUTO_REFERENCES struct references found = {0};
    reach_follow_job(&matchmaker->reach, class->ad, &found);
    note_facts_read(class, &found.my);
    note_facts_read(class, &matchmaker->reach.job_attrs);
    matchmaker->budget -= FOLLOW_COST;

    struct ranking *old = class->ranking;
    class->ranking = ranking_hold(matchmaker, class->ad);
    if (class->ranking != old)
        class->bookmark.frontier_clock = 0;
    ranking_let_go(matchmaker, old);
}

static void class_free(struct job_class *class)
{
    struct matchmaker *matchmaker = class->access->matchmaker;
    class->idle = 0;
    grants_drop_class(class);
    class_requeue(class);
    ranking_let_go(matchmaker, class->ranking);
    admission_drop_class(class);
    charge_release(matchmaker, &class->need);
    attr_set_release(&class->facts_read);
    intmap_remove(&matchmaker->classes, class->id);
    classad_unref(class->ad);
    free(class);
}

void access_point_remove(struct access_point *access)
{
    struct job_class *class;
    for (size_t at = 0; (class = intmap_next(&access->classes, &at));)
        class_free(class);
    intmap_release(&access->classes);
    strmap_remove(&access->matchmaker->access_points, access->name);
    free(access->name);
    free(access->address);
    free(access);
}

void access_point_forget(struct access_point *access, uint64_t class_id)
{
    struct job_class *class = intmap_remove(&access->classes, class_id);
    if (class)
        class_free(class);
}

void access_point_define(struct access_point *access, const struct msg_class_define *definition)
{
    struct matchmaker *matchmaker = access->matchmaker;
    access_point_forget(access, definition->class_id);
    struct job_class *class = NEW(struct job_class);
    class->id = ++matchmaker->last_id;
    class->access = access;
    class->class_id = definition->class_id;
    class->ad = classad_ref(definition->ad);
    attr_id limits = ATTR("ConcurrencyLimits");
    class->computes_limits = classad_has(class->ad, limits) && !classad_is_literal(class->ad, limits);
    class->need =
        charge_of(matchmaker, definition->submitter, 1, classad_get_string(class->ad, limits, NULL));
    class->place.submitter = class->need.submitter;
    intmap_put(&access->classes, class->class_id, class);
    intmap_put(&matchmaker->classes, class->id, class);
    class_follow(class);
}

bool access_point_demand(struct access_point *access, const struct msg_class_demand *demand)
{
    struct job_class *class = intmap_get(&access->classes, demand->class_id);
    if (!class)
        return false;
    if (demand->idle > class->idle || demand->priority != class->place.priority)
        recall_note_event(access->matchmaker);
    class->idle = demand->idle;
    class->place.priority = demand->priority;
    class->place.first = demand->first;
    class_requeue(class);
    return true;
}

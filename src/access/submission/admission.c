#include "access/submission/admission.h"

#include "access/job_ad.h"
#include "access/placing/demand.h"
#include "access/submission/site_rules.h"

enum {
    LONGEST_REASON = 1000
};

struct admission {
    struct access *access;
    struct owner *owner;
    struct site_rules *rules;
    struct classad *schedd; /* what requirements know as MY */

    struct classad *as_sent, *cluster;
    struct transform_trace trace;
    struct attr_set uncovered; /* by the trace */

    struct strings warned; /* requirements' names */
    struct buffer warnings;
    int64_t jobs, arriving;
};

struct admission *admission_new(struct access *access, struct owner *owner)
{
    struct admission *admission = NEW(struct admission);
    *admission =
        (struct admission){.access = access, .owner = owner, .rules = site_rules_ref(access->site_rules)};
    if (admission->rules->requirements.count) {
        admission->schedd = demand_describe_access_point(access);
        struct error err;
        (void)classad_set_parsed(admission->schedd, ATTR("JOB"), "TARGET", &err);
        (void)classad_set_parsed(admission->schedd, ATTR("SCHEDD"), "MY", &err);
    }
    return admission;
}

static void forget_cluster(struct admission *admission)
{
    classad_unref(TAKE(admission->as_sent));
    classad_unref(TAKE(admission->cluster));
    transform_trace_release(&admission->trace);
    attr_set_release(&admission->uncovered);
}

static void count_arriving(struct admission *admission, int64_t jobs)
{
    admission->arriving += jobs;
    admission->owner->arriving += jobs;
    admission->access->arriving += jobs;
}

void admission_free(struct admission *admission)
{
    if (!admission)
        return;
    count_arriving(admission, -admission->arriving);
    forget_cluster(admission);
    site_rules_unref(admission->rules);
    classad_unref(admission->schedd);
    strings_release(&admission->warned);
    buffer_release(&admission->warnings);
    free(admission);
}

static void restore_ours(struct classad *changed)
{
    AUTO_ATTR_SET struct attr_set ours = {0};
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(changed, &at));)
        if (job_ad_is_ours(attr))
            attr_set_add(&ours, attr);
    VEC_FOREACH (each, &ours)
        classad_inherit(changed, *each);
}

/* Returns the changes, as a child of the ad. What is the access point's own stays as it is. */
static struct classad *transformed(const struct admission *admission, struct classad *ad,
                                   struct transform_trace *trace, struct error *err)
{
    const struct access *access = admission->access;
    AUTO_AD struct classad *changed = classad_new(ad);
    VEC_FOREACH (transform, &admission->rules->transforms) {
        if (!transform_apply(*transform, config_macros(access->service->config), access->evaluator, changed,
                             trace, err)) {
            error_prefix(err, "a job transform of this site has failed; tell its administrator");
            return NULL;
        }
        restore_ours(changed);
    }
    return TAKE(changed);
}

/* A transform that fails on the cluster may need what only its jobs have. */
void admission_take_cluster(struct admission *admission, struct classad *ad)
{
    struct error err;
    forget_cluster(admission);
    admission->cluster = classad_ref(ad);
    admission->as_sent = admission->rules->transforms.count ? classad_flat_copy(ad) : classad_ref(ad);
    AUTO_AD struct classad *changes = transformed(admission, admission->as_sent, &admission->trace, &err);
    if (changes)
        classad_update(ad, changes);
    admission->trace.is_open |= !changes;
}

bool admission_wants_count(const struct admission *admission)
{
    return admission->rules->read_count;
}

struct classad *admission_cluster_as_sent(const struct admission *admission)
{
    return admission->as_sent;
}

static bool differs_from_cluster(struct admission *admission, const struct classad *ad)
{
    attr_id attr = 0;
    for (size_t at = 0; (attr = classad_next_own(ad, &at));) {
        if (attr_set_contains(&admission->uncovered, attr))
            continue;
        if (transform_trace_covers(&admission->trace, admission->access->evaluator, attr))
            return true;
        attr_set_add(&admission->uncovered, attr);
    }
    return false;
}

static bool transform_job(struct admission *admission, struct classad **ad, struct error *err)
{
    if (!admission->rules->transforms.count)
        return true;
    if (!differs_from_cluster(admission, *ad)) {
        classad_set_parent(*ad, admission->cluster);
        return true;
    }
    struct transform_trace unused = {0};
    AUTO_AD struct classad *changed = transformed(admission, *ad, &unused, err);
    transform_trace_release(&unused);
    if (!changed)
        return false;
    classad_unref(*ad);
    *ad = classad_difference(changed, admission->cluster);
    return true;
}

static bool meet(struct admission *admission, const struct submit_requirement *requirement,
                 const struct classad *job, struct error *err)
{
    struct evaluator *evaluator = admission->access->evaluator;
    struct value verdict = eval_expr(evaluator, requirement->condition, admission->schedd, job);
    if (value_to_bool(verdict, false) || strings_contain(&admission->warned, requirement->name))
        return true;
    const char *how = verdict.type == VALUE_UNDEFINED || verdict.type == VALUE_ERROR
                          ? "evaluated to non-boolean"
                          : "not met";
    struct value given = requirement->reason
                             ? eval_expr(evaluator, requirement->reason, admission->schedd, job)
                             : (struct value){0};
    AUTO_FREE char *reason = given.type == VALUE_STRING
                                 ? xstrndup(given.string, LONGEST_REASON)
                                 : xasprintf("Submit requirement %s %s", requirement->name, how);
    if (!requirement->only_warns)
        return error_set(err, ERROR_DENIED, "%s", reason);
    strings_add(&admission->warned, requirement->name);
    buffer_printf(&admission->warnings, "%s\n", reason);
    return true;
}

static bool check_limit(const struct admission *admission, enum knob_id knob, const char *whose,
                        int64_t queued, struct error *err)
{
    int64_t limit = config_int(admission->access->service->config, knob);
    return queued + admission->jobs <= limit ||
           error_set(err, ERROR_LIMIT,
                     "the number of jobs would exceed %s, which is %lld: %s queue holds %lld; submit fewer, "
                     "or wait",
                     knob_get(knob)->name, (long long)limit, whose, (long long)queued);
}

static bool check_limits(const struct admission *admission, struct error *err)
{
    const struct access *access = admission->access;
    const struct owner *owner = admission->owner;
    return check_limit(admission, KNOB_MAX_JOBS_PER_OWNER, "your",
                       totals_sum(&owner->totals) + owner->arriving, err) &&
           check_limit(admission, KNOB_MAX_JOBS_SUBMITTED, "the",
                       totals_sum(queue_totals(access->queue)) + access->arriving, err);
}

bool admission_count_job(struct admission *admission, struct error *err)
{
    admission->jobs++;
    return check_limits(admission, err);
}

bool admission_take_job(struct admission *admission, struct classad **ad, struct error *err)
{
    if (!transform_job(admission, ad, err))
        return false;
    VEC_FOREACH (requirement, &admission->rules->requirements)
        if (!meet(admission, requirement, *ad, err))
            return false;
    return true;
}

bool admission_commit(struct admission *admission, struct error *err)
{
    if (!check_limits(admission, err))
        return false;
    count_arriving(admission, admission->jobs);
    return true;
}

void admission_note_joined(struct admission *admission)
{
    count_arriving(admission, -1);
}

const char *admission_warnings(const struct admission *admission)
{
    return buffer_text(&admission->warnings);
}

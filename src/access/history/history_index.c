#include "access/history/history_index.h"

#include <math.h>

#include "base/clock.h"
#include "classad/clauses.h"
#include "classad/eval.h"
#include "classad/references.h"

struct history_times history_times_of(const struct classad *job)
{
    int64_t queued = classad_get_int(job, ATTR("QDate"), 0);
    int64_t changed = classad_get_int(job, ATTR("EnteredCurrentStatus"), 0), now = clock_wall_seconds();
    int64_t latest = MAX(queued, changed);
    return (struct history_times){MAX(now, latest),
                                  classad_get_int(job, ATTR("CompletionDate"), HISTORY_NEVER)};
}

struct comparison {
    attr_id attr;
    enum relation relation;
    char *text; /* NULL if the constant is a number */
    double number;
};

static bool is_named(attr_id attr, attr_id name)
{
    return attr_key(attr) == attr_key(name);
}

static bool read_comparison(const struct expr *clause, struct comparison *comparison)
{
    AUTO_EXPR struct expr *other = clause_as_comparison(clause, &comparison->attr, &comparison->relation);
    if (!other)
        return false;
    AUTO_REFERENCES struct references reads = {0};
    references_of_expr(&reads, other, NULL);
    VEC_FOREACH (attr, &reads.my)
        reads.is_open |= !is_named(*attr, ATTR("CurrentTime"));
    if (reads.is_open)
        return false;
    CLEANUP(evaluator_free) struct evaluator *evaluator = evaluator_new();
    struct value value = eval_expr(evaluator, other, NULL, NULL);
    comparison->text = value.type == VALUE_STRING ? xstrdup(value.string) : NULL;
    comparison->number = value_to_real(value, NAN);
    return comparison->text || fabs(comparison->number) < 1e15;
}

/* Narrows "span" to the whole numbers that satisfy the comparison or, with "slack", nearly do. */
static void narrow(struct history_span *span, const struct comparison *comparison, int64_t slack)
{
    enum relation relation = comparison->relation;
    int64_t below = (int64_t)floor(comparison->number), above = (int64_t)ceil(comparison->number);
    if (relation >= RELATION_EQUAL)
        span->first = MAX(span->first, (relation == RELATION_GREATER ? below + 1 : above) - slack);
    if (relation <= RELATION_EQUAL)
        span->last = MIN(span->last, (relation == RELATION_LESS ? above - 1 : below) + slack);
}

static void set_range(struct history_limits *limits, struct history_span clusters, struct history_span procs)
{
    limits->has_range = clusters.first > 0 || clusters.last < INT32_MAX;
    if (clusters.first > clusters.last || procs.first > procs.last)
        limits->range = (struct job_range){1, 0};
    else
        limits->range =
            (struct job_range){job_id_key((struct job_id){(int32_t)clusters.first, (int32_t)procs.first}),
                               job_id_key((struct job_id){(int32_t)clusters.last, (int32_t)procs.last})};
}

struct history_limits history_limits_of(const char *constraint)
{
    struct history_limits limits = {0};
    struct history_span clusters = {0, INT32_MAX}, procs = clusters, entered = {0, INT64_MAX};
    struct history_span completed = {INT64_MIN, INT64_MAX};
    AUTO_EXPR struct expr *expr = expr_parse(constraint, CLASSAD_OLD, &(struct error){0});
    AUTO_CLAUSES struct clauses clauses = {0};
    if (expr)
        clauses_of_expr(expr, &clauses);
    VEC_FOREACH (clause, &clauses) {
        struct comparison found = {0};
        if (!read_comparison(*clause, &found))
            continue;
        if (found.text) {
            if (!limits.owner && is_named(found.attr, ATTR("Owner")) && found.relation == RELATION_EQUAL)
                limits.owner = TAKE(found.text);
            free(found.text);
        } else if (is_named(found.attr, ATTR("ClusterId"))) {
            narrow(&clusters, &found, 0);
        } else if (is_named(found.attr, ATTR("ProcId"))) {
            narrow(&procs, &found, 0);
        } else if (is_named(found.attr, ATTR("CompletionDate"))) {
            narrow(&completed, &found, 1); /* a user may have given it a fraction */
            limits.window.by_completion = true;
        } else if (is_named(found.attr, ATTR("QDate")) ||
                   is_named(found.attr, ATTR("EnteredCurrentStatus"))) {
            narrow(&entered, &found, 0);
        }
    }
    set_range(&limits, clusters, procs);
    limits.window.completed = completed;
    limits.window.left_since = entered.first;
    return limits;
}

void history_limits_release(struct history_limits *limits)
{
    free(limits->owner);
}

bool history_stop_time(const struct expr *since, int64_t *time)
{
    struct comparison found = {0};
    bool is_read = read_comparison(since, &found);
    AUTO_FREE char *text = found.text;
    if (!is_read || text || !is_named(found.attr, ATTR("CompletionDate")) ||
        found.relation != RELATION_AT_MOST)
        return false;
    *time = (int64_t)floor(found.number);
    return true;
}

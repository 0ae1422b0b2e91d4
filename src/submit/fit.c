#include "submit/fit.h"

#include "analysis/slots.h"
#include "base/job.h"
#include "base/text.h"
#include "classad/clauses.h"
#include "classad/print.h"
#include "classad/references.h"
#include "submit/rules/rules.h"

enum {
    MOST_JOBS = 16,
    SHOWN_BYTES = 300,
};

struct candidate {
    struct classad *ad;
    size_t number;
    bool has_machine;
};

struct fit {
    struct evaluator *evaluator;
    int32_t cluster;
    size_t jobs_offered;
    VEC(struct candidate) jobs;
    VEC(struct classad *) machines;
};

struct fit *fit_new(int32_t cluster)
{
    struct fit *fit = NEW(struct fit);
    fit->evaluator = evaluator_new();
    fit->cluster = cluster;
    return fit;
}

void fit_free(struct fit *fit)
{
    if (!fit)
        return;
    VEC_FOREACH (job, &fit->jobs)
        classad_unref(job->ad);
    VEC_RELEASE(&fit->jobs);
    VEC_FOREACH (machine, &fit->machines)
        classad_unref(*machine);
    VEC_RELEASE(&fit->machines);
    evaluator_free(fit->evaluator);
    free(fit);
}

/* Whether the job's own requests and requirements differ from the other's. */
static bool needs_differ(const struct classad *job, const struct classad *other)
{
    attr_id attr;
    for (size_t at = 0; (attr = classad_next_own(job, &at));) {
        if (!requirements_read(attr))
            continue;
        AUTO_BUFFER struct buffer own = {0}, theirs = {0};
        classad_print_attr(job, attr, CLASSAD_OLD, &own);
        classad_print_attr(other, attr, CLASSAD_OLD, &theirs);
        if (!text_equal(buffer_text(&own), buffer_text(&theirs)))
            return true;
    }
    return false;
}

void fit_add_job(struct fit *fit, struct classad *job)
{
    size_t number = fit->jobs_offered++;
    if ((!fit->jobs.count ||
         (fit->jobs.count < MOST_JOBS && needs_differ(job, fit->jobs.items[fit->jobs.count - 1].ad))) &&
        !universe_is_local(classad_get_int(job, ATTR("JobUniverse"), 0)))
        VEC_PUSH(&fit->jobs, (struct candidate){classad_ref(job), number, false});
}

void fit_projection(const struct fit *fit, struct buffer *out)
{
    AUTO_REFERENCES struct references references = {0};
    VEC_FOREACH (job, &fit->jobs)
        references_of_attr(&references, ATTR("Requirements"), job->ad);
    buffer_add_text(out, "Name");
    VEC_FOREACH (attr, &references.target)
        buffer_printf(out, " %s TotalSlot%s", attr_name(*attr), attr_name(*attr));
}

bool fit_add_machine(struct fit *fit, struct classad *machine)
{
    struct classad *whole = slot_at_full_size(machine);
    VEC_PUSH(&fit->machines, whole);
    bool wanting = false;
    VEC_FOREACH (job, &fit->jobs) {
        if (!job->has_machine)
            job->has_machine =
                value_to_bool(eval_attr(fit->evaluator, ATTR("Requirements"), job->ad, whole), false) ||
                evaluator_was_volatile(fit->evaluator);
        wanting |= !job->has_machine;
    }
    return wanting;
}

static void add_own_values(struct fit *fit, const struct expr *condition, const struct classad *job,
                           struct buffer *out)
{
    AUTO_REFERENCES struct references references = {0};
    references_of_expr(&references, condition, NULL);
    VEC_FOREACH (attr, &references.my) {
        if (!classad_has(job, *attr) || out->size > 2 * SHOWN_BYTES)
            continue;
        buffer_printf(out, ", with %s = ", attr_name(*attr));
        struct value value = eval_attr(fit->evaluator, *attr, job, NULL);
        if (value.type == VALUE_UNDEFINED) /* as RequireGPUs is, away from a GPU */
            classad_print_attr(job, *attr, CLASSAD_OLD, out);
        else
            value_print(value, CLASSAD_OLD, out);
    }
}

/* Names the first condition that none of the machines which meet those before it can meet. */
static void explain(struct fit *fit, const struct classad *job, struct buffer *out)
{
    AUTO_CLAUSES struct clauses conditions = {0};
    clauses_of_attr(job, ATTR("Requirements"), &conditions);
    AUTO_FREE bool *is_out = xcalloc(fit->machines.count, sizeof *is_out);
    VEC_FOREACH (condition, &conditions) {
        bool some_meet_it = false, some_meet_all = false;
        for (size_t i = 0; i < fit->machines.count; i++) {
            bool meets =
                value_to_bool(eval_expr(fit->evaluator, *condition, job, fit->machines.items[i]), false);
            is_out[i] |= !meets;
            some_meet_it |= meets;
            some_meet_all |= !is_out[i];
        }
        if (!some_meet_all) {
            AUTO_BUFFER struct buffer text = {0};
            expr_print(*condition, CLASSAD_OLD, &text);
            buffer_printf(out, ": none %smeets %.*s", some_meet_it ? "that meets its other conditions " : "",
                          SHOWN_BYTES, buffer_text(&text));
            add_own_values(fit, *condition, job, out);
            return;
        }
    }
}

char *fit_explain(struct fit *fit)
{
    VEC_FOREACH (job, &fit->jobs) {
        if (job->has_machine || !fit->machines.count)
            continue;
        AUTO_BUFFER struct buffer cause = {0};
        explain(fit, job->ad, &cause);
        return xasprintf(
            "no machine now in the pool could ever run job %d.%zu%s. It stays idle until one joins",
            fit->cluster, job->number, buffer_text(&cause));
    }
    return NULL;
}

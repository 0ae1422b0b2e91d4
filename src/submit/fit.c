#include "submit/fit.h"

#include "base/text.h"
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
    if (!number ||
        (fit->jobs.count < MOST_JOBS && needs_differ(job, fit->jobs.items[fit->jobs.count - 1].ad)))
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

static struct classad *at_full_size(struct classad *machine)
{
    struct classad *whole = classad_new(machine);
    attr_id attr;
    for (size_t at = 0; (attr = classad_next(machine, &at));) {
        const char *resource = text_after_nocase(attr_name(attr), "TotalSlot");
        attr_id left = resource ? attr_find(resource) : 0;
        if (left)
            classad_copy_attr(whole, left, machine, attr);
    }
    return whole;
}

bool fit_add_machine(struct fit *fit, struct classad *machine)
{
    struct classad *whole = at_full_size(machine);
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

/* The first of "stops" that is outside quotes and brackets, or the end of the text. */
static char *find_outside(char *text, const char *stops)
{
    for (size_t depth = 0; *text && (depth || !strchr(stops, *text)); text++) {
        if (*text == '"' || *text == '\'') {
            for (char quote = *text; text[1] && *++text != quote;)
                text += *text == '\\' && text[1] == quote;
        }
        depth += strchr("([{", *text) != NULL;
        depth -= depth && strchr(")]}", *text);
    }
    return text;
}

static bool is_conjunction(char *text)
{
    for (const char *start = text; *(text = find_outside(text, "|?")); text++)
        if (*text == '|' || text == start || text[-1] != '=')
            return false;
    return true;
}

/* Cuts a printed expression, in place, into the conditions that must all hold. */
static void split_conditions(char *text, struct strings *conditions)
{
    text = text_trim(text);
    char *close = *text == '(' ? find_outside(text + 1, ")") : NULL;
    if (close && *close && !close[1]) {
        *close = '\0';
        split_conditions(text + 1, conditions);
        return;
    }
    char *rest = text;
    for (char *sign = is_conjunction(text) ? text : ""; *(sign = find_outside(sign, "&")); sign++) {
        if (sign[1] == '&') {
            *sign++ = '\0';
            split_conditions(rest, conditions);
            rest = sign + 1;
        }
    }
    if (rest == text)
        strings_add(conditions, text);
    else
        split_conditions(rest, conditions);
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
        value_print(eval_attr(fit->evaluator, *attr, job, NULL), CLASSAD_OLD, out);
    }
}

/* Names the first condition that none of the machines which meet those before it can meet. */
static void explain(struct fit *fit, const struct classad *job, struct buffer *out)
{
    AUTO_BUFFER struct buffer printed = {0};
    AUTO_STRINGS struct strings conditions = {0};
    if (classad_print_attr(job, ATTR("Requirements"), CLASSAD_OLD, &printed))
        split_conditions(printed.data, &conditions);
    AUTO_FREE bool *is_out = xcalloc(fit->machines.count, sizeof *is_out);
    VEC_FOREACH (text, &conditions) {
        struct error ignored;
        AUTO_EXPR struct expr *condition = expr_parse(*text, CLASSAD_OLD, &ignored);
        bool some_meet_it = false, some_meet_all = false;
        for (size_t i = 0; condition && i < fit->machines.count; i++) {
            bool meets =
                value_to_bool(eval_expr(fit->evaluator, condition, job, fit->machines.items[i]), false);
            is_out[i] |= !meets;
            some_meet_it |= meets;
            some_meet_all |= !is_out[i];
        }
        if (condition && !some_meet_all) {
            buffer_printf(out, ": none %smeets %.*s", some_meet_it ? "that meets its other conditions " : "",
                          SHOWN_BYTES, *text);
            add_own_values(fit, condition, job, out);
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

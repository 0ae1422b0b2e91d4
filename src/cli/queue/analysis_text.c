#include "cli/queue/analysis_text.h"

#include <time.h>

#include "base/job.h"
#include "base/text.h"
#include "classad/clauses.h"
#include "classad/print.h"
#include "cli/plain_text.h"

enum {
    LINE_WIDTH = 78
};

static void print_line(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);

/* Text from ads can neither break the line nor drive a terminal. */
static void print_line(struct buffer *out, const char *format, ...)
{
    size_t start = out->size;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
    text_scrub(out, start);
    buffer_add_char(out, '\n');
}

static const char *name_of(const struct classad *slot)
{
    return classad_get_string(slot, ATTR("Name"), "?");
}

static void print_requirements(const struct classad *ad, struct buffer *out)
{
    AUTO_CLAUSES struct clauses clauses = {0};
    clauses_of_attr(ad, ATTR("Requirements"), &clauses);
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_char(out, '\n');
    for (size_t i = 0; i < clauses.count; i++) {
        AUTO_BUFFER struct buffer clause = {0};
        expr_print(clauses.items[i], CLASSAD_OLD, &clause);
        if (line.size && line.size + clause.size + strlen("    () &&") > LINE_WIDTH) {
            print_line(out, "   %s", line.data);
            buffer_truncate(&line, 0);
        }
        bool needs_brackets = clauses.count > 1 && !expr_own_attr(clauses.items[i]);
        buffer_printf(&line, needs_brackets ? " (%s)" : " %s", buffer_text(&clause));
        buffer_add_text(&line, i + 1 < clauses.count ? " &&" : "");
    }
    print_line(out, "   %s", line.size ? line.data : " undefined");
    buffer_add_char(out, '\n');
}

static int compare_attrs(const void *a, const void *b)
{
    return strcasecmp(attr_name(*(const attr_id *)a), attr_name(*(const attr_id *)b));
}

static const char *unit_of(attr_id attr)
{
    const char *name = attr_name(attr), *resource = text_after_nocase(name, "Request");
    name = resource ? resource : name;
    return text_equal_nocase(name, "Memory") ? " (mb)" : text_equal_nocase(name, "Disk") ? " (kb)" : "";
}

static void print_attrs(const struct classad *ad, const struct attr_set *attrs, const char *prefix,
                        struct buffer *out)
{
    AUTO_FREE attr_id *sorted = xcalloc(attrs->count + 1, sizeof *sorted);
    for (size_t i = 0; i < attrs->count; i++)
        sorted[i] = attrs->items[i];
    qsort(sorted, attrs->count, sizeof *sorted, compare_attrs);
    buffer_add_char(out, '\n');
    for (const attr_id *attr = sorted; *attr; attr++) {
        AUTO_BUFFER struct buffer definition = {0};
        if (attr_key(*attr) != attr_key(ATTR("Requirements")) &&
            classad_print_attr(ad, *attr, CLASSAD_OLD, &definition))
            print_line(out, "    %s%s = %s%s", prefix, attr_name(*attr), definition.data, unit_of(*attr));
    }
    buffer_add_char(out, '\n');
}

static void print_conflict(const struct conditions *conditions, const char *counted, struct buffer *out)
{
    size_t i = 0;
    while (i < conditions->count && conditions->items[i].met_with_earlier)
        i++;
    if (i < conditions->count && (conditions->items[i].met || conditions->items[i].met_if_drained))
        buffer_printf(out, "\nNo %s meets [%zu] together with the conditions above it.\n", counted, i);
}

static void print_conditions(const struct conditions *conditions, const char *heading, struct buffer *out)
{
    bool draining_matters = false;
    VEC_FOREACH (condition, conditions)
        draining_matters |= condition->met != condition->met_if_drained;
    buffer_printf(out, "\n%14s%s\n", heading, draining_matters ? "      If" : "");
    buffer_add_text(out, draining_matters
                             ? "Step   Matched   Drained  Condition\n----- --------- --------- ---------\n"
                             : "Step   Matched  Condition\n----- --------- ---------\n");
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = &conditions->items[i];
        AUTO_BUFFER struct buffer text = {0};
        AUTO_FREE char *step = xasprintf("[%zu]", i);
        expr_print(condition->expr, CLASSAD_OLD, &text);
        buffer_printf(out, "%-5s %9zu", step, condition->met);
        if (draining_matters)
            buffer_printf(out, " %9zu", condition->met_if_drained);
        print_line(out, "  %s", buffer_text(&text));
    }
}

static char *padded_id(const struct classad *job, int cluster_digits)
{
    return xasprintf("%0*lld.%03lld", cluster_digits, (long long)classad_get_int(job, ATTR("ClusterId"), 0),
                     (long long)classad_get_int(job, ATTR("ProcId"), 0));
}

void job_conditions_print(const struct classad *job, const struct job_analysis *analysis,
                          const struct analysed_slots *slots, struct buffer *out)
{
    AUTO_FREE char *id = padded_id(job, 1);
    AUTO_REFERENCES struct references reads = {0};
    references_of_attr(&reads, ATTR("Requirements"), job);
    buffer_printf(out, "The Requirements expression for job %s is\n", id);
    print_requirements(job, out);
    buffer_printf(out, "Job %s defines the following attributes:\n", id);
    print_attrs(job, &reads.my, "", out);
    if (slots->list.count == 1) {
        const struct analysed_slot *slot = &slots->list.items[0];
        print_line(out, "%s has the following attributes:", name_of(slot->now));
        print_attrs(slot->now, &reads.target, "TARGET.", out);
    }
    buffer_printf(out, "The Requirements expression for job %s reduces to these conditions:\n", id);
    print_conditions(&analysis->conditions, "Slots", out);
    print_conflict(&analysis->conditions, "slot", out);
    buffer_add_char(out, '\n');
}

static void print_slot_counts(const struct job_analysis *analysis, bool verbose, struct buffer *out)
{
    static const struct {
        const char *text;
        bool even_if_none;
    } verdicts[VERDICT_COUNT] = {
        [VERDICT_JOB_REJECTS] = {"are rejected by your job's requirements", true},
        [VERDICT_SLOT_REJECTS] = {"reject your job because of their own requirements", true},
        [VERDICT_SERVES_OWNER] = {"match and are already running your jobs", false},
        [VERDICT_SERVES_OTHERS] = {"match but are serving other users", false},
        [VERDICT_AVAILABLE] = {"match and are willing to run your job", true},
        [VERDICT_IF_DRAINED] = {"would match if drained", false},
    };
    for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        size_t count = analysis->slots[verdict];
        AUTO_BUFFER struct buffer names = {0};
        for (size_t i = 0; verbose && i < MIN(count, (size_t)ANALYSIS_EXAMPLES); i++)
            buffer_printf(&names, "%s %s", i ? "," : ":", name_of(analysis->examples[verdict][i]));
        buffer_add_text(&names, verbose && count > ANALYSIS_EXAMPLES ? ", ..." : "");
        if (count || verdicts[verdict].even_if_none)
            print_line(out, "%7zu slots %s%s", count, verdicts[verdict].text, buffer_text(&names));
    }
}

static void print_status(const struct classad *job, const char *id, struct buffer *out)
{
    static const char *const states[JOB_STATUS_END] = {
        [JOB_RUNNING] = "running",
        [JOB_REMOVED] = "removed",
        [JOB_COMPLETED] = "completed",
        [JOB_HELD] = "held",
        [JOB_TRANSFERRING_OUTPUT] = "transferring output",
        [JOB_SUSPENDED] = "suspended",
    };
    int64_t status = classad_get_int(job, ATTR("JobStatus"), 0);
    if (status > JOB_IDLE && status < JOB_STATUS_END)
        buffer_printf(out, "\n%s:  Job is %s.\n\n", id, states[status]);
    if (status == JOB_HELD)
        print_line(out, "Hold reason: %s", classad_get_string(job, ATTR("HoldReason"), "none was given"));

    time_t matched = classad_get_int(job, ATTR("LastMatchTime"), 0);
    char when[64];
    struct tm local;
    if (matched && localtime_r(&matched, &local) && strftime(when, sizeof when, "%c", &local))
        buffer_printf(out, "Last successful match: %s\n", when);
    else if (status == JOB_IDLE)
        buffer_add_text(out, "No successful match recorded.\n");
}

void job_verdicts_print(const struct classad *job, const struct job_analysis *analysis,
                        const struct analysed_slots *slots, bool verbose, struct buffer *out)
{
    AUTO_FREE char *id = padded_id(job, 3);
    if (universe_is_local(classad_get_int(job, ATTR("JobUniverse"), 0))) {
        buffer_printf(out, "\n%s:  This job runs on the access point, and needs no slot.\n", id);
    } else {
        buffer_printf(out,
                      "\n%s:  Run analysis summary ignoring user priority.  Of %zu slots on %zu machines,\n",
                      id, slots->list.count, MAP_COUNT(&slots->machines));
        print_slot_counts(analysis, verbose, out);
        buffer_add_char(out, '\n');
        if (!job_analysis_matches(analysis))
            buffer_printf(out, "WARNING:  Be advised:\n   %s\n\n",
                          analysis->slots[VERDICT_SLOT_REJECTS]
                              ? "Job did not match any machine's constraints: -reverse-analyze shows which"
                              : "No machines matched the job's constraints");
    }
    print_status(job, id, out);
}

void slot_analysis_print(const struct analysed_slot *slot, const struct slot_analysis *analysis,
                         const struct job_kinds *kinds, struct buffer *out)
{
    AUTO_REFERENCES struct references reads = {0};
    references_of_attr(&reads, ATTR("Requirements"), slot->now);
    buffer_add_char(out, '\n');
    print_line(out, "-- Slot: %s : Analyzing matches for %zu Jobs in %zu autoclusters", name_of(slot->now),
               kinds->job_count, kinds->list.count);
    buffer_add_text(out, "\nThe Requirements expression for this slot is\n");
    print_requirements(slot->now, out);
    buffer_add_text(out, "This slot defines the following attributes:\n");
    print_attrs(slot->now, &reads.my, "", out);
    if (kinds->list.count == 1) {
        buffer_printf(out, "The %s the following attributes:\n",
                      kinds->job_count == 1 ? "job has" : "jobs have");
        print_attrs(kinds->list.items[0]->jobs.items[0], &reads.target, "TARGET.", out);
    }
    buffer_add_text(out, "The Requirements expression for this slot reduces to these conditions:\n");
    print_conditions(&analysis->conditions, "Clusters", out);
    print_conflict(&analysis->conditions, "job", out);

    buffer_add_char(out, '\n');
    print_line(out, "%s: Run analysis summary of %zu jobs.", name_of(slot->now), kinds->job_count);
    buffer_printf(out,
                  "%5zu (%.2f %%) match both slot and job requirements.\n"
                  "%5zu match the requirements of this slot.\n"
                  "%5zu have job requirements that match this slot.\n",
                  analysis->now.both, 100.0 * (double)analysis->now.both / (double)kinds->job_count,
                  analysis->now.wanted_by_slot, analysis->now.wanting_slot);
    if (slot->drained != slot->now)
        buffer_printf(out, "%5zu would match both slot and job requirements if the slot was drained.\n",
                      analysis->drained.both);
}

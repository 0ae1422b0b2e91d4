#include "cli/queue/analyze.h"

#include "cli/plain_text.h"
#include "cli/queue/analysis_text.h"
#include "cli/view/fetch.h"
#include "client/jobs.h"
#include "client/pool_ads.h"

struct member {
    struct classad *job; /* its kind holds the reference */
    const struct job_kind *kind;
};

struct analyzer {
    const struct analyze_request *request;
    struct job_kinds kinds;
    VEC(struct member) members;
    VEC(struct job_analysis *) analyses; /* by kind; NULL until it is needed */
};

void analyze_request_release(struct analyze_request *request)
{
    listing_release(&request->slot_source);
    analysed_slots_release(&request->slots);
}

bool analyze_load_slots(struct analyze_request *request, const struct listing *jobs, struct error *err)
{
    if (!selection_add_constraint(&request->slot_source.selection, MATCHABLE_SLOTS, "", err))
        return false;
    struct listing source = request->slot_source;
    source.config = jobs->config;
    source.source = QUERY_POOL;
    source.pool = jobs->pool;
    __attribute__((cleanup(sort_keys_release))) struct sort_keys keys = {0};
    CLEANUP(sorter_free) struct sorter *sorter = sorter_new(&keys);
    struct fetch fetch = {
        .query.ad_type = "Machine", .whole_ads = true, .visit = sorter_add, .context = sorter};
    if (!sort_keys_add(&keys, "Machine", false, err) || !sort_keys_add(&keys, "Name", false, err) ||
        !listing_fetch(&source, &fetch, NULL, err))
        return false;
    sorter_drain(sorter, analysed_slots_add, &request->slots);
    return true;
}

struct analyzer *analyzer_new(const struct analyze_request *request)
{
    struct analyzer *analyzer = NEW(struct analyzer);
    analyzer->request = request;
    analyzer->kinds.slots = &request->slots;
    return analyzer;
}

void analyzer_free(struct analyzer *analyzer)
{
    VEC_FOREACH (analysis, &analyzer->analyses)
        job_analysis_free(*analysis);
    VEC_RELEASE(&analyzer->analyses);
    VEC_RELEASE(&analyzer->members);
    job_kinds_release(&analyzer->kinds);
    free(analyzer);
}

bool analyzer_add(struct classad *job, void *context)
{
    struct analyzer *analyzer = context;
    VEC_PUSH(&analyzer->members, (struct member){job, job_kinds_add(&analyzer->kinds, job)});
    if (analyzer->analyses.count < analyzer->kinds.list.count)
        VEC_PUSH(&analyzer->analyses, NULL);
    return true;
}

static const struct job_analysis *analysis_of(struct analyzer *analyzer, const struct job_kind *kind)
{
    struct job_analysis **analysis = &analyzer->analyses.items[kind->number];
    if (!*analysis)
        *analysis = job_analyse(kind->jobs.items[0], &analyzer->request->slots);
    return *analysis;
}

static bool needs_slot(const struct classad *job)
{
    return !universe_is_local(classad_get_int(job, ATTR("JobUniverse"), 0));
}

static bool is_shown(struct analyzer *analyzer, const struct job_kind *kind)
{
    return !analyzer->request->only_unmatchable ||
           (needs_slot(kind->jobs.items[0]) && !job_analysis_matches(analysis_of(analyzer, kind)));
}

void analyzer_visit_jobs(struct analyzer *analyzer, classad_visitor *visit, void *context)
{
    VEC_FOREACH (member, &analyzer->members)
        if (is_shown(analyzer, member->kind) && !visit(member->job, context))
            break;
}

static char *ids_of(const struct job_kind *kind)
{
    size_t count = kind->jobs.count;
    AUTO_FREE char *first = job_id_target(job_id_of(kind->jobs.items[0]));
    AUTO_FREE char *last = job_id_target(job_id_of(kind->jobs.items[count - 1]));
    return count == 1 ? TAKE(first) : xasprintf("%s%s%s", first, count == 2 ? " " : " ... ", last);
}

void analyzer_visit_kinds(struct analyzer *analyzer, classad_visitor *visit, void *context)
{
    VEC_FOREACH (place, &analyzer->kinds.list) {
        const struct job_kind *kind = *place;
        AUTO_AD struct classad *ad = classad_new(NULL);
        AUTO_FREE char *ids = ids_of(kind);
        VEC_FOREACH (attr, &kind->attrs)
            (void)classad_copy_attr(ad, *attr, kind->jobs.items[0], *attr);
        classad_set_int(ad, ATTR("AutoClusterId"), (int64_t)kind->number + 1);
        classad_set_int(ad, ATTR("JobCount"), (int64_t)kind->jobs.count);
        classad_set_string(ad, ATTR("JobIds"), ids);
        if (is_shown(analyzer, kind) && !visit(ad, context))
            break;
    }
}

static void print_jobs(struct analyzer *analyzer, struct printer *printer)
{
    const struct analyze_request *request = analyzer->request;
    VEC_FOREACH (member, &analyzer->members) {
        const struct job_analysis *analysis = analysis_of(analyzer, member->kind);
        bool is_idle = classad_get_int(member->job, ATTR("JobStatus"), 0) == JOB_IDLE;
        buffer_add_text(&printer->text, member == analyzer->members.items ? "" : "\n");
        if (needs_slot(member->job) && (is_idle || request->depth == ANALYZE_ALL_JOBS))
            job_conditions_print(member->job, analysis, &request->slots, &printer->text);
        job_verdicts_print(member->job, analysis, &request->slots, request->verbose, &printer->text);
        if (!printer_write(printer))
            break;
    }
}

static void print_unmatchable(struct analyzer *analyzer, struct buffer *out)
{
    VEC_FOREACH (kind, &analyzer->kinds.list) {
        AUTO_FREE char *ids = ids_of(*kind);
        if (is_shown(analyzer, *kind))
            buffer_printf(out, "No slots match autocluster %zu, jobs : %s\n", (*kind)->number + 1, ids);
    }
}

static void print_job_summary(struct analyzer *analyzer, struct buffer *out)
{
    size_t slot_count = analyzer->request->slots.list.count;
    buffer_printf(
        out,
        "Analyzing matches for %zu slots\n"
        "               Autocluster    Matches     Machine     Running     Serving\n"
        " JobId        Members/Idle Requirements Rejects Job  Users Job  Other User Available Owner\n"
        "------------- ------------ ------------ ----------- ----------- ---------- --------- -----\n",
        slot_count);
    VEC_FOREACH (place, &analyzer->kinds.list) {
        const struct job_kind *kind = *place;
        const size_t *slots = analysis_of(analyzer, kind)->slots;
        AUTO_FREE char *id = job_id_target(job_id_of(kind->jobs.items[0]));
        AUTO_FREE char *members = xasprintf("%zu/%zu", kind->jobs.count, kind->idle);
        AUTO_FREE char *running = kind->running
                                      ? xasprintf("%zu/%zu", kind->running, slots[VERDICT_SERVES_OWNER])
                                      : xasprintf("%zu", slots[VERDICT_SERVES_OWNER]);
        size_t start = out->size;
        buffer_printf(out, "%-13s %-12s %12zu %11zu %11s %10zu %9zu %s", id, members,
                      slot_count - slots[VERDICT_JOB_REJECTS], slots[VERDICT_SLOT_REJECTS], running,
                      slots[VERDICT_SERVES_OTHERS], slots[VERDICT_AVAILABLE],
                      classad_get_string(kind->jobs.items[0], ATTR("Owner"), ""));
        text_scrub(out, start);
        buffer_add_char(out, '\n');
    }
}

static void print_slot_summary(const struct analyzer *analyzer, struct buffer *out)
{
    const struct analysed_slots *slots = &analyzer->request->slots;
    size_t width = strlen("slot1@localhost "), jobs = analyzer->kinds.job_count;
    VEC_FOREACH (slot, &slots->list)
        width = MAX(width, strlen(classad_get_string(slot->now, ATTR("Name"), "")));
    buffer_printf(out,
                  "Analyzing matches for %zu jobs\n"
                  "%*s Slot  Slot's Req    Job's Req     Both\n"
                  "%-*s Type  Matches Job Matches Slot    Match %%\n",
                  jobs, (int)width, "", (int)width, "Name");
    memset(buffer_reserve(out, width), '-', width);
    buffer_commit(out, width);
    buffer_add_text(out, " ---- ------------ ------------ ----------\n");
    VEC_FOREACH (slot, &slots->list) {
        CLEANUP(slot_analysis_free) struct slot_analysis *analysis = slot_analyse(slot, &analyzer->kinds);
        size_t start = out->size;
        buffer_printf(out, "%-*s %-4.4s %12zu %12zu %10.2f", (int)width,
                      classad_get_string(slot->now, ATTR("Name"), ""),
                      classad_get_string(slot->now, ATTR("SlotType"), ""), analysis->now.wanted_by_slot,
                      analysis->now.wanting_slot, 100.0 * (double)analysis->now.both / (double)jobs);
        text_scrub(out, start);
        buffer_add_char(out, '\n');
    }
}

static void print_slots(const struct analyzer *analyzer, struct printer *printer)
{
    VEC_FOREACH (slot, &analyzer->request->slots.list) {
        CLEANUP(slot_analysis_free) struct slot_analysis *analysis = slot_analyse(slot, &analyzer->kinds);
        slot_analysis_print(slot, analysis, &analyzer->kinds, &printer->text);
        if (!printer_write(printer))
            break;
    }
}

void analyzer_print(struct analyzer *analyzer, struct printer *printer)
{
    const struct analyze_request *request = analyzer->request;
    if (!analyzer->members.count)
        return;
    if (request->only_unmatchable)
        print_unmatchable(analyzer, &printer->text);
    else if (request->reverse && request->summary)
        print_slot_summary(analyzer, &printer->text);
    else if (request->reverse)
        print_slots(analyzer, printer);
    else if (request->summary)
        print_job_summary(analyzer, &printer->text);
    else
        print_jobs(analyzer, printer);
}

#include "cli/queue/show.h"

#include "cli/command.h"
#include "cli/queue/batches.h"
#include "cli/queue/hold_codes.h"
#include "cli/queue/job_tree.h"
#include "cli/view/fetch.h"
#include "cli/view/job_counts.h"
#include "cli/view/printer.h"

static bool has_view(const struct queue_request *request, enum job_view view)
{
    return request->listing.output == OUTPUT_STANDARD && !request->only_totals && request->view == view;
}

static bool selects_whole_clusters(const struct listing *listing)
{
    VEC_FOREACH (target, &listing->selection.targets) {
        struct job_id id;
        if (job_id_parse(*target, &id) && id.proc >= 0)
            return false;
    }
    return !listing->selection.constraints.count && !listing->limit;
}

static bool fetch_batches(const struct queue_request *request, struct fetch fetch, struct printer *printer,
                          struct classad **summary, struct error *err)
{
    CLEANUP(batches_free) struct batches *batches = batches_new(selects_whole_clusters(&request->listing));
    fetch.query.fold = !request->listing.limit;
    fetch.also_reads = BATCH_READS;
    fetch.with_nodes = true;
    fetch.visit = batches_add;
    fetch.context = batches;
    if (!listing_fetch(&request->listing, &fetch, summary, err))
        return false;
    batches_visit(batches, printer_add, printer);

    /* HTCondor's widths, which follow from whether there are rows, and from how short their owners are. */
    if (!printer->rows)
        table_widen_column(printer->table, BATCH_NAME_COLUMN, 12);
    else if (batches_longest_owner(batches) < strlen("OWNER"))
        table_widen_column(printer->table, BATCH_OWNER_COLUMN, 8);
    if (printer->rows && !batches_have_held_jobs(batches) && !request->global &&
        request->access_points.count <= 1)
        table_hide_column(printer->table, BATCH_HOLD_COLUMN);
    return true;
}

static bool fetch_tree(const struct listing *listing, struct fetch fetch, struct printer *printer,
                       struct classad **summary, struct error *err)
{
    CLEANUP(job_tree_free) struct job_tree *tree = job_tree_new();
    fetch.also_reads = JOB_TREE_READS;
    fetch.visit = job_tree_add;
    fetch.context = tree;
    if (!listing_fetch(listing, &fetch, summary, err))
        return false;
    job_tree_visit(tree, printer_add, printer);
    return true;
}

static bool fetch_hold_codes(const struct listing *listing, struct fetch fetch, struct printer *printer,
                             struct classad **summary, struct error *err)
{
    __attribute__((cleanup(hold_codes_release))) struct hold_codes codes = {0};
    fetch.also_reads = HOLD_CODE_READS;
    fetch.visit = hold_codes_add;
    fetch.context = &codes;
    if (!listing_fetch(listing, &fetch, summary, err))
        return false;
    VEC_FOREACH (first, &codes.firsts)
        (void)printer_add(*first, printer);
    return true;
}

static bool count_job(struct classad *job, void *counts)
{
    job_counts_add(counts, job);
    return true;
}

static bool needs_slots(const struct queue_request *request)
{
    return request->analysis.depth || request->analysis.only_unmatchable || request->view == JOB_VIEW_KINDS;
}

static bool fetch_analysed(const struct queue_request *request, struct fetch fetch, struct printer *printer,
                           struct classad **summary, struct error *err)
{
    CLEANUP(analyzer_free) struct analyzer *analyzer = analyzer_new(&request->analysis);
    fetch.query.only_totals = false;
    fetch.whole_ads = true;
    fetch.visit = analyzer_add;
    fetch.context = analyzer;
    if (!listing_fetch(&request->listing, &fetch, summary, err))
        return false;
    if (request->analysis.depth) {
        queue_title_print(&request->listing, *summary, &printer->text);
        analyzer_print(analyzer, printer);
        return true;
    }
    struct job_counts counts = {0};
    analyzer_visit_jobs(analyzer, count_job, &counts);
    job_counts_put(&counts, *summary);
    if (!request->only_totals)
        (request->view == JOB_VIEW_KINDS ? analyzer_visit_kinds : analyzer_visit_jobs)(analyzer, printer_add,
                                                                                       printer);
    return true;
}

static bool fetch_rows(const struct queue_request *request, const char *name, struct printer *printer,
                       struct classad **summary, struct error *err)
{
    const struct listing *listing = &request->listing;
    struct fetch fetch = {
        .name = name,
        .query.only_mine = !request->all_users && !listing->selection.targets.count,
        .query.only_totals = request->only_totals,
        .query.factories = request->view == JOB_VIEW_FACTORIES,
        .with_nodes = request->with_nodes,
        .visit = printer_add,
        .context = printer,
    };
    if (needs_slots(request))
        return fetch_analysed(request, fetch, printer, summary, err);
    if (request->view == JOB_VIEW_HOLD_CODES)
        return fetch_hold_codes(listing, fetch, printer, summary, err);
    if (has_view(request, JOB_VIEW_BATCHES))
        return fetch_batches(request, fetch, printer, summary, err);
    if (has_view(request, JOB_VIEW_TREE))
        return fetch_tree(listing, fetch, printer, summary, err);
    return listing_fetch(listing, &fetch, summary, err);
}

/* Sets "shown" unless the queue was passed over for being empty. */
static bool show_queue(const struct queue_request *request, const char *name, struct printer *printer,
                       bool *shown, struct error *err)
{
    const struct listing *listing = &request->listing;
    AUTO_AD struct classad *summary = NULL;
    if (!fetch_rows(request, name, printer, &summary, err))
        return false;
    if (!summary || (request->global && !printer->rows && !classad_get_int(summary, ATTR("AllusersJobs"), 0)))
        return true;
    *shown = true;
    if (request->analysis.depth)
        return true;

    bool is_table = listing->output != OUTPUT_ADS;
    if (is_table && listing->layout.has_title)
        queue_title_print(listing, summary, &printer->text);
    if (request->only_totals && (!is_table || listing->output == OUTPUT_COLUMNS)) {
        (void)printer_add(summary, printer);
        printer_flush(printer);
        buffer_add_text(&printer->text, is_table ? "\n" : "");
        return true;
    }
    if (!request->only_totals)
        printer_flush(printer);
    if (is_table && (request->only_totals || listing->layout.has_summary)) {
        buffer_add_text(&printer->text, request->only_totals ? "" : "\n");
        queue_totals_print(listing, summary, &printer->text);
    }
    return true;
}

static bool add_name(struct classad *ad, void *context)
{
    const char *name = classad_get_string(ad, ATTR("Name"), NULL);
    if (name)
        strings_add(context, name);
    return true;
}

static bool find_access_points(struct queue_request *request, struct error *err)
{
    struct listing pool = {
        .config = request->listing.config,
        .source = QUERY_POOL,
        .pool = request->listing.pool,
        .selection = request->access_selection,
    };
    __attribute__((cleanup(sort_keys_release))) struct sort_keys keys = {0};
    CLEANUP(sorter_free) struct sorter *sorter = sorter_new(&keys);
    struct fetch fetch = {
        .query.ad_type = "Scheduler", .also_reads = "Name", .visit = sorter_add, .context = sorter};
    if (!sort_keys_add(&keys, "Name", false, err) || !listing_fetch(&pool, &fetch, NULL, err))
        return false;
    sorter_drain(sorter, add_name, &request->access_points);
    return true;
}

bool queue_show(struct queue_request *request, struct error *err)
{
    const struct listing *listing = &request->listing;
    const struct strings *names = &request->access_points;
    bool asks_pool = !listing->file && request->global && !names->count;
    if (asks_pool && !find_access_points(request, err))
        return false;
    if (needs_slots(request) && !analyze_load_slots(&request->analysis, listing, err))
        return false;

    struct printer printer;
    printer_start(&printer, listing, NULL);
    bool shown = false;
    if (listing->file || (!asks_pool && names->count <= 1))
        return printer_finish(
            &printer, show_queue(request, names->count ? names->items[0] : NULL, &printer, &shown, err), err);

    /* One access point that is down must not hide the others. */
    size_t failures = 0;
    VEC_FOREACH (name, names) {
        if (!printer.write_errno && !show_queue(request, *name, &printer, &shown, err)) {
            failures++;
            (void)command_fail(err);
        }
    }
    if (!shown && !failures && listing->layout.has_title)
        buffer_add_text(&printer.text, "All queues are empty\n");
    return printer_finish(&printer, true, err) &&
           (!failures || error_set(err, ERROR_UNAVAILABLE, "%zu of %zu queues are missing from this listing",
                                   failures, names->count));
}

#include "cli/pool/show.h"

#include "cli/pool/machines.h"
#include "cli/view/fetch.h"
#include "cli/view/printer.h"
#include "client/client.h"
#include "client/pool_ads.h"

enum {
    WIDE_LINE = 100
};

struct gathering {
    struct totals *totals; /* each may be NULL */
    struct machines *machines;
    struct printer *printer;
    size_t count;
    bool lists_sick, row_is_machine, hides_healthy;
    struct strmap sick; /* by machine: why */
};

static bool narrow_selection(struct pool_request *request, struct error *err)
{
    struct selection *selection = &request->listing.selection;
    bool is_claimed = request->view == POOL_VIEW_CLAIMED;
    const char *constraints[] = {
        pool_view_get(request->view)->constraint,
        request->compact ? "PartitionableSlot =?= true || DynamicSlot =!= true" : NULL,
        !is_claimed        ? NULL
        : request->compact ? "State == \"Claimed\" || NumDynamicSlots > 0"
                           : "State == \"Claimed\"",
    };
    for (size_t i = 0; i < COUNT_OF(constraints); i++)
        if (constraints[i] && !selection_add_constraint(selection, constraints[i], "", err))
            return false;
    return selection_add_names(selection, &request->names, is_claimed, err);
}

static bool lay_out(struct pool_request *request, const struct pool_view *view, struct error *err)
{
    struct listing *listing = &request->listing;
    struct sort_keys *order = &listing->layout.order;
    if (!order->count && !request->unsorted && !(request->compact && listing->output != OUTPUT_ADS) &&
        (!sort_keys_add(order, "Machine", false, err) || !sort_keys_add(order, "Name", false, err)))
        return false;
    if (listing->output != OUTPUT_STANDARD)
        return true;

    size_t line_limit = listing_line_limit(listing);
    bool is_wide = line_limit ? line_limit >= WIDE_LINE : listing->wide;
    const struct column_spec *const usual[COUNT_OF(view->compact)] = {view->columns,
                                                                      view->last_column[is_wide]};
    const struct column_spec *const *parts = request->compact ? view->compact : usual;
    for (size_t i = 0; i < COUNT_OF(usual) && parts[i]; i++)
        if (!listing_add_standard_columns(listing, parts[i], err))
            return false;
    listing->layout.has_summary = true;
    return true;
}

static void note_sickness(struct strmap *sick, const struct classad *slot)
{
    const char *machine = classad_get_string(slot, ATTR("Machine"), "");
    if (!classad_get_bool(slot, ATTR("Healthy"), true) && !strmap_get(sick, machine))
        strmap_put(sick, machine, xstrdup(classad_get_string(slot, ATTR("HealthReason"), "")));
}

/* Empties the table. */
static void print_sick(struct strmap *sick, struct buffer *out)
{
    AUTO_STRINGS struct strings lines = {0};
    const char *machine = NULL;
    char *reason = NULL;
    for (size_t at = 0; (reason = strmap_next(sick, &at, &machine)); free(reason))
        VEC_PUSH(&lines, xasprintf("  %s: %s\n", machine, reason));
    strmap_release(sick);
    if (!lines.count)
        return;
    strings_sort(&lines);
    buffer_add_text(out, "\nUnhealthy machines, which take no jobs:\n");
    strings_join(&lines, "", out);
}

static bool gather(struct classad *ad, void *context)
{
    struct gathering *gathering = context;
    gathering->count++;
    if (gathering->lists_sick)
        note_sickness(&gathering->sick, ad);
    if (gathering->machines)
        return machines_add(ad, gathering->machines);
    if (gathering->totals)
        totals_add(gathering->totals, ad, NULL);
    if ((gathering->row_is_machine && !slot_stands_for_machine(ad)) ||
        (gathering->hides_healthy && classad_get_bool(ad, ATTR("Healthy"), true)))
        return true;
    return !gathering->printer || printer_add(ad, gathering->printer);
}

static bool print_pool(const struct pool_request *request, struct gathering gathering, struct error *err)
{
    const struct listing *listing = &request->listing;
    AUTO_BUFFER struct buffer reads = {0};
    buffer_add_text(&reads, gathering.machines ? MACHINE_READS : "");
    if (gathering.totals)
        totals_print_reads(gathering.totals, &reads);
    if (gathering.lists_sick || gathering.row_is_machine)
        buffer_add_text(&reads, " Name SlotID Machine Healthy HealthReason");

    struct printer printer;
    printer_start(&printer, listing, request->target);
    gathering.printer = request->only_totals ? NULL : &printer;
    struct fetch fetch = {
        .name = request->direct,
        .query.ad_type = request->ad_type ? request->ad_type : pool_view_get(request->view)->ad_type,
        .also_reads = buffer_text(&reads),
        .visit = gather,
        .context = &gathering,
    };
    bool is_fetched = listing_fetch(listing, &fetch, NULL, err);
    AUTO_BUFFER struct buffer sick = {0};
    print_sick(&gathering.sick, &sick);
    if (!is_fetched)
        return printer_finish(&printer, false, err);
    if (gathering.machines)
        machines_visit(gathering.machines, printer_add, &printer);
    if (!request->only_totals)
        printer_flush(&printer);
    if (gathering.totals && gathering.count)
        totals_print(gathering.totals, listing->wide && (!listing->width || listing->width > WIDE_LINE),
                     &printer.text);
    buffer_add_text(&printer.text, buffer_text(&sick));
    return printer_finish(&printer, true, err);
}

/* A machine that has no port tells the manager of every change, so that is asked in its place. */
static bool route_direct_query(struct pool_request *request, struct error *err)
{
    struct listing *listing = &request->listing;
    if (!request->direct || listing->file)
        return true;
    AUTO_CHANNEL struct channel *probe =
        client_open_daemon(listing->config, ROLE_EXECUTE, listing->pool, request->direct, err);
    if (probe || err->kind != ERROR_UNSUPPORTED)
        return probe;
    AUTO_STRINGS struct strings names = {0};
    strings_add(&names, TAKE(request->direct));
    return selection_add_names(&listing->selection, &names, false, err);
}

bool pool_show(struct pool_request *request, struct error *err)
{
    struct listing *listing = &request->listing;
    const struct pool_view *view = pool_view_get(request->view);
    if (request->compact && !view->compact[0])
        return error_set(err, ERROR_INVALID, "-compact is only for views of slots");
    if (request->direct && !text_equal(view->ad_type, "Machine"))
        return error_set(err, ERROR_UNSUPPORTED, "-direct is only for views of slots");
    request->compact &= !request->only_totals;
    if (!listing_load(listing, err) || !route_direct_query(request, err) || !narrow_selection(request, err) ||
        !lay_out(request, view, err) || !listing_append_columns(listing, err))
        return false;

    bool is_table = listing->output != OUTPUT_ADS;
    CLEANUP(totals_free) struct totals *totals = NULL;
    /* Our own slots run no benchmarks, which is no fault in their ads. */
    if (view->totals && is_table && (request->only_totals || listing->layout.has_summary) &&
        !(totals = totals_new(view->totals, listing->file != NULL, err)))
        return false;
    CLEANUP(machines_free) struct machines *machines = NULL;
    bool by_state = request->view == POOL_VIEW_SLOTS || request->view == POOL_VIEW_STATE;
    if (request->compact && is_table && !(machines = machines_new(totals, by_state, err)))
        return false;
    bool is_about_health = request->view == POOL_VIEW_HEALTH || request->view == POOL_VIEW_BROKEN;
    return print_pool(
        request,
        (struct gathering){.totals = totals,
                           .machines = machines,
                           .lists_sick = listing->output == OUTPUT_STANDARD && !is_about_health,
                           .row_is_machine = view->row_is_machine,
                           .hides_healthy = request->view == POOL_VIEW_HEALTH && !request->shows_healthy},
        err);
}

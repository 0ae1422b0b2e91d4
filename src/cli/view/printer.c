#include "cli/view/printer.h"

#include <errno.h>

#include "base/file.h"

enum {
    WRITE_BYTES = 64 * 1024
};

/* Returns whether the output is still good. */
static bool write_text(struct printer *printer, size_t at_least)
{
    if (printer->text.size >= at_least) {
        if (!printer->write_errno && !fd_write_all(STDOUT_FILENO, printer->text.data, printer->text.size))
            printer->write_errno = errno;
        buffer_truncate(&printer->text, 0);
    }
    return !printer->write_errno;
}

bool printer_write(struct printer *printer)
{
    return write_text(printer, WRITE_BYTES);
}

void printer_start(struct printer *printer, const struct listing *listing, const struct classad *target)
{
    const struct layout *layout = &listing->layout;
    bool is_standard = listing->output == OUTPUT_STANDARD;
    struct table_style style = {
        .line_limit = listing_line_limit(listing),
        .scrubs = is_standard || isatty(STDOUT_FILENO),
        .trims = is_standard && listing->source == QUERY_QUEUE,
        .target = target,
    };
    *printer = (struct printer){
        .listing = listing,
        .table = table_new(layout, style),
        .sorter = layout->order.count ? sorter_new(&layout->order) : NULL,
        .ads = {.format = listing->ad_format, .spaced = listing->source != QUERY_QUEUE},
        /* A history has no bound, and its first rows are the ones that people wait for. */
        .streams = listing->source == QUERY_HISTORY ||
                   (listing->output <= OUTPUT_COLUMNS && !layout->has_headings && !layout->has_title),
    };
    if (printer->streams && layout->has_headings && listing->output != OUTPUT_ADS)
        table_print_headings(printer->table, &printer->text);
}

/* HTCondor's tools differ in their blank lines, and scripts count on those of each. */
static bool is_history_xml(const struct printer *printer)
{
    return printer->listing->source == QUERY_HISTORY && printer->ads.format == CLASSAD_FORMAT_XML;
}

static void space_xml_opening(struct buffer *text)
{
    static const char opening[] = "<classads>\n";
    size_t at = (size_t)(strstr(text->data, opening) - text->data) + strlen(opening);
    buffer_add_char(text, '\n');
    memmove(text->data + at + 1, text->data + at, text->size - at - 1);
    text->data[at] = '\n';
}

static void add_whole_ad(struct printer *printer, const struct classad *ad)
{
    const struct listing *listing = printer->listing;
    size_t before = printer->ads.count;
    classad_listing_add(&printer->ads, ad, listing->attributes.count ? &listing->attributes : NULL,
                        &printer->text);
    if (printer->ads.count == before && listing->source != QUERY_QUEUE)
        buffer_add_char(&printer->text, '\n');
    if (!before && is_history_xml(printer))
        space_xml_opening(&printer->text);
}

static bool print_ad(struct classad *ad, void *context)
{
    struct printer *printer = context;
    const struct listing *listing = printer->listing;
    if (listing->output == OUTPUT_ADS) {
        add_whole_ad(printer, ad);
    } else {
        table_add(printer->table, ad);
        if (printer->streams)
            (void)table_print_row(printer->table, &printer->text);
    }
    return write_text(printer, WRITE_BYTES);
}

bool printer_add(struct classad *ad, void *context)
{
    struct printer *printer = context;
    printer->rows++;
    return printer->sorter ? sorter_add(ad, printer->sorter) : print_ad(ad, printer);
}

void printer_flush(struct printer *printer)
{
    const struct listing *listing = printer->listing;
    if (printer->sorter)
        sorter_drain(printer->sorter, print_ad, printer);
    bool is_pool_view = listing->source == QUERY_POOL && listing->output == OUTPUT_STANDARD;
    if (!printer->streams && listing->layout.has_headings && listing->output != OUTPUT_ADS &&
        (printer->rows || !is_pool_view)) {
        table_print_headings(printer->table, &printer->text);
        buffer_add_text(&printer->text, is_pool_view ? "\n" : "");
    }
    while (table_print_row(printer->table, &printer->text))
        (void)write_text(printer, WRITE_BYTES);
    printer->rows = 0;
}

static void end_ads(struct printer *printer)
{
    bool is_empty = !printer->ads.count;
    if (is_empty && printer->ads.format == CLASSAD_FORMAT_JSON)
        buffer_add_text(&printer->text, printer->listing->source == QUERY_HISTORY ? "[\n]\n" : "");
    else
        classad_listing_end(&printer->ads, &printer->text);
    if (is_history_xml(printer)) {
        if (is_empty)
            space_xml_opening(&printer->text);
        buffer_add_char(&printer->text, '\n');
    }
}

bool printer_finish(struct printer *printer, bool ok, struct error *err)
{
    if (ok && printer->listing->output == OUTPUT_ADS)
        end_ads(printer);
    (void)write_text(printer, 1);
    table_free(printer->table);
    sorter_free(printer->sorter);
    buffer_release(&printer->text);
    errno = printer->write_errno;
    return ok && (!errno || errno == EPIPE || error_from_errno(err, "cannot write the output"));
}

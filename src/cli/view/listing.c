#include "cli/view/listing.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/view/print_format.h"

const struct option_row listing_options[] = {
    {"pool", 1, OPTION_POOL, "HOST", "Ask the pool that this host manages"},
    {"constraint", 1, OPTION_CONSTRAINT, "EXPR", "Show only ads of which this is true"},
    {"limit", 2, OPTION_LIMIT, "N", "Show at most N ads"},
    {"af", 2, OPTION_AUTOFORMAT, "[:jlhVrTY,tng] EXPR...",
     "Print values: j job id, l labels, h headings, V quoted, r unevaluated,\n"
     "T durations, Y dates; between them , comma, t tab, n newline; g gaps"},
    {"autoformat", 5, OPTION_AUTOFORMAT, "[:] EXPR...", NULL},
    {"aaf", 3, OPTION_APPEND, "[:VrTY] EXPR...", "Add columns to the table"},
    {"format", 1, OPTION_FORMAT, "FORMAT EXPR", "Print a value with a printf format; %v takes any value"},
    {"print-format", 2, OPTION_PRINT_FORMAT, "FILE", "Print the table that the file describes"},
    {"long", 1, OPTION_LONG, "[:FORM]", "Print whole ads; FORM is long, new, json, jsonl or xml"},
    {"json", 2, OPTION_JSON, "", "Print whole ads as JSON"},
    {"jsonl", 5, OPTION_JSON_LINES, "", "The same, an ad to a line"},
    {"xml", 1, OPTION_XML, "", "Print whole ads as XML"},
    {"attributes", 2, OPTION_ATTRIBUTES, "A,B", "Of whole ads, print only these attributes"},
    {"wide", 1, OPTION_WIDE, "[:N]", "Cut lines nowhere, or at N, rather than at the terminal's edge"},
    {"expert", 1, OPTION_EXPERT, "", NULL},
    {0},
};

bool listing_parse_form(const struct option_use *use, enum classad_format *format, bool *known,
                        struct error *err)
{
    static const char *const names[] = {
        [CLASSAD_FORMAT_LONG] = "long",        [CLASSAD_FORMAT_NEW] = "new", [CLASSAD_FORMAT_JSON] = "json",
        [CLASSAD_FORMAT_JSON_LINES] = "jsonl", [CLASSAD_FORMAT_XML] = "xml",
    };
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, use->modifiers, LIST_SEPARATORS);
    VEC_FOREACH (word, &words) {
        size_t i = 0;
        while (i < COUNT_OF(names) && !text_equal_nocase(*word, names[i]))
            i++;
        if (i < COUNT_OF(names)) {
            *format = (enum classad_format)i;
            *known = true;
        } else if (!text_equal(*word, "auto") && !text_equal(*word, "nosort")) {
            return error_set(err, ERROR_INVALID,
                             "%.100s: the form must be long, new, json, jsonl, xml or auto", use->typed);
        }
    }
    return true;
}

static bool choose_ad_format(struct listing *listing, enum classad_format format, struct error *err)
{
    if (format != CLASSAD_FORMAT_LONG) {
        if (listing->ad_format != CLASSAD_FORMAT_LONG && listing->ad_format != format)
            return error_set(err, ERROR_INVALID, "choose only one of -json, -jsonl, -xml and -long:new");
        listing->ad_format = format;
    }
    listing->output = OUTPUT_ADS;
    return true;
}

static bool apply_output(struct listing *listing, const struct option_use *use, struct error *err)
{
    enum classad_format format = CLASSAD_FORMAT_LONG;
    bool known = false;
    switch (use->id) {
    case OPTION_AUTOFORMAT:
        listing->output = MAX(listing->output, OUTPUT_COLUMNS);
        return layout_add_autoformat(&listing->layout, use->modifiers, use->arguments, use->argument_count,
                                     err);
    case OPTION_FORMAT:
        listing->output = MAX(listing->output, OUTPUT_COLUMNS);
        return layout_add_column(&listing->layout,
                                 &(struct column_spec){use->arguments[1], .format = use->arguments[0]}, err);
    case OPTION_PRINT_FORMAT:
        if (text_equal(use->arguments[0], "!")) {
            listing->skips_site_formats = true;
        } else {
            listing->output = MAX(listing->output, OUTPUT_PRINT_FORMAT);
            listing->print_format = use->arguments[0];
        }
        return true;
    case OPTION_JSON:
        return choose_ad_format(listing, CLASSAD_FORMAT_JSON, err);
    case OPTION_JSON_LINES:
        return choose_ad_format(listing, CLASSAD_FORMAT_JSON_LINES, err);
    case OPTION_XML:
        return choose_ad_format(listing, CLASSAD_FORMAT_XML, err);
    default:
        return listing_parse_form(use, &format, &known, err) && choose_ad_format(listing, format, err);
    }
}

bool listing_apply(struct listing *listing, const struct option_use *use, struct error *err)
{
    int64_t number = 0;
    switch (use->id) {
    case OPTION_OPERAND:
        return selection_add_target(&listing->selection, use->typed, err);
    case OPTION_FILE:
    case OPTION_EVENT_LOG:
        listing->file_is_event_log = use->id == OPTION_EVENT_LOG;
        listing->file = use->arguments[0];
        return listing_parse_form(use, &listing->file_format, &listing->knows_file_format, err);
    case OPTION_POOL:
        listing->pool = use->arguments[0];
        return true;
    case OPTION_CONSTRAINT:
        return selection_add_constraint(&listing->selection, use->arguments[0], "-constraint", err);
    case OPTION_LIMIT:
        /* Scripts ask the other commands for everything with 0 or -1. */
        if (!option_number(use, listing->source == QUERY_QUEUE ? 1 : INT64_MIN, &number, err))
            return false;
        listing->limit = (uint64_t)MAX(number, 0);
        return true;
    case OPTION_APPEND:
        VEC_PUSH(&listing->appended, *use);
        return true;
    case OPTION_ATTRIBUTES:
        attr_set_add_list(&listing->attributes, use->arguments[0]);
        return true;
    case OPTION_WIDE:
        if (*use->modifiers && (!text_to_int(use->modifiers, &number) || number < 0))
            return error_set(err, ERROR_INVALID, "%.100s: the width must be a number", use->typed);
        listing->wide = true;
        listing->width = (size_t)number;
        return true;
    case OPTION_EXPERT: /* asks for short errors, and there are no others */
        return true;
    default:
        return apply_output(listing, use, err);
    }
}

void listing_release(struct listing *listing)
{
    config_free(listing->config);
    selection_release(&listing->selection);
    attr_set_release(&listing->attributes);
    layout_release(&listing->layout);
    layout_release(&listing->summary_layout);
    VEC_RELEASE(&listing->appended);
}

bool listing_read_format(struct listing *listing, const char *path, struct error *err)
{
    struct print_format_reader reader = {
        .layout = &listing->layout,
        .summary = listing->source == QUERY_QUEUE ? &listing->summary_layout : NULL,
        .selection = &listing->selection,
        .width_cuts = listing->source != QUERY_POOL,
    };
    AUTO_SOURCE struct source source = {0};
    return source_from_file(&source, path, err) && print_format_read(&reader, &source, err);
}

bool listing_load(struct listing *listing, struct error *err)
{
    return (listing->config = config_load("TOOL", err)) &&
           (!listing->print_format || listing_read_format(listing, listing->print_format, err));
}

bool listing_add_standard_columns(struct listing *listing, const struct column_spec *columns,
                                  struct error *err)
{
    layout_use_lines(&listing->layout);
    listing->layout.has_headings = true;
    return layout_add_columns(&listing->layout, columns, err);
}

bool listing_append_columns(struct listing *listing, struct error *err)
{
    struct layout *layout = &listing->layout;
    if (!listing->appended.count)
        return true;
    if (listing->output == OUTPUT_COLUMNS || listing->output == OUTPUT_ADS || !layout->columns.count)
        return error_set(err, ERROR_INVALID,
                         "-aaf adds to a standard table or to -print-format: use -af instead");
    struct column *last = &layout->columns.items[layout->columns.count - 1];
    if (!last->width) {
        last->width = strlen(last->heading);
        last->flags |= COLUMN_LEFT | COLUMN_GROWS;
    }
    listing->wide = true;
    VEC_FOREACH (use, &listing->appended)
        for (int i = 0; i < use->argument_count; i++)
            if (!print_format_add_column(layout, use->arguments[i], autoformat_conversion(use->modifiers),
                                         err))
                return false;
    return true;
}

size_t listing_line_limit(const struct listing *listing)
{
    if (listing->output == OUTPUT_COLUMNS)
        return 0;
    size_t width = listing->width;
    struct winsize window;
    if (!listing->wide && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        width = window.ws_col;
    /* A character in the last place makes some terminals skip a line. */
    return width ? width - 1 : 0;
}

/* listing.h: what the command line of condor_q, condor_status or condor_history asks for: a source, a
 * selection and an output. fetch.h and printer.h carry it out. */
#pragma once

#include "cli/options/option_table.h"
#include "cli/options/selection.h"
#include "cli/view/layout.h"
#include "config/config.h"
#include "protocol/terms.h"

enum listing_output {
    OUTPUT_STANDARD, /* a view that the command chooses */
    OUTPUT_COLUMNS,  /* -af and -format */
    OUTPUT_PRINT_FORMAT,
    OUTPUT_ADS,
};

/* With only its source set, it asks for the standard view of everything. */
struct listing {
    struct config *config;
    enum query_source source;
    const char *pool;
    const char *file; /* read in place of a daemon */
    bool file_is_event_log, knows_file_format;
    enum classad_format file_format;

    struct selection selection;
    uint64_t limit;

    enum listing_output output;
    enum classad_format ad_format;
    struct attr_set attributes;
    struct layout layout, summary_layout;
    const char *print_format; /* a file's name */
    bool skips_site_formats;
    VEC(struct option_use) appended; /* -aaf */
    bool wide;
    size_t width; /* from -wide:N */
};

enum {
    OPTION_FILE = OPTION_FIRST_OWN, /* each command has its own name for it */
    OPTION_EVENT_LOG,
    OPTION_POOL,
    OPTION_CONSTRAINT,
    OPTION_LIMIT,
    OPTION_AUTOFORMAT,
    OPTION_APPEND,
    OPTION_FORMAT,
    OPTION_PRINT_FORMAT,
    OPTION_LONG,
    OPTION_JSON,
    OPTION_JSON_LINES,
    OPTION_XML,
    OPTION_ATTRIBUTES,
    OPTION_WIDE,
    OPTION_EXPERT,
    OPTION_AFTER_LISTING,
};

extern const struct option_row listing_options[];

/* Applies one of the options above, or takes an operand for a job id or a user. */
bool listing_apply(struct listing *listing, const struct option_use *use, struct error *err);
/* The form of ads that an option's modifiers name. "known" is left alone unless they name one. */
bool listing_parse_form(const struct option_use *use, enum classad_format *format, bool *known,
                        struct error *err);
void listing_release(struct listing *listing);

/* After the options: loads the configuration, and the file of -print-format if there is one. */
bool listing_load(struct listing *listing, struct error *err);
/* Lays the table out from a file in the form of -print-format. */
bool listing_read_format(struct listing *listing, const char *path, struct error *err);
/* Starts a standard view, or adds to one. */
bool listing_add_standard_columns(struct listing *listing, const struct column_spec *columns,
                                  struct error *err);
/* Once the other columns are in place: adds those of -aaf. */
bool listing_append_columns(struct listing *listing, struct error *err);

/* The most characters on a line; 0 for any number. */
size_t listing_line_limit(const struct listing *listing);

/* print_format.h: the files of -print-format. Their lines, of which the second is a column:
 *
 * - SELECT [BARE] [NOTITLE] [NOHEADER] [NOSUMMARY] [LABEL [SEPARATOR s]] [RECORDPREFIX s] ...
 * - expression [AS heading] [WIDTH n | AUTO] [PRINTF format] [PRINTAS renderer] [OR c] [TRUNCATE] ...
 * - WHERE expression
 * - GROUP BY expression [DESCENDING]
 * - SUMMARY STANDARD | NONE
 */
#pragma once

#include "cli/options/selection.h"
#include "cli/view/layout.h"
#include "config/source.h"

struct print_format_reader {
    struct layout *layout;
    struct layout *summary; /* takes the columns after a plain SUMMARY; NULL refuses them */
    struct selection *selection;
    bool width_cuts; /* a WIDTH implies TRUNCATE */
};

/* An error starts with the file and the line. */
bool print_format_read(const struct print_format_reader *reader, struct source *source, struct error *err);

/* One line of a SELECT. "format" applies unless the line has its own. */
bool print_format_add_column(struct layout *layout, const char *line, const char *format, struct error *err);

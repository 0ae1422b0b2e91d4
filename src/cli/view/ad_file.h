/* ad_file.h: a file of ads in any form, or an event log, answering a query as a daemon would. */
#pragma once

#include "cli/view/fetch.h"

enum {
    AD_FILE_MAX_BYTES = 2047 * 1024 * 1024
};

/* "-" is standard input. With no format, it is guessed. */
bool ad_file_read(const char *path, const enum classad_format *format, classad_visitor *visit, void *context,
                  struct error *err);

bool ad_file_query(const struct listing *listing, const struct fetch *fetch, const struct msg_query *query,
                   struct classad **summary, struct error *err);

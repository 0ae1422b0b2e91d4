/* url_files.h: the part of a job's input and output that the machine moves itself, through plugins. The two
 * calls that move files block, note their trouble in the transfer, and return false if it is cancelled. */
#pragma once

#include "transfer/plugin.h"
#include "transfer/sandbox.h"

struct url_site {
    const char *plugins; /* the machine's, written as in TransferPlugins; a job's own come first */
    struct plugin_limits limits;
};

/* After the rest of the input. What arrives is added to the manifest. */
bool url_files_download(const struct sandbox *sandbox, const struct plan *plan, const struct url_site *site,
                        struct error *err);

/* Moves the entries that belong at URLs from "listing" to the result. */
struct listing url_files_take_uploads(const struct plan *plan, struct listing *listing);
bool url_files_upload(const struct sandbox *sandbox, const struct plan *plan, const struct url_site *site,
                      const struct listing *uploads, struct error *err);

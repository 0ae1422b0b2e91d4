/* plugin.h: one run of a program that moves files to or from URLs, in HTCondor's protocol for plugins. */
#pragma once

#include "transfer/transfer.h"

/* Before a program's path in a list of plugins: it takes one source and one destination as arguments. */
#define PLUGIN_SINGLE_FILE_MARK '!'

#define PLUGIN_OWN_PROGRAM "kuntur-curl"
#define PLUGIN_OWN_METHODS "http,https,file"
/* What Kuntur adds to the protocol, for its own plugin. */
#define PLUGIN_STALL_SECONDS "KunturStallSeconds"
#define PLUGIN_RETRIES "KunturRetries"
#define PLUGIN_LOCAL_ERRNO "KunturLocalErrno" /* in a result: the fault lies with the sandbox's file */

struct plugin_limits {
    int64_t seconds; /* for the whole run; 0 is no limit */
    int64_t stall_seconds, retries;
};

struct plugin_file {
    char *url, *path;
};

struct plugin_run {
    const char *program, *sandbox;
    struct plugin_limits limits;
    const struct plugin_file *files;
    size_t count;
};

/* Uploads if the transfer is of output. Blocks until the program and its process group are gone. A failure is
 * noted as trouble, with no credentials in it; false means that the transfer was cancelled. */
bool plugin_run(struct transfer *transfer, const struct plugin_run *run, struct error *err);

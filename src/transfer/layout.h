/* layout.h: where a job's executable and standard streams are while it runs. The execute daemon, which starts
 * the job, and the agents, which move its files, all go by this. Nothing here touches a file. */
#pragma once

#include "base/file.h"
#include "classad/classad.h"

/* The system's own names in a sandbox. */
#define SANDBOX_JOB_AD ".job.ad"
#define SANDBOX_MACHINE_AD ".machine.ad"
#define SANDBOX_TMP ".ktmp" /* for TMPDIR; short, as the paths of sockets must be */
#define SANDBOX_STDOUT "_condor_stdout"
#define SANDBOX_STDERR "_condor_stderr"
/* What a spooled job's event log is called as it is fetched. */
#define SPOOLED_EVENTS ".condor_events"

/* One of the job's four files. */
struct layout_file {
    /* What to open or run: absolute, or relative to the job's working directory. NULL_FILE if there is none.
     */
    char *path;
    /* If the file is transferred, its absolute path (or URL) at the access point. Otherwise NULL. */
    char *origin;
};

struct layout {
    /* With transfer the job's working directory is its sandbox; without, it is Iwd. */
    bool transfers;
    struct layout_file executable, input, output, error;
    /* Output and error are one file: open it once, so that they share an offset. */
    bool error_joins_output;
};

/* Follows ShouldTransferFiles. IF_NEEDED, the default, transfers unless the job has the slot's domain and no
 * URL. */
bool layout_needs_transfer(const struct classad *job, const char *slot_filesystem_domain);

struct layout layout_of_job(const struct classad *job, bool transfers);
void layout_release_files(struct layout *layout);
#define AUTO_LAYOUT __attribute__((cleanup(layout_release_files)))

/* Its input and its results are in the access point's spool, not where its description says. */
bool layout_is_spooled(const struct classad *job);
/* Either way, a later attempt starts from what an earlier one saved. */
bool layout_takes_checkpoints(const struct classad *job);
bool layout_saves_on_eviction(const struct classad *job);
bool layout_asks_for_streams(const struct classad *job);

/* Whether a name at the top of a sandbox is the system's, and so is never taken for a file that the job made.
 */
bool layout_is_reserved(const char *name);

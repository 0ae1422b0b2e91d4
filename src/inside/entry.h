/* entry.h: the ways between a job's processes and the execute daemon. */
#pragma once

#include "line/line.h"

/* In the sandbox: the socket of a container's supervisor, which is all that the container sees of the host.
 */
#define DOOR SANDBOX_TMP "/.container.sock"

/* Returns a line that is closed if there is none. */
struct line door_open(const char *sandbox);

enum config_line {
    CONFIG_SOCKET,
    CONFIG_COOKIE,
    CONFIG_LINE_COUNT
};

bool entry_read_config(const char *path, struct strings *lines, struct error *err);

/* Connects to the daemon, and shows the job's cookie. The rest is as in PARCEL_CALL. */
bool entry_call(int64_t stream, struct bytes request, struct line *line, struct error *err);

/* Takes up a stream from condor_ssh_to_job, and serves it or hands it into the container. */
int entry_main(const char *stream, const char *job_pid, bool is_contained);

/* view.h: the mount namespace of a keeper's jobs, with their own /tmp and without the GPUs of others.
 *
 * Making and removing one costs more than starting a job, and entering one next to nothing. So it is kept for
 * as long as the sandbox is recycled and jobs ask for the same. The keeper itself stays outside.
 */
#pragma once

#include "keeper/sandbox.h"

/* Set "fd" to -1 and zero the rest to begin. */
struct view {
    int fd;             /* -1 if the job sees what the keeper sees */
    struct buffer wish; /* what it was made for */
};

/* Once the sandbox is open. Does nothing without privilege. */
bool view_prepare(struct view *view, const struct job_order *job, struct sandbox *sandbox, struct error *err);
void view_release(struct view *view);

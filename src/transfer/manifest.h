/* manifest.h: what a sandbox held before its job ran, as a fingerprint of each file at the top.
 *
 * Inputs are dated a little in the past. So any write by the job changes a file's time, however soon it comes
 * and however coarse the file system's clock is.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/* Dates a newly written input, and adds it. Sets errno on failure. */
bool manifest_add(struct buffer *manifest, const char *name, int fd);
/* Call it after the last add. */
void manifest_seal(struct buffer *manifest);

/* Whether this is an input that has been neither written to nor replaced. */
bool manifest_has(struct bytes manifest, const char *name, const struct stat *st);

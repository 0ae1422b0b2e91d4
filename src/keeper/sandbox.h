/* sandbox.h: a keeper's scratch directory under EXECUTE.
 *
 * Making and removing a directory and its files would cost half as much as starting a job. So when a job
 * ends, its sandbox gets a new name and is emptied, and if its fixtures (the directory itself, the two ad
 * files and the directory for temporary files) are as they were made, it serves the next job. Otherwise it is
 * thrown away.
 */
#pragma once

#include "keeper/trash.h"
#include "keeper_protocol/orders.h"

struct sandbox;

/* Borrows the trash. */
struct sandbox *sandbox_new(const struct setup_order *setup, struct trash *trash);
/* Leaves the directory where it is. */
void sandbox_free(struct sandbox *sandbox);

/* For a successor: takes over "path", which may be "", and throws away this keeper's other directories. */
void sandbox_inherit(struct sandbox *sandbox, const char *path);

/* Makes it ready for a job. It must not be in use. */
bool sandbox_open(struct sandbox *sandbox, struct bytes job_ad, struct bytes machine_ad, struct error *err);
/* Good until the sandbox is closed. */
const char *sandbox_path(const struct sandbox *sandbox);

/* Continues a measurement, or begins one. When it is complete, returns true and sets "kb". */
bool sandbox_measure_step(struct sandbox *sandbox, int64_t *kb);
/* Measures it all, from the start. */
int64_t sandbox_measure(struct sandbox *sandbox);

/* Ends its use, if it is in use: the path vanishes. Sets "kb", if given, to the space that it took. */
void sandbox_close(struct sandbox *sandbox, int64_t *kb);
/* Also gives up the directory that was kept for the next job. */
void sandbox_discard(struct sandbox *sandbox);

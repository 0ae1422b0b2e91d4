/* sandbox.h: a keeper's scratch directory under EXECUTE.
 *
 * Making and removing a directory and its files would cost half as much as starting a job. So when a job
 * ends, its sandbox gets a new name and is emptied, and if its fixtures (the directory itself, the two ads,
 * the file for condor_chirp and the directories for temporary files) are as they were made, it serves the
 * next job. Otherwise it is thrown away.
 */
#pragma once

#include "keeper/trash.h"
#include "keeper/tree.h"
#include "keeper_protocol/orders.h"

struct sandbox;

/* Borrows the trash. */
struct sandbox *sandbox_new(const struct setup_order *setup, struct trash *trash);
/* Leaves the directory where it is. */
void sandbox_free(struct sandbox *sandbox);

/* For a successor: takes over "path", which may be "", and throws away this keeper's other directories. */
void sandbox_inherit(struct sandbox *sandbox, const char *path);

/* Makes it ready for a job. It must not be in use. */
bool sandbox_open(struct sandbox *sandbox, const struct job_order *job, struct error *err);
/* Good until the sandbox is closed. */
const char *sandbox_path(const struct sandbox *sandbox);

/* Changes whenever a directory is made, rather than recycled. */
int64_t sandbox_generation(const struct sandbox *sandbox);
/* The path of a fixture that can take the place of a directory such as /tmp. The caller owns it. On failure
 * returns NULL, and sets errno. */
char *sandbox_stand_in(struct sandbox *sandbox, const char *directory);

/* Continues a measurement, or begins one, and sets "found" to its sum so far. Returns whether it is complete.
 */
bool sandbox_measure_step(struct sandbox *sandbox, struct extent *found);
/* The same from the start, for as many steps as take some tens of milliseconds. */
bool sandbox_measure(struct sandbox *sandbox, struct extent *found);
/* What is used of the whole file system that it is on. */
int64_t sandbox_disk_used_kb(const struct sandbox *sandbox);
/* What is free there, or -1 if it has no size. */
int64_t sandbox_disk_free_kb(const struct sandbox *sandbox);

/* Ends its use, if it is in use: the path vanishes. Given "found", it also does what sandbox_measure does. */
bool sandbox_close(struct sandbox *sandbox, struct extent *found);
/* Also gives up the directory that was kept for the next job. */
void sandbox_discard(struct sandbox *sandbox);

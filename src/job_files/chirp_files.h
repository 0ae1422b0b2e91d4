/* chirp_files.h: the access point's side of condor_chirp's operations on files. */
#pragma once

#include "line/line.h"

/* The words are an operation and its arguments, in full and in the order of the table in chirp_files.c.
 * Relative paths start at "directory". PARCEL_READY is sent before anything is done. */
bool chirp_files_serve(struct line *line, const char *directory, char *const *words, size_t count,
                       struct error *err);

/* history_file_writer.h: HTCondor's history file and its rotation. Every call blocks.
 *
 * A mark, saved after each sync, says how far the file has got. A job's text is the same whenever it is made,
 * so after a crash or a failed write, what lies past the mark is recognised and not written again.
 */
#pragma once

#include "classad/eval.h"
#include "store/history.h"

struct history_mark {
    int64_t position; /* in history, of the last job that was written */
    int64_t size;     /* of the file after that job */
    int64_t banner;   /* where that job's last line begins */
};

/* It owns the strings. Fill in the first part and zero the rest. */
struct history_writer {
    char *database_path, *mark_path;
    char *path; /* "" if there is to be no file */
    int64_t max_bytes, rotations;

    struct history_mark mark;
    struct history *history; /* NULL until it has begun */
    struct evaluator *evaluator;
};

/* Finds its place: with no mark, the end of history. With no path, forgets it. Never touches the file. */
bool history_writer_begin(struct history_writer *writer, struct error *err);
/* Begins if need be, and then writes some of the jobs that the file lacks. */
bool history_writer_continue(struct history_writer *writer, bool *has_more, struct error *err);
void history_writer_release(struct history_writer *writer);

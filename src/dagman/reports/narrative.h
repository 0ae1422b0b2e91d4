/* narrative.h: .dagman.out. Where tools read a line of HTCondor's, ours has the same form. */
#pragma once

#include "dagman/reports/files.h"
#include "dagman/reports/run.h"

/* Of DAGMAN_VERBOSITY. */
enum verbosity {
    SAY_ERRORS = 1,
    SAY_WARNINGS,
    SAY_STEPS,
    SAY_DETAILS
};

/* Set the run and the file's path, and zero the rest. */
struct narrative {
    const struct reported_run *run;
    struct appended_file file;
    struct buffer scratch;
    int64_t stamped_at;
    char stamp[32];
};

void narrative_release(struct narrative *narrative);

/* Lines after the first are set off, so that none can pass for one of ours. */
void narrative_vsay(struct narrative *narrative, enum verbosity level, const char *format, va_list args);
void narrative_say(struct narrative *narrative, enum verbosity level, const char *format, ...) PRINTF_LIKE(3);

void narrative_open(struct narrative *narrative);
void narrative_begin(struct narrative *narrative);
void narrative_step(struct narrative *narrative, const struct step *step);
void narrative_table(struct narrative *narrative);
void narrative_close(struct narrative *narrative);

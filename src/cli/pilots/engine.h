/* engine.h: what pilots need of another batch system. Each engine is one file. */
#pragma once

#include "base/text.h"

struct allocation {
    int64_t cpus, memory_mb, gpus, seconds;
};

struct engine_job {
    const char *id, *name;
    const char *waits_for; /* in the engine's words; NULL once it has started */
    int64_t submitted_at;  /* on the wall clock */
};

typedef void engine_job_visitor(const struct engine_job *job, void *context);

struct engine {
    const char *name;
    /* The script holds a secret. What it prints goes to NAME.out. "options" are the user's own. */
    bool (*submit)(const char *name, const struct allocation *size, const struct strings *options,
                   const char *script, struct error *err);
    /* Visits this user's jobs that have not ended. */
    bool (*list)(engine_job_visitor *visit, void *context, struct error *err);
    /* Spares a job that has started meanwhile. */
    bool (*withdraw)(const char *id, struct error *err);
    /* Inside a job: replaces the cores, memory and time that were asked for with what it has, as far as the
     * engine tells, and lists the indexes of its GPUs. */
    void (*measure)(struct allocation *size, struct strings *gpus);
};

extern const struct engine engine_slurm;

/* Runs one of an engine's commands to its end. "command" is split at blanks, and the words of "more" are not.
 * Appends the lines that it prints; its complaints go into the error. All three may be NULL. */
bool engine_call(const char *command, const struct strings *more, const char *input, struct strings *lines,
                 struct error *err);
